import { saturate } from '../backoff/backoff';
import type { LastingDraw } from '../backoff/modifiers';
import { refuse } from '../check';
import { isOrdinary } from '../errors/classify';
import type { Failure } from '../errors/failure';
import { findRoute } from '../errors/matcher';
import { RUNTIME } from '../errors/states';
import { andThen, anyAgrees, type MaybeAsync } from '../maybe-async';
import type { HandlerAnswer, HandlerContext, Policy } from '../policy';
import type { Scope } from './scope';

type Handler = (context: HandlerContext) => MaybeAsync<HandlerAnswer>;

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

/** The delay to wait, or the reason to stop. */
export type Verdict = number | 'exhausted' | 'not-retryable' | 'out-of-time';

/** What the decision needs from whoever asks it, since it has no clock or signal of its own. */
export interface Asker {
  readonly attempts: number;
  elapsed(): number;
  /** Gives an error handler its signal. */
  openScope(): Scope;
  /** Hears whether markers, rules and filters would retry the failure, whatever retries remain. */
  judged(retryable: boolean): void;
}

function isRetryable(policy: Policy, failure: Failure, rule: number): MaybeAsync<boolean> {
  const { rules, filters, comparators } = policy;
  if (rule) return rules?.[rule - 1]?.retries !== 0;
  if (rules && policy.retries === undefined) return false;
  if (failure.kind === RUNTIME && policy.panics) return true;

  const ordinary = isOrdinary(failure.kind);
  if (!filters.length && !comparators.length) return ordinary;
  return (
    filters.some((find) => find(failure)) || (ordinary && anyAgrees(comparators, failure.error))
  );
}

/** Spends a retry of the schedule in force and returns its delay, or `null` if none is left. */
function propose(policy: Policy, state: RetryState, error: unknown, rule: number): number | null {
  const { rules, eachError, random } = policy;
  const picked = rules && !eachError ? (state.picked ??= rule) : rule;
  const { retries = 1, backoff } = (picked && rules?.[picked - 1]) || policy;
  const own = (rule && rules?.[rule - 1]) || policy;
  const progress = eachError && rule ? ((state.byRule ??= {})[rule] ??= newState()) : state;
  if (progress.retries >= retries || own.retries === 0) return null;

  const context = { retryCount: ++progress.retries, lastDelay: progress.lastDelay, error, random };
  const delay = policy.shape(backoff, context, state);
  return delay === null ? null : (progress.lastDelay = Math.round(delay));
}

function withHint(delay: number, { retryAfter }: Failure): number {
  return saturate(Math.ceil(Math.max(delay, retryAfter)));
}

function fitInTime({ maxDuration, deadline }: Policy, delay: number, asker: Asker): Verdict {
  if ((maxDuration ?? deadline) === undefined) return delay;
  const start = asker.elapsed() + delay;
  return start > (maxDuration ?? Infinity) || start >= (deadline ?? Infinity)
    ? 'out-of-time'
    : delay;
}

function consult(
  handler: Handler,
  delay: number,
  policy: Policy,
  failure: Failure,
  asker: Asker,
): MaybeAsync<Verdict> {
  const scope = asker.openScope();
  const answer = handler({
    attempt: asker.attempts,
    delay,
    get signal() {
      return scope.signal;
    },
  });
  return andThen(answer, (answer): Verdict => {
    if (answer === 'stop') return 'not-retryable';
    const asked =
      answer === 'retry' ? delay : (Object(answer) as { retryAfter: number }).retryAfter;
    if (!(Number.isFinite(asked) && asked >= 0)) {
      refuse('withErrorHandler', "'retry', 'stop' or { retryAfter }", answer);
    }
    return fitInTime(policy, withHint(asked, failure), asker);
  });
}

/**
 * The one retry decision: markers, then handlers, then rules, then filters, and over all of them
 * the count and the time limits. It is synchronous unless one of the user's callbacks is not.
 */
export function decide(
  policy: Policy,
  state: RetryState,
  failure: Failure,
  asker: Asker,
): MaybeAsync<Verdict> {
  const { marked } = failure;
  const { rules, handlers } = policy;
  const rule = rules ? rules.findIndex(({ find }) => find(failure)) + 1 : 0;
  const handler = marked === undefined && handlers.length > 0 && findRoute(handlers, failure);
  // Once a handler or a veto has the say, only a breaker still cares what the filters think.
  const moot = (handler || failure.veto) && !policy.breaker;

  return andThen(marked ?? (!moot && isRetryable(policy, failure, rule)), (retryable) => {
    asker.judged(retryable);
    if (failure.veto || !(retryable || handler)) return failure.veto ?? 'not-retryable';

    const proposed = propose(policy, state, failure.error, rule);
    if (proposed === null) return 'exhausted';
    const delay = withHint(proposed, failure);
    return handler
      ? consult(handler, delay, policy, failure, asker)
      : fitInTime(policy, delay, asker);
  });
}
