import { badInput } from '../check';
import {
  type Cost,
  type Gate,
  type GateRequest,
  type GuardResult,
  NEVER_RAN,
  type Permit,
  type Rejection,
  rejection,
  timeUntil,
} from '../engine/doors/gates';
import { isRejectedError } from '../errors/rejected-error';
import { TimeoutError } from '../errors/timeout-error';
import { isThenable, type MaybeAsync } from '../maybe-async';
import { notify } from '../observe/events';
import { Alarm } from '../signals/alarm';
import { Scope } from '../signals/scope';
import { ifInterrupted } from './interruption';
import { FREE_PASS } from './permits';

/** What a custom guard is told of an attempt that wants to start. */
export class GuardContext {
  /** The call's `key`, or in a `failover` the key that is being tried. */
  readonly key: string | undefined;
  /** The number of the attempt, from 1. */
  readonly attempt: number;
  /** The call's `cost`. */
  readonly cost: Cost | undefined;
  /** The call's `tenant`. */
  readonly tenant: string | undefined;
  /** Milliseconds until the call's deadline, or `Infinity`. */
  readonly timeLeft: number;

  /** @internal */
  constructor(
    request: GateRequest,
    /** @internal */ private readonly scope: Scope,
  ) {
    this.key = request.key;
    this.attempt = request.attempt;
    this.cost = request.cost;
    this.tenant = request.tenant;
    this.timeLeft = Math.max(Math.round(timeUntil(request.endBy)), 0);
  }

  /** Aborts if the call stops waiting for `acquire`. It is a getter, so spreading the context leaves it out. */
  get signal(): AbortSignal {
    return this.scope.signal;
  }
}

/** What a custom guard may return, to hear how the attempt ends. */
export interface GuardPermit {
  /** Called exactly once, when the work has ended. An attempt that never ran gives `'ignored'`. */
  release(result: GuardResult): unknown;
}

/** A guard of your own, for `withGuard`. */
export interface CustomGuard {
  /** Called before each attempt, which waits for it. Throw `RejectedError` to turn the call away. */
  acquire(context: GuardContext): MaybeAsync<GuardPermit | void>;
}

type Answer = Permit | Rejection;

function permitFor(given: GuardPermit | void): Permit {
  if (given === undefined || given === null) return FREE_PASS;
  if (typeof given.release !== 'function') {
    badInput('withGuard: acquire', 'nothing, or { release }', given);
  }
  const tell = (result: GuardResult): void => notify([given], () => given.release(result));
  return {
    type: 'permit',
    release: ({ result, goesOn }) => (goesOn ? void goesOn.then(tell) : tell(result)),
  };
}

/** Anything else that it throws is a fault. */
function rejectionFor(thrown: unknown): Rejection {
  if (!isRejectedError(thrown)) throw thrown;
  return rejection('rejected', thrown, thrown.retryAfter ?? 0);
}

function outOfTime({ lastError: cause }: GateRequest): Rejection {
  const error = new TimeoutError('The time ran out while a guard held the call', { cause });
  return { ...rejection('out-of-time', error, 0), lasts: 'for-good' };
}

/** The guard's answer, unless the call ends first. Then a permit that comes later is released. */
function answerInTime(
  pending: Promise<Answer>,
  request: GateRequest,
  scope: Scope,
): Promise<Answer> {
  const { signal, shutdown, startBy, endBy } = request;
  // After a shutdown, a new call may still start at once, and an async guard needs a moment to say so.
  const isShutDown = shutdown?.aborted;
  const patience = isShutDown ? 0 : timeUntil(Math.min(startBy, endBy));
  if (patience === Infinity && !signal && !shutdown) return pending;
  return new Promise((resolve, reject) => {
    let isOver = false;
    const giveUp = (): void => {
      const answer = ifInterrupted(request) ?? outOfTime(request);
      isOver = true;
      scope.abort(answer.error);
      resolve(answer);
    };
    const alarm = new Alarm(patience, giveUp, isShutDown ? { signal } : request);
    pending.then(
      (answer) => (
        alarm.stop(),
        isOver && answer.type === 'permit' ? answer.release(NEVER_RAN) : resolve(answer)
      ),
      (fault) => (alarm.stop(), reject(fault)),
    );
  });
}

function acquire(guard: CustomGuard, request: GateRequest): MaybeAsync<Answer> {
  const scope = new Scope(undefined);
  let given;
  try {
    given = guard.acquire(new GuardContext(request, scope));
  } catch (thrown) {
    return rejectionFor(thrown);
  }
  if (!isThenable(given)) return permitFor(given);
  return answerInTime(Promise.resolve(given).then(permitFor, rejectionFor), request, scope);
}

const gates = /* @__PURE__ */ new WeakMap<CustomGuard, Gate>();

/** A user's guard as a gate, or nothing if it is no guard. */
export function customGate(given: unknown): Gate | undefined {
  const guard = given as CustomGuard;
  if (typeof guard?.acquire !== 'function') return undefined;
  if (!gates.has(guard)) {
    gates.set(guard, { readsKey: true, acquire: (request) => acquire(guard, request) });
  }
  return gates.get(guard);
}
