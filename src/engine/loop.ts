import type { Floors } from '../errors/failure';
import { isPending, isThenable, type MaybeAsync } from '../maybe-async';
import { Attempt } from './attempt';
import { AttemptContext } from './attempt-context';
import { type Call, inspect } from './call';
import { Execution } from './execution';
import { nextSerial, type Warning, warnOuterCalls } from './inner-warnings';
import type { GiveUp, Step } from './outcome';
import { isPlain } from './policy';
import { stepAfter, takeStep } from './step';

/** The one retry loop. It carries on from a step that has been taken. */
async function loop<T>(execution: Execution<T>, step: MaybeAsync<Step<T>>): Promise<T> {
  for (;;) {
    if (isPending(step)) step = await step;
    if (step.type === 'done') return step.value;
    if (step.type !== 'retry') return giveUp(execution, step);

    const refusal = execution.shutdownStop() ?? execution.reserve(step.delay);
    if (refusal) return giveUp(execution, refusal);
    grantRetry(execution, step.delay);
    // Attempts with no delay between them would otherwise starve timers and I/O.
    if (step.delay || execution.attempts % 128 === 0) await execution.sleep(step.delay);
    step = takeStep(execution);
  }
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
  const veto = call.mayRestart ? undefined : (held?.veto() ?? end.stoppedBy);
  if (veto === 'unsafe-write' || veto === 'spent-body') return veto;
  if (!mayBeApplied) return undefined;
  return policy.atMostOnce ? 'unsafe-write' : 'maybe-applied';
}

/** Ends an execution that has failed. It gives the run whose error the caller gets, if any. */
export function announceGiveUp<T>(execution: Execution<T>, end: GiveUp): Execution<T>['held'] {
  const { attempts, held } = execution;
  const { reason: stopReason, stoppedBy, error } = end;
  const taken = error === execution.lastError;
  const warning = warningFrom(execution, end);
  if (warning) warnOuterCalls(warning, execution.serial, error);
  execution.endReservation(end);
  execution.releaseHeld(taken);
  execution.announce('onGiveUp', { attempts, error, stopReason, stoppedBy }, held?.call);
  return taken ? held : undefined;
}

function giveUp<T>(execution: Execution<T>, end: GiveUp): MaybeAsync<T> {
  const { call, attempts } = execution;
  const lastFailed = announceGiveUp(execution, end);
  if (!call.giveUp) throw end.error;
  return call.giveUp(end, attempts, lastFailed);
}

/** Carries on from an attempt that has ended. A success stays out of the loop, to save a promise. */
export function carryOn<T>(attempt: Attempt<T>, floors?: Floors): MaybeAsync<T> {
  const step = stepAfter(attempt, floors);
  return !isPending(step) && step.type === 'done' ? step.value : loop(attempt.execution, step);
}

/** Stands for a first attempt that ran before there was an execution. */
export function firstAttemptOf<T>(call: Call<T>, serial: number, beganAt?: number): Attempt<T> {
  const attempt = new Attempt(new Execution(call, { attempts: 1, beganAt }), call, 1);
  attempt.serial = attempt.execution.serial = serial;
  return attempt;
}

/** Runs a call. Where nothing watches or limits it, the execution is made only if it fails. */
export function run<T>(call: Call<T>, policy = call.policy): Promise<T> {
  const { signal, send } = call;
  if (!isPlain(policy) || signal?.aborted) {
    const execution = new Execution(call);
    return Promise.resolve(execution.policy.runner.run(new Attempt(execution), carryOn));
  }

  const serial = nextSerial();
  const retry = (thrown: unknown): MaybeAsync<T> =>
    carryOn(firstAttemptOf(call, serial).receiveThrown(thrown));
  const receive =
    (call.inspect ?? policy.responses) &&
    ((value: T): MaybeAsync<T> => {
      const outcome = inspect(call, policy, value);
      return outcome ? firstAttemptOf(call, serial).receive(value, carryOn, outcome) : value;
    });
  try {
    const result = send(new AttemptContext(1, undefined, false, signal));
    const settled = Promise.resolve(result);
    return receive || isThenable(result) ? settled.then(receive, retry) : settled;
  } catch (thrown) {
    return Promise.resolve(retry(thrown));
  }
}
