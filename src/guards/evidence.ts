import type { Verdict } from '../engine/doors/gates';
import type { Failure } from '../errors/failure';
import { isOrdinary } from '../errors/kind';
import { replyOf } from '../errors/reply';
import { andThen, isThenable, type MaybeAsync } from '../maybe-async';

/** What an attempt says of the service: that it is down, that it failed, that it answers, or nothing. */
export type Evidence = 'outage' | 'failure' | 'answer' | 'nothing';

/** A server's own error never shows that it is healthy, even where nobody would retry it. */
function unretried({ error }: Failure): Evidence {
  return (replyOf(error)?.status ?? 0) >= 500 ? 'nothing' : 'answer';
}

/** The decision may have had no need to ask. Here a callback can neither fail nor hold up the call. */
function wouldRetry(verdict: Verdict): MaybeAsync<boolean> {
  try {
    const ruling = verdict.ruling();
    if (!isThenable(ruling)) return ruling === true;
    return ruling.then(
      (ruling) => ruling === true,
      () => true,
    );
  } catch {
    return true;
  }
}

/** What a failure means to a breaker or a throttle. */
export function evidenceOf(verdict: Verdict): MaybeAsync<Evidence> {
  const { failure, aborted, stoppedByHandler, diagnosis } = verdict;
  const { kind, marked, source, classification } = failure;
  if (aborted || (marked === undefined && !isOrdinary(kind))) return 'nothing';
  // As when a function throws to roll a transaction back.
  const isCallersOwn = verdict.knowsAll && kind === 'unknown' && !marked;
  if (isCallersOwn || failure.isGuardsRefusal) return 'nothing';
  if (source === 'poll' || stoppedByHandler || kind === 'conflict') return 'answer';
  if (diagnosis) return diagnosis === 'limit' ? 'nothing' : 'outage';
  if (classification.serviceFailing) return 'failure';
  if (kind === 'permanent' && !marked) return unretried(failure);
  return andThen(wouldRetry(verdict), (retried) => (retried ? 'failure' : unretried(failure)));
}
