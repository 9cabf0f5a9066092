// What follows an attempt: the decision, within its execution's limits, and what a retry or an end sets off.
import type { Failure, Floors } from '../errors/failure';
import { UnexpectedResultError } from '../errors/unexpected-result-error';
import { andThen, isPending, type MaybeAsync } from '../maybe-async';
import type { StoppedBy } from '../observe/events';
import type { Attempt } from './attempt';
import { fitInTime, spendRetry, withFloor } from './decision';
import type { Execution } from './execution';
import type { Handler } from './handlers';
import { type Warning, warnOuterCalls } from './inner-warnings';
import type { Judgement } from './judgement';
import { type GiveUp, type Outcome, type Retry, type Step, type Stop, stop } from './outcome';

export function ruledOut<T>(execution: Execution<T>, objector: StoppedBy): Stop {
  return stop('not-retryable', execution.lastError, objector);
}

/** Why nothing may follow a failed attempt, however retryable its failure is. */
export function obstacleTo<T>(execution: Execution<T>, failed: Attempt<T>): Stop | undefined {
  const judgement = failed.judgement as Judgement<T>;
  const { source, error } = judgement.failure;
  const aborted = execution.abortStop();
  if (aborted || source === 'deadline') return aborted ?? stop('out-of-time', error);
  const veto = judgement.veto();
  return veto && ruledOut(execution, veto);
}

/** Gives `true`, or the failure's handler, if a failed attempt may be retried, and else a `Stop`. */
export function rulingOn<T>(
  execution: Execution<T>,
  failed: Attempt<T>,
): MaybeAsync<true | Handler | Stop> {
  const judgement = failed.judgement as Judgement<T>;
  const ruling = execution.consult(() => obstacleTo(execution, failed) ?? judgement.ruling());
  return andThen(ruling, (ruling) =>
    typeof ruling === 'string' ? ruledOut(execution, ruling) : ruling,
  );
}

/** Lets a handler have its say on a proposed `delay`, and gives the one that it asks for. */
export async function askHandler<T>(
  execution: Execution<T>,
  failed: Attempt<T>,
  handler: Handler,
  delay: number,
): Promise<number | Stop> {
  const { ask, scope } = handler(failed.number, delay, execution.signal);
  const answer = await execution.consult(ask, scope);
  scope.close();
  failed.conclude(answer === null);
  return answer ?? ruledOut(execution, 'handler');
}

/** Spends a retry, unless this one is free. */
function proposeDelay<T>(
  execution: Execution<T>,
  failed: Attempt<T>,
  floors: Floors,
): number | Stop {
  const { policy, call, state, lastError } = execution;
  const { rule, failure } = failed.judgement as Judgement<T>;
  if (floors.hint > policy.maxHint) return stop('out-of-time', lastError, 'hint');
  execution.heed(failed.advice);
  const delay =
    call.freeDelay?.(lastError) ?? spendRetry(policy, call.schedule, state, rule, failure.error);
  return delay ?? stop('exhausted', lastError);
}

function retryIn<T>(execution: Execution<T>, asked: number, floors: Floors): Retry | Stop {
  const delay = fitInTime(execution.policy, asked, floors, execution.elapsed());
  if (delay !== null) return { type: 'retry', delay };
  const byHint = floors.hint > 0 && floors.hint >= asked;
  return stop('out-of-time', execution.lastError, byHint ? 'hint' : undefined);
}

/** The one retry decision. A callback that throws in it is a fault. */
async function decide<T>(execution: Execution<T>, failed: Attempt<T>): Promise<Retry | Stop> {
  let step;
  try {
    let ruling = rulingOn(execution, failed);
    if (isPending(ruling)) ruling = await ruling;
    let floors = failed.floors ?? (failed.outcome as Failure);
    if (failed.advice?.takesWait) floors = { hint: 0, markedDelay: floors.markedDelay };
    let delay = typeof ruling === 'object' ? ruling : proposeDelay(execution, failed, floors);
    if (typeof delay === 'number' && typeof ruling === 'function') {
      delay = await askHandler(execution, failed, ruling, withFloor(delay, floors));
    }
    step = typeof delay === 'number' ? retryIn(execution, delay, floors) : delay;
  } catch (fault) {
    step = execution.faultStop(fault);
  }
  execution.held?.conclude();
  return execution.abortStop() ?? step;
}

/** What is to follow an attempt that has ended. */
export function stepAfter<T>(execution: Execution<T>, attempt: Attempt<T>): MaybeAsync<Step<T>> {
  const outcome = attempt.outcome as Outcome<T>;
  execution.endReservation(outcome);
  if (outcome.type === 'failed') return decide(execution, attempt);
  if (outcome.type === 'done') {
    execution.releaseHeld();
    attempt.release(true);
    if (!attempt.isUnderWay) {
      execution.announce(
        'onSuccess',
        { attempts: execution.attempts, queued: Math.round(execution.queued) },
        attempt.call,
      );
    }
  }
  return outcome;
}

export function grantRetry<T>(execution: Execution<T>, delay: number): void {
  const { attempts: attempt, lastError: error, held, call, policy } = execution;
  execution.announce('onRetry', { attempt, error, delay }, held?.call);
  call.onRetry?.(attempt, error, delay);
  // A wait that overruns `withMaxDuration` or meets a shutdown ends with this result, so it must stay whole.
  if (policy.maxDuration === Infinity && !policy.shutdown) execution.releaseHeld();
}

/** What an executor around this execution must know before it runs it again. */
function warningFrom<T>(execution: Execution<T>, end: GiveUp): Warning | undefined {
  const { held, call, policy, mayBeApplied } = execution;
  const veto = call.mayRestart ? undefined : (held?.judgement?.veto() ?? end.stoppedBy);
  if (veto === 'unsafe-write' || veto === 'spent-body') return veto;
  if (!mayBeApplied) return undefined;
  return policy.atMostOnce ? 'unsafe-write' : 'maybe-applied';
}

/** Ends an execution that has failed. It gives the attempt whose error the caller gets, if any. */
export function announceGiveUp<T>(execution: Execution<T>, end: GiveUp): Attempt<T> | undefined {
  const { attempts, held } = execution;
  const { reason: stopReason, stoppedBy, error } = end;
  const taken = error === execution.lastError;
  const failure = taken ? held?.judgement?.failure : undefined;
  if (failure?.source === 'poll' && error instanceof UnexpectedResultError) {
    error.explain(attempts, stopReason);
  }
  const warning = warningFrom(execution, end);
  if (warning) warnOuterCalls(warning, execution.serial, error);
  execution.endReservation(end);
  execution.releaseHeld(taken);
  if (failure?.kind !== 'control-flow') {
    execution.announce(
      'onGiveUp',
      { attempts, queued: Math.round(execution.queued), error, stopReason, stoppedBy },
      held?.call,
    );
  }
  return taken ? held : undefined;
}
