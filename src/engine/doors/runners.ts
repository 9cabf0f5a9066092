// For what makes one attempt out of several runs: the hedge and the failover.
export { Attempt } from '../attempt';
export { fitInTime } from '../decision';
export type { Execution } from '../execution';
export { type Outcome, stop, type Stop } from '../outcome';
export { type Runner, runOnce } from '../runner';
export { askHandler, obstacleTo, rulingOn } from '../step';
export { requestFor } from '../gate-request';
