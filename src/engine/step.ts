import type { Floors } from '../errors/failure';
import { isPending, type MaybeAsync } from '../maybe-async';
import { Attempt } from './attempt';
import { fitInTime, spendRetry, withFloor } from './decision';
import type { Execution } from './execution';
import { type Outcome, type Retry, type Step, type Stop, stop } from './outcome';
import type { Review } from './review';

/** One attempt and its decision. It never waits a delay: that is for the loop, or for a queue. */
export function takeStep<T>(execution: Execution<T>): MaybeAsync<Step<T>> {
  const { call, policy } = execution;
  const attempt = new Attempt(execution);
  if (!call.prepare || execution.interruption()) return policy.runner.run(attempt, stepAfter);
  return execution.consult(
    () => call.prepare?.(execution.lastError),
    (veto) =>
      veto
        ? stop('not-retryable', execution.lastError, veto)
        : policy.runner.run(attempt, stepAfter),
  );
}

/** What is to follow an attempt that has ended. */
export function stepAfter<T>(attempt: Attempt<T>, floors?: Floors): MaybeAsync<Step<T>> {
  const { execution, review } = attempt;
  const outcome = attempt.outcome as Outcome<T>;
  execution.endReservation(outcome);
  if (outcome.type === 'done') {
    execution.releaseHeld();
    attempt.release(true);
    execution.announce('onSuccess', { attempts: execution.attempts }, attempt.call);
  }
  if (outcome.type !== 'failed') return outcome;

  const step = decide(execution, review as Review<T>, floors ?? outcome);
  return isPending(step)
    ? step.then((step) => conclude(execution, step))
    : conclude(execution, step);
}

function conclude<T>(execution: Execution<T>, step: Retry | Stop): Retry | Stop {
  execution.held?.conclude();
  return execution.abortStop() ?? step;
}

function decide<T>(
  execution: Execution<T>,
  review: Review<T>,
  floors: Floors,
): MaybeAsync<Retry | Stop> {
  const { policy, lastError } = execution;
  const fit = (asked: number): Retry | Stop => {
    const delay = fitInTime(policy, asked, floors, execution.elapsed());
    if (delay !== null) return { type: 'retry', delay };
    return stop('out-of-time', lastError, floors.hint && floors.hint >= asked ? 'hint' : undefined);
  };
  return review.ifRetryable((ruling) => {
    if (floors.hint > policy.maxHint) return stop('out-of-time', lastError, 'hint');
    const delay = spendRetry(policy, execution.state, review.judgement.rule, review.failure.error);
    if (delay === null) return stop('exhausted', lastError);
    return ruling === true ? fit(delay) : review.ask(ruling, withFloor(delay, floors), fit);
  });
}
