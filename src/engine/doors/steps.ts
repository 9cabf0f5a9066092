// For a queue, which takes one step at a time and does the waiting itself.
export type { RetryState } from '../decision';
export { Execution, type History } from '../execution';
export { takeStep } from '../loop';
export type { Step } from '../outcome';
export { announceGiveUp, grantRetry } from '../step';
export { requestFor } from '../gate-request';
