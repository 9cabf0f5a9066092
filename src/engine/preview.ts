import { Failure } from '../errors/failure';
import { Attempt } from './attempt';
import { NO_OPTIONS } from './call-options';
import { fitInTime, newState, spendRetry } from './decision';
import { Judgement } from './judgement';
import type { Policy, Schedule } from './policy';

/** Asks the decision about a call that always fails at once with a plain `Error`. */
export function previewDelays(policy: Policy, schedule: Schedule, limit: number): number[] {
  const failure = new Failure(new Error());
  const state = newState();
  const delays: number[] = [];
  // Filters judge real errors and may have effects, so they are left out, as handlers are.
  const unfiltered = { ...policy, filters: [], comparators: [] };
  const call = { policy: unfiltered, schedule, options: NO_OPTIONS, send: () => undefined };
  const judgement = new Judgement(call, new Attempt(call, 1), failure);
  if (judgement.ruling(false) !== true) return delays;

  for (let elapsed = 0; delays.length < limit;) {
    const proposed = spendRetry(policy, schedule, state, judgement.rule, failure.error);
    const delay = proposed === null ? null : fitInTime(policy, proposed, failure, elapsed);
    if (delay === null) break;
    delays.push(delay);
    elapsed += delay;
  }
  return delays;
}
