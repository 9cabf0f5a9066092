// What a failed attempt says of the service. It is worked out here, once, for all the guards.
import type { Failure } from '../errors/failure';
import { isOrdinary } from '../errors/kind';
import { replyOf } from '../errors/reply';
import { isThenable, type MaybeAsync } from '../maybe-async';
import type { GuardResult } from './gate';
import type { Policy } from './policy';

/** Says whether markers, rules and filters would retry a failure, by giving `true`. */
type Filters = () => MaybeAsync<unknown>;

/** The decision may have had no need to ask. Here a callback can neither fail nor hold up the call. */
function byFilters(filters: Filters, unretried: GuardResult): MaybeAsync<GuardResult> {
  const resultOf = (ruling: unknown): GuardResult => (ruling === true ? 'failure' : unretried);
  try {
    const ruling = filters();
    return isThenable(ruling)
      ? Promise.resolve(ruling).then(resultOf, () => 'failure')
      : resultOf(ruling);
  } catch {
    return 'failure';
  }
}

export function guardResultOf(
  failure: Failure,
  policy: Policy,
  filters: Filters,
): MaybeAsync<GuardResult> {
  const { kind, marked, source, classification } = failure;
  // As when a function throws to roll a transaction back. Under `httpErrors`, it may stand for a status.
  const isCallersOwn =
    kind === 'unknown' && !marked && policy.knowsEveryFailure && !policy.responses;
  if (isCallersOwn || failure.isGuardsRejection) return 'ignored';
  if (marked === undefined && !isOrdinary(kind)) return 'ignored';
  if (source === 'poll' || kind === 'conflict') return 'success';
  if (kind === 'throttled') return kind;

  const status = replyOf(failure.error)?.status ?? 0;
  const mayBeFailing = classification.serviceFailing || (kind === 'unknown' && marked !== false);
  if (mayBeFailing && (status === 429 || status === 529)) return 'throttled';
  if (classification.serviceFailing || kind === 'timeout') return 'failure';
  // A server's own error never shows that it is healthy, even where nobody would retry it.
  const unretried = status >= 500 ? 'ignored' : 'success';
  return kind === 'permanent' && !marked ? unretried : byFilters(filters, unretried);
}
