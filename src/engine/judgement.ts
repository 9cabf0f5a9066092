import type { Failure } from '../errors/failure';
import { isOrdinary } from '../errors/kind';
import { andThen, anyAgrees, type MaybeAsync } from '../maybe-async';
import type { StoppedBy } from '../observe/events';
import { EARLY_TIMER } from '../signals/alarm';
import type { Call } from './call';
import type { GuardResult } from './gate';
import { guardResultOf } from './guard-result';
import type { Handler } from './handlers';
import { innerWarning, type Warning } from './inner-warnings';
import { responsesOf } from './policy';
import type { Run } from './run';

/** Yes; no, and who said so; or the handler that has the say. */
export type Ruling = true | StoppedBy | Handler;

/** Who to name when `objector` would not retry a failure: a bug, control flow or a cancellation comes first. */
export function blame({ kind }: Failure, objector: StoppedBy): StoppedBy {
  if (kind === 'panic' || kind === 'control-flow') return kind;
  return kind === 'cancelled' ? 'cancellation' : objector;
}

/**
 * Whether one failed run is safe and worth retrying, whatever retries remain. It is synchronous unless
 * one of the user's callbacks is not, and asks each of them at most once.
 */
export class Judgement<T> {
  /** Whether the run may have had an effect that the user has not said is safe to repeat. */
  readonly mayBeApplied: boolean;
  private readonly innerWarning: Warning | undefined;
  private knownRule: number | undefined = undefined;
  private acceptance: MaybeAsync<true | StoppedBy> | undefined = undefined;
  private filtered: MaybeAsync<boolean> | undefined = undefined;
  private knownHandler: Handler | null | undefined = undefined;

  constructor(
    private readonly call: Call<T>,
    private readonly run: Run<T>,
    readonly failure: Failure,
  ) {
    this.innerWarning = innerWarning(failure, run.serial);
    const isProof = call.provesNotApplied?.(failure, run) ?? failure.classification.notApplied;
    this.mayBeApplied = !failure.marked && (!isProof || !!this.innerWarning);
  }

  /** The number of the first rule that matches, from 1, or else 0. */
  get rule(): number {
    const { rules } = this.call.policy;
    return rules ? (this.knownRule ??= rules.findIndex(({ find }) => find(this.failure)) + 1) : 0;
  }

  /** Why running again is not safe, if it is not. */
  veto(): StoppedBy | undefined {
    const { call, failure, run, innerWarning } = this;
    const own = call.veto?.(failure, run) ?? responsesOf(call.policy)?.veto(run);
    if (own || !this.mayBeApplied) return own;
    if (innerWarning && innerWarning !== 'maybe-applied') return innerWarning;
    return call.policy.atMostOnce ? 'unsafe-write' : undefined;
  }

  /** Goes by markers, the call's own test, handlers, classifiers, rules and filters, in that order. */
  ruling(withHandlers = true): MaybeAsync<Ruling> {
    const { failure, call } = this;
    if (failure.source === 'poll') return true;
    if (failure.marked !== undefined) return failure.marked || 'marker';
    if (!call.accepts) return this.byPolicy(withHandlers);
    return andThen(
      (this.acceptance ??= call.accepts(failure, this.run.number)),
      (accepted): MaybeAsync<Ruling> =>
        accepted === true ? this.byPolicy(withHandlers) : accepted,
    );
  }

  /** The first handler that matches the failure, if any does. */
  get handler(): Handler | null {
    if (this.knownHandler !== undefined) return this.knownHandler;
    let found;
    for (const find of this.call.policy.handlers) found ??= find(this.failure, this.isRuledOut);
    return (this.knownHandler = found ?? null);
  }

  /** What the failure says of the service. A handler has no say in that yet. */
  guardResult(): MaybeAsync<GuardResult> {
    const { options, policy } = this.call;
    // The caller chose its own deadline, and may have passed it on to the service.
    const isOutOfCallersTime = policy.ownDeadline !== undefined && this.hasMetDeadline();
    if (options.signal?.aborted || isOutOfCallersTime) return 'ignored';
    return guardResultOf(this.failure, policy, () => this.ruling(false));
  }

  private hasMetDeadline(): boolean {
    const { source } = this.failure;
    const timeLeft = (this.run.scope?.endsAt ?? Infinity) - performance.now();
    return source === 'deadline' || (source !== 'timeout' && timeLeft < EARLY_TIMER);
  }

  /** A call's own test takes the place of the classifiers'. */
  private get isRuledOut(): boolean {
    return !this.call.accepts && this.failure.ruledOut;
  }

  private byPolicy(withHandlers: boolean): MaybeAsync<Ruling> {
    const { failure } = this;
    if (withHandlers && this.handler) return this.handler;
    if (this.isRuledOut) return blame(failure, 'classifier');
    const passes = (this.filtered ??= this.passesFilters());
    return passes === true || andThen(passes, (passes) => passes || blame(failure, 'filter'));
  }

  private passesFilters(): MaybeAsync<boolean> {
    const { failure, rule } = this;
    const { policy, schedule } = this.call;
    const { rules, filters, comparators } = policy;
    if (rule) return rules?.[rule - 1]?.retries !== 0;
    if (rules && schedule.retries === undefined) return false;
    if (failure.kind === 'panic' && policy.panics) return true;

    const ordinary = isOrdinary(failure.kind);
    if (!filters.length && !comparators.length) return ordinary;
    return (
      filters.some((find) => find(failure)) || (ordinary && anyAgrees(comparators, failure.error))
    );
  }
}
