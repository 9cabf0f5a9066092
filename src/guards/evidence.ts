import { replyOf } from '../classifiers/reply';
import { judge } from '../engine/decision';
import type { AnyAttempt } from '../engine/gate';
import type { Outcome } from '../engine/outcome';
import { isOrdinary } from '../errors/kind';
import { type Failure } from '../errors/failure';
import { isThenable, type MaybeAsync } from '../maybe-async';
import { THROTTLE_RANK } from './guard';

/** What an attempt says of the service: that it is failing, that it answers, or nothing. */
export type Evidence = 'failure' | 'answer' | 'nothing';

/**
 * Whether the failure would be retried. The decision may have had no need to ask, and then the
 * user's callbacks are asked here, where they can neither fail the call nor hold it up.
 */
function wouldBeRetried(attempt: AnyAttempt, failure: Failure): MaybeAsync<unknown> {
  try {
    const verdict = judge(attempt, failure, []);
    return isThenable(verdict) ? verdict.then(undefined, () => true) : verdict;
  } catch {
    return true;
  }
}

/** A server's own error never shows that it is healthy, even where nobody would retry it. */
function unretried(failure: Failure): Evidence {
  return (replyOf(failure.error)?.status ?? 0) >= 500 ? 'nothing' : 'answer';
}

export function evidenceOf(outcome: Outcome<unknown>, attempt: AnyAttempt): MaybeAsync<Evidence> {
  if (outcome.type !== 'failed') return outcome.type === 'done' ? 'answer' : 'nothing';
  const { kind, category, marked } = outcome;
  const { call, execution } = attempt;
  if (call.signal?.aborted || (marked === undefined && !isOrdinary(category))) return 'nothing';
  if (outcome.polling || outcome.stoppedByHandler || kind === 'conflict') return 'answer';
  if (kind === 'throttled' && execution.policy.gates[0]?.rank === THROTTLE_RANK) return 'nothing';
  if (outcome.serviceFailing) return 'failure';
  if (kind === 'permanent' && !marked) return unretried(outcome);

  const toEvidence = (retried: unknown): Evidence => (retried ? 'failure' : unretried(outcome));
  const retried = wouldBeRetried(attempt, outcome);
  return isThenable(retried) ? retried.then(toEvidence) : toEvidence(retried);
}
