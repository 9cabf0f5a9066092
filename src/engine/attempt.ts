import { Failure } from '../errors/failure';
import { TimeoutError } from '../errors/timeout-error';
import { UnexpectedResultError } from '../errors/unexpected-result-error';
import { anyAgrees, isPending, type MaybeAsync } from '../maybe-async';
import { Alarm } from './alarm';
import { AttemptContext } from './attempt-context';
import { type Call, labelled } from './call';
import { closeUnread } from './close-unread';
import type { Execution } from './execution';
import { enter, foresee, type Permit } from './gate';
import { faultStop, type GiveUp, type Outcome } from './outcome';
import { Scope } from './scope';

/** What is done once an attempt has ended. */
export type Next<T, R> = (ended: Attempt<T>) => MaybeAsync<R>;

/** What a wait resolves with when a time limit, or whoever abandons the attempt, cuts it short. */
const CUT_SHORT = Symbol();

const NO_PERMITS: readonly Permit[] = [];

/**
 * One run of the function, with its own signal, timer and permits. Its methods go on by calling
 * `next`, since a promise for each stage would cost more than all the rest of a success.
 */
export class Attempt<T> {
  outcome: Outcome<T> | undefined = undefined;
  /** The run itself, once it has started. It may outlast the attempt. */
  work: Promise<T> | undefined = undefined;
  /** What the run resolved with, whether or not that was accepted. */
  value: T | undefined = undefined;
  /** What the run threw. */
  thrown: unknown = undefined;
  /** Only an attempt that can be cut short has one. */
  scope: Scope | undefined = undefined;
  permits = NO_PERMITS;
  /** Whether it ended without waiting for its run. */
  abandoned = false;
  /** Whether the deadline, and not the timeout, is what limits it. */
  private lastChance = false;
  private alarm: Alarm | undefined = undefined;
  private cutShort: ((signal: typeof CUT_SHORT) => void) | undefined = undefined;

  constructor(
    readonly execution: Execution<T>,
    readonly call: Call<T> = execution.call,
    readonly number = execution.attempts + 1,
    readonly hedged = false,
  ) {}

  run<R>(next: Next<T, R>): MaybeAsync<R> {
    const refusal = this.admit();
    return isPending(refusal)
      ? refusal.then((refusal) => this.start(refusal ?? this.execution.interruption(), next))
      : this.start(refusal, next);
  }

  /** Passes the gates, and gives nothing if the attempt may start. */
  admit(): MaybeAsync<GiveUp | undefined> {
    const { execution } = this;
    const interruption = execution.interruption();
    if (interruption || !execution.policy.gates.length) return interruption;
    return foresee(this, 0) ?? enter(this);
  }

  /** Starts the run, unless it was refused. */
  start<R>(refusal: GiveUp | undefined, next: Next<T, R>): MaybeAsync<R> {
    if (refusal) return next(this.end(refusal));
    const { execution } = this;
    const { timeout } = execution.policy;
    const timeLeft = execution.timeLeft();
    const limit = Math.min(timeout, timeLeft);
    execution.discardHeld();
    execution.attempts = this.number;
    if (limit < Infinity) {
      this.lastChance = timeLeft <= timeout;
      this.scope = new Scope(this.call.signal, performance.now() + limit);
      // Set before the run, so that its synchronous part counts too.
      this.alarm = new Alarm(limit, () => this.cutShort?.(CUT_SHORT));
    }

    for (const permit of this.permits) permit.onStart?.();
    this.work = this.send();
    return this.unlessCutShort(this.work).then(
      (value) =>
        value === CUT_SHORT || this.outcome ? next(this.expire()) : this.receive(value, next),
      (thrown) => next(this.outcome ? this : this.receiveThrown(thrown)),
    );
  }

  /** Takes what the run resolved with, which the call or a result comparator may yet reject. */
  receive<R>(value: T, next: Next<T, R>): MaybeAsync<R> {
    this.value = value;
    if (this.call.isFailure?.(value)) return next(this.fail(this.call.errorFor?.(value)));
    const { resultComparators } = this.execution.policy;
    if (!resultComparators.length) return next(this.end({ type: 'done', value }));

    const polled = Promise.resolve().then(() => anyAgrees(resultComparators, value));
    return this.unlessCutShort(polled).then(
      (pending) => {
        if (pending === CUT_SHORT || this.outcome) return next(this.expire());
        if (!pending) return next(this.end({ type: 'done', value }));
        const failure = new Failure(new UnexpectedResultError(value));
        return next(this.end(Object.assign(failure, { marked: true, polling: true })));
      },
      (fault) => {
        if (!this.outcome) this.end(faultStop(fault, new UnexpectedResultError(value))).handOver();
        return next(this);
      },
    );
  }

  receiveThrown(thrown: unknown): this {
    this.thrown = thrown;
    const refusal = this.call.refusalIn?.(thrown);
    return refusal ? this.end(refusal) : this.fail(thrown);
  }

  /** Ends an attempt whatever its run is doing, and discards what that gives, now or later. */
  abandon(outcome: Failure | GiveUp): this {
    this.abandoned = true;
    this.scope?.abort(outcome.error);
    this.cutShort?.(CUT_SHORT);
    void this.work
      ?.then(
        (value) => (this.value = value),
        (thrown) => void (this.thrown = thrown),
      )
      .then(() => this.discard());
    return this.outcome ? this : this.end(outcome);
  }

  /** Frees what the run gave. Every result that nobody takes ends here. */
  discard(): void {
    if (this.call.discard) this.call.discard(this);
    else closeUnread(this.value);
  }

  /** Passes what the run gave on to the caller, whose abort must still reach it. */
  handOver(): void {
    if (this.abandoned) return;
    if (this.call.handOver) this.call.handOver(this);
    else this.scope?.closeAfter(this.value);
  }

  end(outcome: Outcome<T>): this {
    this.outcome = outcome;
    this.alarm?.stop();
    this.scope?.close();
    if (outcome.type === 'failed') this.record(outcome);
    for (const permit of this.permits) permit.onEnd?.(outcome);
    if (outcome.type !== 'failed') this.reportDecided();
    return this;
  }

  reportDecided(): void {
    const { permits, outcome } = this;
    this.permits = NO_PERMITS;
    for (const permit of permits) permit.onDecided?.(outcome as Outcome<T>, this);
  }

  private send(): Promise<T> {
    const { execution, call, number, scope, hedged } = this;
    const context = new AttemptContext(number, execution.lastError, scope ?? call.signal, hedged);
    try {
      return Promise.resolve(call.send(context));
    } catch (thrown) {
      return Promise.reject(thrown);
    }
  }

  private unlessCutShort<V>(promise: Promise<V>): Promise<V | typeof CUT_SHORT> {
    if (!this.scope) return promise;
    return new Promise((resolve, reject) => {
      this.cutShort = resolve;
      promise.then(resolve, reject);
    });
  }

  /** The error is made here and not in the timer, so that its async stack shows the caller. */
  private expire(): this {
    if (this.outcome) return this;
    const { execution, lastChance } = this;
    const failure = new Failure(
      lastChance
        ? execution.deadlineError()
        : new TimeoutError(`Attempt timed out after ${execution.policy.timeout} ms`),
    );
    failure.pastDeadline = lastChance;
    return this.abandon(failure);
  }

  private fail(thrown: unknown): this {
    let outcome;
    try {
      outcome = new Failure(thrown, this.execution.policy.classifiers);
    } catch (fault) {
      this.discard();
      outcome = faultStop(fault, thrown);
    }
    return this.end(outcome);
  }

  private record(failure: Failure): void {
    const { execution, call } = this;
    execution.discardHeld();
    execution.held = this;
    execution.lastError = failure.error;
    call.onFailure?.(failure, this);
    execution.policy.channel?.publish(failure.error, labelled(call, { attempt: this.number }));
  }
}
