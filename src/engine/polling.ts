import { Failure } from '../errors/failure';
import { UnexpectedResultError } from '../errors/unexpected-result-error';
import type { Predicate } from '../maybe-async';
import { faultStop, type Stop } from './outcome';

/** Gives a failure for a result that should be polled again, and a `Stop` if a comparator broke. */
export type Poll = (result: unknown) => Promise<Failure | Stop | undefined>;

/** Adds a result comparator to those of `earlier`. */
export function pollWhile(earlier: Poll | undefined, comparator: Predicate<unknown>): Poll {
  return async (result) => {
    const outcome = await earlier?.(result);
    try {
      if (outcome || !(await comparator(result))) return outcome;
    } catch (fault) {
      return faultStop(fault, new UnexpectedResultError(result));
    }
    return new Failure(new UnexpectedResultError(result), [], 'poll');
  };
}
