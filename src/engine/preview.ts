import { Failure } from '../errors/failure';
import { fitInTime, newState, spendRetry } from './decision';
import { Judgement } from './judgement';
import type { Policy } from './policy';

/** Asks the decision about a call that always fails at once with a plain `Error`. */
export function previewDelays(policy: Policy, limit: number): number[] {
  const failure = new Failure(new Error());
  const state = newState();
  const delays: number[] = [];
  // Filters judge real errors and may have effects, so they are left out, as handlers are.
  const judgement = new Judgement({ ...policy, filters: [], comparators: [] }, failure);
  if (judgement.ruling([]) !== true) return delays;

  for (let elapsed = 0; delays.length < limit;) {
    const proposed = spendRetry(policy, state, judgement.rule, failure.error);
    const delay = proposed === null ? null : fitInTime(policy, proposed, failure, elapsed);
    if (delay === null) break;
    delays.push(delay);
    elapsed += delay;
  }
  return delays;
}
