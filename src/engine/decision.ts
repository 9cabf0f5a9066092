import { saturate } from '../backoff/backoff';
import type { LastingDraw } from '../backoff/modifiers';
import type { Floors } from '../errors/failure';
import type { ThrottleHistory } from './gate';
import type { Policy, Schedule } from './policy';

// The one retry decision has two halves: `judgement.ts` says whether a failure is worth retrying, and
// this says when. Neither has a clock, a timer or a signal.

/** How far a schedule has got. */
export interface Progress {
  retries: number;
  lastDelay: number;
}

/**
 * All that the decision remembers of one execution. It is plain JSON, so a queue can keep it. Rules
 * are numbered from 1, and 0 stands for the executor's own schedule.
 */
export interface RetryState extends Progress, LastingDraw, ThrottleHistory {
  /** Under `'first-error'`, the rule that the first failure picked. */
  picked?: number;
  /** Under `'each-error'`, the progress of each rule. */
  byRule?: Record<number, Progress>;
}

export function newState(): RetryState {
  return { retries: 0, lastDelay: 0 };
}

/** Spends a retry of the schedule in force, unless it is free. It gives the delay, or `null` if none is left. */
export function spendRetry(
  policy: Policy,
  schedule: Schedule,
  state: RetryState,
  rule: number,
  error: unknown,
): number | null {
  const { rules, eachError, random } = policy;
  const picked = rules && !eachError ? (state.picked ??= rule) : rule;
  const { retries = 1, backoff } = (picked && rules?.[picked - 1]) || schedule;
  const progress = eachError && rule ? ((state.byRule ??= {})[rule] ??= newState()) : state;
  // A count of 0 holds over every other, but a request's own count replaces the executor's.
  const forbidden =
    rules?.[rule - 1]?.retries === 0 || (policy.retriesOverride ?? schedule.retries) === 0;
  if (forbidden) return null;
  if (state.isFree) return 0;
  if (progress.retries >= (policy.retriesOverride ?? retries)) return null;

  const context = { retryCount: ++progress.retries, lastDelay: progress.lastDelay, error, random };
  const delay = policy.shape(backoff, context, state);
  return delay === null ? null : (progress.lastDelay = Math.round(delay));
}

/** The delay of a first retry, whatever the count and the rules say. */
export function firstDelay(policy: Policy, schedule: Schedule, error: unknown): number {
  return (
    spendRetry(
      { ...policy, rules: undefined, retriesOverride: 1 },
      schedule,
      newState(),
      0,
      error,
    ) ?? 0
  );
}

/** The least that the server or a marker has asked us to wait, raised to a whole millisecond. */
export function withFloor(delay: number, { hint, markedDelay }: Floors): number {
  return saturate(Math.ceil(Math.max(delay, hint, markedDelay)));
}

/** The wait itself, or `null` if it would pass a time limit. */
export function fitInTime(
  { maxDuration, deadline, random }: Policy,
  asked: number,
  floors: Floors,
  elapsed: number,
): number | null {
  const delay = withFloor(asked, floors);
  const start = elapsed + delay;
  if (start > maxDuration || start >= deadline) return null;
  const { hint } = floors;
  if (!hint) return delay;
  // Callers who were told the same time must not all return together, nor be made too late by that.
  const spread = Math.min(hint / 10, (Math.min(maxDuration, deadline) - start) / 2);
  return saturate(Math.max(delay, Math.floor(hint + spread * random())));
}
