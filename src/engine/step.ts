import type { Floors } from '../errors/failure';
import { andThen, isPending, type MaybeAsync } from '../maybe-async';
import { Attempt } from './attempt';
import { fitInTime, spendRetry, withFloor } from './decision';
import type { Execution } from './execution';
import type { Handler } from './handlers';
import { type Outcome, type Retry, type Step, type Stop, stop } from './outcome';
import type { Review } from './review';

/** One attempt and its decision. It never waits a delay: that is for the loop, or for a queue. */
export function takeStep<T>(execution: Execution<T>): MaybeAsync<Step<T>> {
  const { call, policy } = execution;
  const attempt = new Attempt(execution);
  if (!call.prepare || execution.interruption()) return policy.runner.run(attempt, stepAfter);
  const prepared = execution.consult(() => call.prepare?.(execution.lastError));
  return andThen(prepared, (veto) => {
    if (!veto) return policy.runner.run(attempt, stepAfter);
    return typeof veto === 'string' ? stop('not-retryable', execution.lastError, veto) : veto;
  });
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
  ruling: MaybeAsync<true | Handler | Stop> = review.ruling(),
): MaybeAsync<Retry | Stop> {
  if (isPending(ruling)) return ruling.then((ruling) => decide(execution, review, floors, ruling));
  if (typeof ruling === 'object') return ruling;

  const { policy, lastError, state } = execution;
  if (floors.hint > policy.maxHint) return stop('out-of-time', lastError, 'hint');
  try {
    const delay =
      execution.call.freeDelay?.(lastError) ??
      spendRetry(policy, state, review.judgement.rule, review.failure.error);
    if (delay === null) return stop('exhausted', lastError);
    if (ruling === true) return retryIn(execution, delay, floors);
    return review.ask(ruling, withFloor(delay, floors), (asked) =>
      retryIn(execution, asked, floors),
    );
  } catch (fault) {
    return execution.faultStop(fault);
  }
}

function retryIn<T>(execution: Execution<T>, asked: number, floors: Floors): Retry | Stop {
  const delay = fitInTime(execution.policy, asked, floors, execution.elapsed());
  if (delay !== null) return { type: 'retry', delay };
  const byHint = floors.hint > 0 && floors.hint >= asked;
  return stop('out-of-time', execution.lastError, byHint ? 'hint' : undefined);
}
