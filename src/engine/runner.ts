import type { Floors } from '../errors/failure';
import type { MaybeAsync } from '../maybe-async';
import type { Admission } from './admission';
import type { Outcome, Stop } from './outcome';

/** What is done once an attempt has ended. `floors` take the place of its failure's own. */
export type Next<A, R> = (ended: A, floors?: Floors) => MaybeAsync<R>;

/** An attempt, as a runner sees it. `A` is the attempt's own type. */
export interface Runnable<A> {
  readonly key: string | undefined;
  readonly outcome: Outcome<unknown> | undefined;
  /** Asks the gates. */
  admit(): MaybeAsync<Admission>;
  /** Runs it, unless it was refused, and then goes on to `next`. */
  start<R>(admission: MaybeAsync<Admission>, next: Next<A, R>, onStart?: () => void): MaybeAsync<R>;
  /** A second attempt under the same number, if the work may run twice. */
  copy(): A | undefined;
  /** Ends it whatever its run is doing, and discards what that gives. */
  abandon(outcome: Stop): unknown;
  /** For one that has failed: why it may not be retried, if it may not. */
  objection(): MaybeAsync<Stop | undefined>;
  /** For one that has failed: frees what it gave, since another's outcome will stand. */
  dismiss(): void;
}

/** Makes one attempt, as the count sees it, out of several runs: at once, or one after another. */
export interface Runner {
  /** Gives `next` the run whose outcome stands. `copy` takes the place of `first.copy`. */
  run<A extends Runnable<A>, R>(
    first: A,
    next: Next<A, R>,
    copy?: () => A | undefined,
  ): MaybeAsync<R>;
}

export const RUN_ONCE: Runner = {
  run: (attempt, next) => attempt.start(attempt.admit(), next),
};
