import { isPending, isThenable, type MaybeAsync } from '../maybe-async';
import { Attempt } from './attempt';
import { AttemptContext } from './attempt-context';
import type { Call } from './call';
import { Execution } from './execution';
import type { GiveUp, Step } from './outcome';
import { isPlain } from './policy';
import { nextAttempt, stepAfter, takeStep } from './step';

/** The one retry loop. It carries on from a step that has been taken. */
async function loop<T>(execution: Execution<T>, step: MaybeAsync<Step<T>>): Promise<T> {
  for (;;) {
    if (isPending(step)) step = await step;
    if (step.type === 'done') return step.value;
    if (step.type !== 'retry') return giveUp(execution, step);

    const refusal = execution.reserve(step.delay);
    if (refusal) return giveUp(execution, refusal);
    grantRetry(execution, step.delay);
    // Attempts with no delay between them would otherwise starve timers and I/O.
    if (step.delay || execution.attempts % 128 === 0) await execution.sleep(step.delay);
    execution.wakeUp();
    step = takeStep(execution);
  }
}

export function grantRetry<T>(execution: Execution<T>, delay: number): void {
  const { attempts: attempt, lastError: error, held, call, policy } = execution;
  execution.announce('onRetry', { attempt, error, delay }, held?.call);
  call.onRetry?.(execution, delay);
  // A wait that overruns `withMaxDuration` ends with this result, so there it must stay whole.
  if (policy.maxDuration === Infinity) execution.discardHeld();
}

export function announceGiveUp<T>(execution: Execution<T>, end: GiveUp): void {
  const { attempts, held } = execution;
  const { reason: stopReason, error } = end;
  execution.endReservation(end);
  if (error === execution.lastError) held?.handOver();
  else execution.discardHeld();
  execution.announce('onGiveUp', { attempts, error, stopReason }, held?.call);
}

function giveUp<T>(execution: Execution<T>, end: GiveUp): MaybeAsync<T> {
  const { call } = execution;
  announceGiveUp(execution, end);
  if (!call.giveUp) throw end.error;
  return call.giveUp(end, execution);
}

/** Carries on from an attempt that has ended. A success stays out of the loop, to save a promise. */
export function carryOn<T>(attempt: Attempt<T>): MaybeAsync<T> {
  const step = stepAfter(attempt);
  return !isPending(step) && step.type === 'done' ? step.value : loop(attempt.execution, step);
}

export function runExecution<T>(execution: Execution<T>): Promise<T> {
  return Promise.resolve(nextAttempt(execution, carryOn));
}

/** Stands for a first attempt that ran before there was an execution. */
export function firstAttemptOf<T>(call: Call<T>): Attempt<T> {
  const attempt = new Attempt(new Execution(call));
  attempt.execution.attempts = 1;
  return attempt;
}

/** Runs a call. Where nothing watches or limits it, the execution is made only if it fails. */
export function run<T>(call: Call<T>, plain = isPlain(call.policy)): Promise<T> {
  const { signal } = call;
  if (!plain || signal?.aborted) return runExecution(new Execution(call));

  const retry = (thrown: unknown): MaybeAsync<T> =>
    carryOn(firstAttemptOf(call).receiveThrown(thrown));
  const check =
    call.isFailure &&
    ((value: T): MaybeAsync<T> =>
      call.isFailure?.(value) ? firstAttemptOf(call).receive(value, carryOn) : value);
  try {
    const result = call.send(new AttemptContext(1, undefined, signal, false));
    const settled = Promise.resolve(result);
    return check || isThenable(result) ? settled.then(check, retry) : settled;
  } catch (thrown) {
    return Promise.resolve(retry(thrown));
  }
}
