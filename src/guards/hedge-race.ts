import type { Call } from '../engine/doors/calls';
import { Attempt, type Execution, rulingOn, runOnce, stop } from '../engine/doors/runners';
import type { Failure } from '../errors/failure';

/** Whether a copy that has failed settles the matter, so that the other is not worth waiting for. */
async function endsBoth<T>(
  execution: Execution<T>,
  failed: Attempt<T>,
  other: Attempt<T>,
): Promise<boolean> {
  const ruling = await rulingOn(execution, failed);
  // After the caller's abort the other is still awaited, as any attempt is.
  if (typeof ruling !== 'object' || ruling.reason === 'aborted') return false;
  // What a backup objects to, or what is wrong with one key, may not hold for the other.
  return (
    sameKey(failed, other) || !(failed.hedged || failureOf(failed)?.classification.tryElsewhere)
  );
}

const sameKey = <T>(a: Attempt<T>, b: Attempt<T>): boolean => a.call === b.call;

const failureOf = <T>({ judgement }: Attempt<T>): Failure | undefined => judgement?.failure;

/** Of two copies that have failed, the one that decides what follows. */
function decisiveOf<T>(first: Attempt<T>, second: Attempt<T>, last: Attempt<T>): Attempt<T> {
  const [a, b] = [failureOf(first), failureOf(second)];
  if (!a || !b) return last;
  if (!sameKey(first, second)) return a.classification.tryElsewhere ? last : first;
  // What a server asked of one copy holds for the retry, whichever failed last.
  last.floors = {
    hint: Math.max(a.hint, b.hint),
    markedDelay: Math.max(a.markedDelay, b.markedDelay),
  };
  return last;
}

function discard<T>(loser: Attempt<T>): void {
  if (loser.outcome?.type === 'done') loser.release(false);
  if (loser.outcome) return;
  const reason = new Error('The other copy of this attempt has ended first');
  loser.abandon(stop('aborted', Object.assign(reason, { name: 'AbortError' })));
}

/** Starts a second copy of an attempt that is running, and gives the copy whose outcome stands. */
export async function race<T>(
  execution: Execution<T>,
  first: Attempt<T>,
  firstRun: Promise<Attempt<T>>,
  call: Call<T>,
  onRejected: () => void,
): Promise<Attempt<T>> {
  // A copy never queues.
  const second = new Attempt(call, first.number, { maxWait: 0 }, true);
  let hasStarted = false;
  const secondRun = runOnce(execution, second, { onStart: () => (hasStarted = true) }).then(() =>
    hasStarted ? second : (onRejected(), firstRun),
  );
  const ended = await Promise.race([firstRun, secondRun]);
  const [other, otherRun] = ended === first ? [second, secondRun] : [first, firstRun];
  const hasRival = hasStarted && !!failureOf(ended);
  const isFinal =
    !hasRival || (await Promise.race([otherRun, endsBoth(execution, ended, other)])) === true;
  // A success is never thrown away for a failure.
  if (isFinal && !(hasRival && other.outcome?.type === 'done')) {
    discard(other);
    return ended;
  }
  if (execution.held === ended && !other.outcome && !execution.abortStop()) execution.releaseHeld();
  return decisiveOf(first, second, await otherRun);
}
