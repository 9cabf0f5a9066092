import type { Failure } from '../errors/failure';
import { andThen, isPending, type MaybeAsync } from '../maybe-async';
import { Attempt, type Next } from './attempt';
import {
  delayIn,
  fitInTime,
  type Handler,
  judge,
  newState,
  spendRetry,
  withFloor,
} from './decision';
import type { Execution } from './execution';
import { type Outcome, type Retry, type Step, type Stop, stop } from './outcome';
import type { HandlerAnswer } from './policy';
import { Scope } from './scope';

/** Makes the next attempt, or has the runner make it. */
export function nextAttempt<T, R>(execution: Execution<T>, next: Next<T, R>): MaybeAsync<R> {
  const runner = execution.call.runner ?? execution.policy.runner;
  const attempt = new Attempt(execution);
  return runner ? runner.run(attempt, next) : attempt.run(next);
}

/** One attempt and its decision. It never waits a delay: that is for the loop, or for a queue. */
export function takeStep<T>(execution: Execution<T>): MaybeAsync<Step<T>> {
  const { call } = execution;
  if (!call.prepare || execution.interruption()) return nextAttempt(execution, stepAfter);
  return execution.consult(
    () => call.prepare?.(execution),
    (ready) =>
      ready === false
        ? stop('not-retryable', execution.lastError)
        : nextAttempt(execution, stepAfter),
  );
}

/** What is to follow an attempt that has ended. */
export function stepAfter<T>(attempt: Attempt<T>): MaybeAsync<Step<T>> {
  const { execution, call } = attempt;
  const outcome = attempt.outcome as Outcome<T>;
  execution.endReservation(outcome);
  if (outcome.type === 'done') {
    execution.discardHeld();
    attempt.handOver();
    execution.announce('onSuccess', { attempts: execution.attempts }, call);
  }
  if (outcome.type !== 'failed') return outcome;

  const step = decide(attempt, outcome);
  return isPending(step) ? step.then((step) => conclude(attempt, step)) : conclude(attempt, step);
}

function conclude<T>(attempt: Attempt<T>, step: Retry | Stop): Retry | Stop {
  attempt.reportDecided();
  return attempt.execution.abortStop() ?? step;
}

/** Why nothing may follow this failure, however retryable it is. */
export function obstacleTo<T>(attempt: Attempt<T>, failure: Failure): Stop | undefined {
  const { error, pastDeadline } = failure;
  const aborted = attempt.execution.abortStop();
  if (aborted || pastDeadline) return aborted ?? stop('out-of-time', error);
  const { atMostOnce } = attempt.execution.policy;
  const mayRepeat = !atMostOnce || failure.notApplied || (failure.marked && !failure.polling);
  const isSafe = attempt.call.canResend?.(failure, attempt) !== false && mayRepeat;
  return isSafe ? undefined : stop('not-retryable', error);
}

/** Gives `next` the failure's handler, or `true`, if it may be retried, and else gives a `Stop`. */
export function ifRetryable<T, R>(
  attempt: Attempt<T>,
  failure: Failure,
  next: (verdict: true | Handler) => MaybeAsync<R>,
): MaybeAsync<R | Stop> {
  const { execution } = attempt;
  return execution.consult(
    () => obstacleTo(attempt, failure) ?? judge(attempt, failure, execution.policy.handlers),
    (verdict) => {
      if (typeof verdict === 'boolean') failure.retryable = verdict;
      if (!verdict) return stop('not-retryable', failure.error);
      return typeof verdict === 'object' ? verdict : next(verdict);
    },
  );
}

/** Lets a handler have its say on the `proposed` delay, and gives `next` the one that it asks for. */
export function askHandler<T, R>(
  attempt: Attempt<T>,
  failure: Failure,
  handler: Handler,
  proposed: number,
  next: (delay: number) => R,
): MaybeAsync<R | Stop> {
  const { execution, call, number } = attempt;
  const scope = new Scope(call.signal);
  const context = {
    attempt: number,
    delay: proposed,
    get signal() {
      return scope.signal;
    },
  };
  const obey = (answer: HandlerAnswer): R | Stop => {
    const delay = delayIn(answer, proposed);
    failure.stoppedByHandler = delay === null;
    return delay === null ? stop('not-retryable', failure.error) : next(delay);
  };
  return andThen(
    execution.consult(() => handler(context), obey, scope),
    (step) => {
      scope.close();
      return step;
    },
  );
}

function decide<T>(attempt: Attempt<T>, failure: Failure): MaybeAsync<Retry | Stop> {
  const { execution } = attempt;
  const { policy } = execution;
  const fit = (asked: number): Retry | Stop => {
    const delay = fitInTime(policy, asked, failure, execution.elapsed());
    return delay === null ? stop('out-of-time', failure.error) : { type: 'retry', delay };
  };
  return ifRetryable(attempt, failure, (verdict) => {
    if (failure.hint > policy.maxHint) return stop('out-of-time', failure.error);
    const delay = spendRetry(policy, (execution.state ??= newState()), failure);
    if (delay === null) return stop('exhausted', failure.error);
    if (verdict === true) return fit(delay);
    return askHandler(attempt, failure, verdict, withFloor(delay, failure), fit);
  });
}
