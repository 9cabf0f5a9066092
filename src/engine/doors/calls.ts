// For an interface, which describes a `Call` and has it run.
export { AttemptContext } from '../attempt-context';
export type { Call, Operation } from '../call';
export * from '../call-options';
export { firstDelay } from '../decision';
export { FunctionCall } from '../function-call';
export { warnOfEarlierWork } from '../inner-warnings';
export { blame } from '../judgement';
export { recover, run } from '../loop';
export { failureOf, type GiveUp, rejection, type Rejection, stop, type Stop } from '../outcome';
export type { Responses, Run } from '../run';
export { type Settled, SettledCall } from '../settled-call';
