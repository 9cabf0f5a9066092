import type { Failure } from '../errors/failure';
import { isPending, type MaybeAsync } from '../maybe-async';
import type { Attempt } from './attempt';
import { AttemptContext } from './attempt-context';
import { type Call, inspect } from './call';
import { CUT_SHORT } from './cutoff';
import type { Execution } from './execution';
import { NEVER_RAN, type Permit } from './gate';
import { failureOf, type GiveUp } from './outcome';
import type { Poll } from './polling';

/** What a runner may be told by the one around it. */
export interface RunOptions<T> {
  /** Called just before the function. */
  readonly onStart?: () => void;
  /** Where a second copy is to go, if not to the same call. */
  readonly copyTo?: () => Call<T> | undefined;
}

/**
 * Makes one attempt, as the count sees it, out of one run or several: at once, as a hedge does, or one
 * after another, as a failover does. It gives the attempt whose outcome stands.
 */
export type Runner = <T>(
  execution: Execution<T>,
  first: Attempt<T>,
  options?: RunOptions<T>,
) => Promise<Attempt<T>>;

/** Gives the run's context, or ends the attempt. A gate may have kept it waiting for too long. */
function begin<T>(
  execution: Execution<T>,
  attempt: Attempt<T>,
  admission: Permit | GiveUp | undefined,
): AttemptContext | undefined {
  const { policy, signal } = execution;
  const { call, number, hedged } = attempt;
  const permit = admission?.type === 'permit' ? admission : undefined;
  if (attempt.outcome) return void permit?.release(NEVER_RAN);
  attempt.permit = permit;
  const obstacle = execution.interruption() ?? (permit ? undefined : (admission as GiveUp));
  if (obstacle) return void attempt.end(obstacle);

  execution.begin(attempt);
  attempt.cutoff = policy.Cutoff && new policy.Cutoff(signal, policy.timeout, execution.timeLeft());
  permit?.start?.();
  if (hedged) execution.announce('onHedge', { attempt: number }, call);
  return new AttemptContext(number, execution.lastError, hedged, signal, attempt.scope, permit);
}

/** A timeout's error is made here and not in the timer, so that its async stack shows the caller. */
function timeOut<T>(execution: Execution<T>, attempt: Attempt<T>): Attempt<T> {
  const expiry = attempt.cutoff?.expiry(() => execution.deadlineError());
  return execution.note(attempt.abandon(expiry as Failure));
}

function receiveThrown<T>(
  execution: Execution<T>,
  attempt: Attempt<T>,
  thrown: unknown,
): Attempt<T> {
  if (attempt.outcome) return attempt;
  attempt.thrown = thrown;
  return execution.note(attempt.reject(failureOf(thrown, execution.policy.classifiers)));
}

/** Takes what the run resolved with, which the call or a result comparator may yet reject. */
function receive<T>(
  execution: Execution<T>,
  attempt: Attempt<T>,
  value: T | typeof CUT_SHORT,
): MaybeAsync<Attempt<T>> {
  // A runner may have abandoned it meanwhile.
  if (attempt.outcome) return attempt;
  if (value === CUT_SHORT) return timeOut(execution, attempt);
  attempt.value = value;
  const rejection = inspect(attempt.call, value);
  if (rejection) return execution.note(attempt.reject(rejection));
  const { poll } = execution.policy;
  return poll ? compare(execution, attempt, poll(value)) : attempt.end({ type: 'done', value });
}

async function compare<T>(
  execution: Execution<T>,
  attempt: Attempt<T>,
  polling: ReturnType<Poll>,
): Promise<Attempt<T>> {
  const polled = await (attempt.cutoff?.race(polling) ?? polling);
  if (attempt.outcome) return attempt;
  if (polled === CUT_SHORT) return timeOut(execution, attempt);
  attempt.end(polled ?? { type: 'done', value: attempt.value as T });
  // A comparator's fault carries the result to the caller.
  if (polled?.type === 'stop') attempt.release(true);
  return execution.note(attempt);
}

/** What follows an attempt that has ended. */
type Next<T, R> = (execution: Execution<T>, ended: Attempt<T>) => MaybeAsync<R>;

const theAttempt = <T>(_: Execution<T>, ended: Attempt<T>): Attempt<T> => ended;

/**
 * Asks the gates, runs the function, and looks at what it gave. It is the plainest runner. Giving it
 * what comes `next` saves the caller a promise.
 */
export async function runOnce<T, R = Attempt<T>>(
  execution: Execution<T>,
  attempt: Attempt<T>,
  options?: RunOptions<T>,
  next = theAttempt as Next<T, R>,
): Promise<R> {
  // A runner may have brought a permit along.
  const { permit } = attempt;
  attempt.permit = undefined;
  let admission = execution.admit(attempt, permit);
  while (isPending(admission)) {
    const askedAt = performance.now();
    try {
      const answer = await admission;
      execution.queued += performance.now() - askedAt;
      admission = execution.admit(attempt, answer);
    } catch (fault) {
      admission = execution.faultStop(fault);
    }
  }
  const context = begin(execution, attempt, admission);
  if (!context) return next(execution, attempt);

  options?.onStart?.();
  const { send } = attempt.call;
  let value;
  try {
    attempt.work = Promise.resolve(send(context));
    value = await (attempt.cutoff?.race(attempt.work) ?? attempt.work);
  } catch (thrown) {
    return next(execution, receiveThrown(execution, attempt, thrown));
  }
  const ended = receive(execution, attempt, value);
  return next(execution, isPending(ended) ? await ended : ended);
}
