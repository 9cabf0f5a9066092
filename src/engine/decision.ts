import { saturate } from '../backoff/backoff';
import type { LastingDraw } from '../backoff/modifiers';
import { badInput } from '../check';
import { isOrdinary } from '../errors/kind';
import { type Failure, isFinal } from '../errors/failure';
import { findRoute } from '../errors/matcher';
import { RUNTIME } from '../errors/states';
import { andThen, anyAgrees, type MaybeAsync } from '../maybe-async';
import type { Attempt } from './attempt';
import type { HandlerAnswer, HandlerContext, Policy } from './policy';

// The one retry decision: whether a failure is worth retrying, and then when. It has no clock, no
// timer and no signal, and is synchronous unless one of the user's callbacks is not.

export type Handler = (context: HandlerContext) => MaybeAsync<HandlerAnswer>;

/** How far a schedule has got. */
export interface Progress {
  retries: number;
  lastDelay: number;
}

/**
 * All that the decision remembers of one execution. It is plain JSON, so a queue can keep it. Rules
 * are numbered from 1, and 0 stands for the executor's own schedule.
 */
export interface RetryState extends Progress, LastingDraw {
  /** Under `'first-error'`, the rule that the first failure picked. */
  picked?: number;
  /** Under `'each-error'`, the progress of each rule. */
  byRule?: Record<number, Progress>;
}

export function newState(): RetryState {
  return { retries: 0, lastDelay: 0 };
}

function ruleFor({ rules }: Policy, failure: Failure): number {
  return (failure.rule ??= rules ? rules.findIndex(({ find }) => find(failure)) + 1 : 0);
}

/** Whether rules and filters would retry the failure. */
export function askFilters(policy: Policy, failure: Failure): MaybeAsync<boolean> {
  const { rules, filters, comparators } = policy;
  if (isFinal(failure)) return false;
  const rule = ruleFor(policy, failure);
  if (rule) return rules?.[rule - 1]?.retries !== 0;
  if (rules && policy.retries === undefined) return false;
  if (failure.category === RUNTIME && policy.panics) return true;

  const ordinary = isOrdinary(failure.category);
  if (!filters.length && !comparators.length) return ordinary;
  return (
    filters.some((find) => find(failure)) || (ordinary && anyAgrees(comparators, failure.error))
  );
}

/**
 * Whether a failure is worth retrying, whatever retries remain: by markers, the call's own test,
 * `handlers`, rules and filters, in that order. Where a handler has the say, it gives the handler.
 */
export function judge<T>(
  attempt: Attempt<T>,
  failure: Failure,
  handlers: Policy['handlers'],
): MaybeAsync<boolean | Handler> {
  const { call, execution } = attempt;
  const known = failure.marked ?? failure.retryable;
  if (known !== undefined) return known;
  const byPolicy = (): MaybeAsync<boolean | Handler> =>
    findRoute(handlers, failure) ?? askFilters(execution.policy, failure);
  if (!call.accepts) return byPolicy();
  failure.accepted ??= call.accepts(failure, attempt);
  return andThen(failure.accepted, (accepted) => !!accepted && byPolicy());
}

/** Spends a retry of the schedule in force and returns its delay, or `null` if none is left. */
export function spendRetry(policy: Policy, state: RetryState, failure: Failure): number | null {
  const { rules, eachError, random } = policy;
  const rule = ruleFor(policy, failure);
  const picked = rules && !eachError ? (state.picked ??= rule) : rule;
  const { retries = 1, backoff } = (picked && rules?.[picked - 1]) || policy;
  const progress = eachError && rule ? ((state.byRule ??= {})[rule] ??= newState()) : state;
  const forbidden =
    (rules?.[rule - 1] ?? policy).retries === 0 && (rule || !policy.retriesOverride);
  if (forbidden || progress.retries >= (policy.retriesOverride ?? retries)) return null;

  const { error } = failure;
  const context = { retryCount: ++progress.retries, lastDelay: progress.lastDelay, error, random };
  const delay = policy.shape(backoff, context, state);
  return delay === null ? null : (progress.lastDelay = Math.round(delay));
}

type Floors = Pick<Failure, 'hint' | 'markedDelay'>;

/** The least that the server or a marker has asked us to wait, raised to a whole millisecond. */
export function withFloor(delay: number, { hint, markedDelay }: Floors): number {
  return saturate(Math.ceil(Math.max(delay, hint, markedDelay)));
}

/** The delay that a handler's answer asks for, or `null` for `'stop'`. */
export function delayIn(answer: HandlerAnswer, proposed: number): number | null {
  if (answer === 'stop') return null;
  const asked =
    answer === 'retry' ? proposed : (Object(answer) as { retryAfter: number }).retryAfter;
  return Number.isFinite(asked) && asked >= 0
    ? asked
    : badInput('withErrorHandler', "'retry', 'stop' or { retryAfter }", answer);
}

/** How much longer than a server's hint a retry may wait. */
export function spreadAbove(hint: number): number {
  return hint / 10;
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
  const spread = Math.min(spreadAbove(hint), (Math.min(maxDuration, deadline) - start) / 2);
  return saturate(Math.max(delay, Math.floor(hint + spread * random())));
}
