import { Failure } from '../errors/failure';
import { TimeoutError } from '../errors/timeout-error';
import { isTimed, type Policy } from '../policy';
import { unwatchAbort, watchAbort } from './abort-watch';
import { Scope } from './scope';
import { faultStop, Stop } from './stop';

/** `setTimeout` fires at once when asked for more. */
const LONGEST_TIMER = 2 ** 31 - 1;

// A timer rejects with one of these, and the error is made where that is caught: one made inside
// the timer would not have the caller in its async stack.
const TIMEOUT_PASSED = {};
const DEADLINE_PASSED = {};

/**
 * The clock, the time limits and the abort of one execution. An execution is a run of phases (an
 * attempt, a callback, a wait), and each phase has at most one timer and one signal of its own.
 */
export class Timekeeper {
  protected lastError: unknown = undefined;
  protected startedAt: number | undefined = undefined;
  protected scope: Scope | undefined = undefined;
  private timer: ReturnType<typeof setTimeout> | undefined = undefined;
  private wakeOnAbort: (() => void) | undefined = undefined;

  constructor(
    protected readonly policy: Policy,
    readonly signal: AbortSignal | undefined,
  ) {
    // Reading the clock costs as much as all the rest of a successful call.
    if (isTimed(policy)) this.startedAt = performance.now();
  }

  elapsed(): number {
    return this.startedAt === undefined ? 0 : Math.round(performance.now() - this.startedAt);
  }

  openScope(): Scope {
    return (this.scope = new Scope(this.signal));
  }

  protected endPhase(): void {
    this.stopTimer();
    this.scope?.close();
    this.scope = undefined;
  }

  /** Resolves after the delay, or on abort. */
  protected sleep(delay: number): Promise<undefined> {
    this.endPhase();
    return new Promise((resolve) => {
      this.startTimer(delay, resolve as () => void, true, this.policy.unref);
    });
  }

  /** An attempt is awaited through an abort, since it may yet succeed. */
  protected limitAttempt<V>(attempt: PromiseLike<V>): Promise<V> {
    return this.limit(attempt, this.policy.timeout ?? Infinity, false);
  }

  /** A callback's answer is worthless after an abort, so it is not awaited. */
  protected limitCallback<V>(answer: PromiseLike<V>): Promise<V> {
    return this.limit(answer, Infinity, true);
  }

  private limit<V>(work: PromiseLike<V>, timeout: number, abortable: boolean): Promise<V> {
    const { deadline } = this.policy;
    const left = deadline === undefined ? Infinity : deadline - this.elapsed();
    const passed = left <= timeout ? DEADLINE_PASSED : TIMEOUT_PASSED;
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      this.startTimer(Math.min(timeout, Math.max(left, 0)), () => reject(passed), abortable, false);
    });
  }

  private startTimer(ms: number, wake: () => void, abortable: boolean, unref: boolean): void {
    if (ms <= LONGEST_TIMER) this.timer = setTimeout(wake, ms);
    else if (ms < Infinity) this.timer = this.firstLeg(ms, wake, unref);
    // A browser's timer is a number, and keeps nothing alive.
    if (unref) (this.timer as { unref?: () => void }).unref?.();
    if (abortable) watchAbort(this.signal, (this.wakeOnAbort = wake));
  }

  private firstLeg(ms: number, wake: () => void, unref: boolean): ReturnType<typeof setTimeout> {
    return setTimeout(() => this.startTimer(ms - LONGEST_TIMER, wake, false, unref), LONGEST_TIMER);
  }

  private stopTimer(): void {
    if (this.timer !== undefined) clearTimeout(this.timer);
    if (this.wakeOnAbort) unwatchAbort(this.signal, this.wakeOnAbort);
    this.timer = this.wakeOnAbort = undefined;
  }

  /** If `thrown` says that a time limit has passed, aborts the phase and returns the failure. */
  protected expiry(thrown: unknown): Failure | undefined {
    if (thrown !== TIMEOUT_PASSED && thrown !== DEADLINE_PASSED) return undefined;
    const final = thrown === DEADLINE_PASSED;
    const failure = new Failure(
      final
        ? new TimeoutError(`Deadline of ${this.policy.deadline} ms passed`, {
            cause: this.lastError,
          })
        : new TimeoutError(`Attempt timed out after ${this.policy.timeout} ms`),
    );
    if (final) failure.veto = 'out-of-time';
    this.scope?.abort(this.signal?.aborted ? this.signal.reason : failure.error);
    return failure;
  }

  /** A wait that fitted can still end late, on a busy machine or in a queue. */
  protected lateStop(): Stop | undefined {
    const { maxDuration = Infinity, deadline = Infinity } = this.policy;
    const elapsed = this.elapsed();
    if (elapsed >= deadline) return this.stopFor(DEADLINE_PASSED);
    return elapsed > maxDuration ? new Stop('out-of-time', this.lastError) : undefined;
  }

  protected abortStop(): Stop {
    return new Stop('aborted', this.signal?.reason);
  }

  /** Explains something thrown between attempts. */
  protected stopFor(interruption: unknown): Stop {
    if (interruption instanceof Stop) return interruption;
    if (this.signal?.aborted) return this.abortStop();
    const expiry = this.expiry(interruption);
    return expiry ? new Stop('out-of-time', expiry.error) : faultStop(interruption, this.lastError);
  }
}
