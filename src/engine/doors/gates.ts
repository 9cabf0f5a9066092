// For a guard that says whether an attempt may start. A gate gets and gives only plain data.
export * from '../admission';
export type { Cost } from '../call-options';
export { type GiveUp, type Outcome, refusal, type Refusal, stop } from '../outcome';
export type { Excuses, Standing } from '../standing';
