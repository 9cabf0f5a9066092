import { Failure } from '../errors/failure';
import type { Policy } from '../policy';
import { type Asker, decide, newState } from './decision';

/** Asks the decision about a call that always fails at once with a plain `Error`. */
export function previewDelays(policy: Policy, limit: number): number[] {
  // Filters and handlers judge real errors and may have effects, so they are left out.
  const unfiltered = { ...policy, handlers: [], filters: [], comparators: [] };
  const failure = new Failure(new Error());
  const state = newState();
  const delays: number[] = [];
  let elapsed = 0;
  const asker = { elapsed: () => elapsed, judged: () => {} } as unknown as Asker;

  while (delays.length < limit) {
    const verdict = decide(unfiltered, state, failure, asker);
    if (typeof verdict !== 'number') break;
    delays.push(verdict);
    elapsed += verdict;
  }
  return delays;
}
