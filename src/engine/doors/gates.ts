// For a guard that says whether an attempt may start. A gate gets and gives only plain data.
export type { Cost } from '../call-options';
export * from '../gate';
export { type GiveUp, type Outcome, rejection, type Rejection, stop } from '../outcome';
