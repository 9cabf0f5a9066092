import { ignore } from '../close-unread';
import type { Failure } from '../errors/failure';
import { isPending, isThenable, type MaybeAsync } from '../maybe-async';
import { Attempt } from './attempt';
import { AttemptContext } from './attempt-context';
import { type Call, inspect } from './call';
import { Execution } from './execution';
import type { Patience } from './gate';
import { nextSerial } from './inner-warnings';
import { failureOf, type GiveUp, type Step } from './outcome';
import { hasTimeLimit, type Policy } from './policy';
import { type Runner, runOnce } from './runner';
import { announceGiveUp, grantRetry, ruledOut, stepAfter } from './step';

/** The one retry loop: attempt, decision, wait. It starts from an attempt that has `ended`, if given one. */
async function loop<T>(execution: Execution<T>, runner: Runner, ended?: Attempt<T>): Promise<T> {
  const { call } = execution;
  for (;;) {
    ended ??= await runner(execution, new Attempt(call, execution.attempts + 1));

    let step = stepAfter(execution, ended);
    if (isPending(step)) step = await step;
    if (step.type === 'done') return step.value;
    if (step.type !== 'retry') return giveUp(execution, step);
    const refusal = execution.shutdownStop() ?? execution.reserve(step.delay);
    if (refusal) return giveUp(execution, refusal);

    grantRetry(execution, step.delay);
    // A call may wait for long, and would keep its failed attempt alive.
    ended = undefined;
    // Attempts with no delay between them would otherwise starve timers and I/O.
    if (step.delay || execution.attempts % 128 === 0) await execution.sleep(step.delay);
    const veto = call.prepare && (await prepareRetry(execution));
    if (veto) return giveUp(execution, veto);
  }
}

/** An attempt and its decision, for a queue that does the waiting. */
export function takeStep<T>(execution: Execution<T>, patience?: Patience): Promise<Step<T>> {
  const attempt = new Attempt(execution.call, execution.attempts + 1, patience);
  return runOnce(execution, attempt, undefined, stepAfter);
}

async function prepareRetry<T>(execution: Execution<T>): Promise<GiveUp | void> {
  const { call, lastError } = execution;
  const veto =
    execution.interruption() ?? (await execution.consult(() => call.prepare?.(lastError)));
  return typeof veto === 'string' ? ruledOut(execution, veto) : veto;
}

function giveUp<T>(execution: Execution<T>, end: GiveUp): MaybeAsync<T> {
  const { call, attempts } = execution;
  const lastFailed = announceGiveUp(execution, end);
  if (!call.giveUp) throw end.error;
  return call.giveUp(end, attempts, lastFailed);
}

/** Most first attempts succeed, and so need not enter the loop. */
function afterFirst<T>(execution: Execution<T>, ended: Attempt<T>): MaybeAsync<T> {
  const { outcome } = ended;
  if (outcome?.type !== 'done') return loop(execution, runOnce, ended);
  void stepAfter(execution, ended);
  return outcome.value;
}

function startDirectly<T>(execution: Execution<T>): Promise<T> {
  return runOnce(execution, new Attempt(execution.call, 1), undefined, afterFirst);
}

/** What runs an execution. The caller calls it, so that choosing takes no frame of a stack trace. */
export function starterFor(runner: Runner): typeof loop {
  return runner === runOnce ? startDirectly : loop;
}

/** A mistake that a guard has noticed at once is thrown where the call is written, as any bad input is. */
export function unlessMistaken<T>({ mistake }: Execution<T>, result: Promise<T>): Promise<T> {
  if (!mistake) return result;
  result.catch(ignore);
  throw mistake;
}

/** How a first attempt that ran before there was an execution has failed. */
interface EarlyFailure<T> {
  readonly serial: number;
  readonly value?: T;
  readonly thrown?: unknown;
  readonly outcome: Failure | GiveUp;
}

function carryOn<T>(call: Call<T>, early: EarlyFailure<T>, beganAt?: number): Promise<T> {
  const execution = new Execution(call, { attempts: 1, beganAt });
  const attempt = new Attempt(call, 1);
  execution.serial = attempt.serial = early.serial;
  attempt.value = early.value;
  attempt.thrown = early.thrown;
  return loop(execution, runOnce, execution.note(attempt.reject(early.outcome)));
}

/** Carries on from a first attempt that the call has made by itself, and that threw. */
export function recover<T>(
  call: Call<T>,
  thrown: unknown,
  beganAt?: number,
  serial = nextSerial(),
): Promise<T> {
  return carryOn(
    call,
    { serial, thrown, outcome: failureOf(thrown, call.policy.classifiers) },
    beganAt,
  );
}

/** Whether an attempt that succeeds is nobody's business but the caller's. */
function isPlain(policy: Policy): boolean {
  return !(hasTimeLimit(policy) || policy.observers.length || policy.gate || policy.poll);
}

/** Runs a call. Most succeed at once, so where nothing watches or limits it, the execution is made only if it fails. */
export function run<T>(call: Call<T>, runner: Runner = runOnce, beganAt?: number): Promise<T> {
  const { policy, send } = call;
  const { signal } = call.options;
  if (runner !== runOnce || !isPlain(policy) || signal?.aborted) {
    const execution = new Execution(call, beganAt === undefined ? undefined : { beganAt });
    return unlessMistaken(execution, starterFor(runner)(execution, runner));
  }

  const serial = nextSerial();
  const onThrown = (thrown: unknown): Promise<T> => recover(call, thrown, undefined, serial);
  const onValue =
    (call.inspect ?? policy.responses) &&
    ((value: T): MaybeAsync<T> => {
      const outcome = inspect(call, value);
      return outcome ? carryOn(call, { serial, value, outcome }) : value;
    });
  try {
    const result = send(new AttemptContext(1, undefined, false, signal));
    const settled = Promise.resolve(result);
    return onValue || isThenable(result) ? settled.then(onValue, onThrown) : settled;
  } catch (thrown) {
    return onThrown(thrown);
  }
}
