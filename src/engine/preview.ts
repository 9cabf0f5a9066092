import { Failure } from '../errors/failure';
import { askFilters, fitInTime, newState, spendRetry } from './decision';
import type { Policy } from './policy';

/** Asks the decision about a call that always fails at once with a plain `Error`. */
export function previewDelays(policy: Policy, limit: number): number[] {
  const failure = new Failure(new Error());
  const state = newState();
  const delays: number[] = [];
  // Filters judge real errors and may have effects, so they are left out, as handlers are.
  if (!askFilters({ ...policy, filters: [], comparators: [] }, failure)) return delays;

  for (let elapsed = 0; delays.length < limit;) {
    const proposed = spendRetry(policy, state, failure);
    const delay = proposed === null ? null : fitInTime(policy, proposed, failure, elapsed);
    if (delay === null) break;
    delays.push(delay);
    elapsed += delay;
  }
  return delays;
}
