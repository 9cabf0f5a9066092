import type { Failure } from '../errors/failure';
import { isOrdinary } from '../errors/kind';
import { andThen, anyAgrees, type MaybeAsync } from '../maybe-async';
import type { StoppedBy } from '../observe/events';
import type { Handler, HandlerFinder } from './handlers';
import type { Policy } from './policy';

/** Yes; no, and who said so; or the handler that has the say. */
export type Ruling = true | StoppedBy | Handler;

/** A call's own test of what is worth retrying. */
interface OwnTest {
  accepts?(failure: Failure, attempt: number): MaybeAsync<true | StoppedBy>;
}

/** Who to name when `objector` would not retry a failure: a bug or a cancellation comes first. */
export function blame({ kind }: Failure, objector: StoppedBy): StoppedBy {
  if (kind === 'panic') return 'panic';
  return kind === 'cancelled' ? 'cancellation' : objector;
}

/**
 * Whether one failure is worth retrying, whatever retries remain. It is synchronous unless one of
 * the user's callbacks is not, and asks each of them at most once.
 */
export class Judgement {
  private knownRule: number | undefined = undefined;
  private acceptance: MaybeAsync<true | StoppedBy> | undefined = undefined;
  private filtered: MaybeAsync<boolean> | undefined = undefined;

  constructor(
    private readonly policy: Policy,
    readonly failure: Failure,
    private readonly call: OwnTest = {},
    private readonly attempt = 1,
  ) {}

  /** The number of the first rule that matches, from 1, or else 0. */
  get rule(): number {
    const { rules } = this.policy;
    return rules ? (this.knownRule ??= rules.findIndex(({ find }) => find(this.failure)) + 1) : 0;
  }

  /** Goes by markers, the call's own test, `handlers`, classifiers, rules and filters, in that order. */
  ruling(handlers = this.policy.handlers): MaybeAsync<Ruling> {
    const { failure, call } = this;
    if (failure.source === 'poll') return true;
    if (failure.marked !== undefined) return failure.marked || 'marker';
    if (!call.accepts) return this.byPolicy(handlers, failure.ruledOut);
    return andThen(
      (this.acceptance ??= call.accepts(failure, this.attempt)),
      (accepted): MaybeAsync<Ruling> =>
        accepted === true ? this.byPolicy(handlers, false) : accepted,
    );
  }

  private byPolicy(handlers: readonly HandlerFinder[], ruledOut: boolean): MaybeAsync<Ruling> {
    const { failure } = this;
    for (const find of handlers) {
      const handler = find(failure, ruledOut);
      if (handler) return handler;
    }
    if (ruledOut) return blame(failure, 'classifier');
    const passes = (this.filtered ??= this.passesFilters());
    return passes === true || andThen(passes, (passes) => passes || blame(failure, 'filter'));
  }

  private passesFilters(): MaybeAsync<boolean> {
    const { policy, failure, rule } = this;
    const { rules, filters, comparators } = policy;
    if (rule) return rules?.[rule - 1]?.retries !== 0;
    if (rules && policy.retries === undefined) return false;
    if (failure.kind === 'panic' && policy.panics) return true;

    const ordinary = isOrdinary(failure.kind);
    if (!filters.length && !comparators.length) return ordinary;
    return (
      filters.some((find) => find(failure)) || (ordinary && anyAgrees(comparators, failure.error))
    );
  }
}
