import {
  checkBoolean,
  checkCap,
  checkCount,
  checkOptions,
  checkPositive,
  badInput,
} from '../../check';
import { Alarm } from '../../engine/alarm';
import type { AnyAttempt, Applicant, Gate, Permit } from '../../engine/gate';
import { type GiveUp, type Refusal, refusal, stop } from '../../engine/outcome';
import { ThrottledError } from '../../errors/throttled-error';
import type { MaybeAsync } from '../../maybe-async';
import { THROTTLE_RANK } from '../guard';
import { Capacity } from './capacity';
import { type Waiter, WaitingLine } from './waiting-line';

/** The options of a `Throttle`. With none, it finds out what the service will take. */
export interface ThrottleOptions {
  /** At most this many attempts at once. A place is held until the function has really settled. */
  readonly concurrency?: number | undefined;
  /** At most this many attempts start in any `per`. */
  readonly rate?: number | undefined;
  /** The period of `rate`, in milliseconds. Default 1000. */
  readonly per?: number | undefined;
  /** Stays under what the service shows that it can take, within those caps. Default `true`. */
  readonly learn?: boolean | undefined;
  /** A call that finds this many waiting is refused; 0 makes a bulkhead. Default 1,000,000. */
  readonly maxQueue?: number | undefined;
  /** While the service has asked for a longer pause than this, calls are refused. Default 60,000. */
  readonly maxPause?: number | undefined;
}

/** A throttle at one moment. A limit that it has neither been given nor learned is `Infinity`. */
export interface ThrottleSnapshot {
  readonly running: number;
  readonly queued: number;
  /** How many attempts may run at once. */
  readonly concurrency: number;
  /** How many attempts may start in each `per`, which by default is a second. */
  readonly rate: number;
  /** Milliseconds left of the pause that the service asked for. */
  readonly pausedFor: number;
}

const OPTION_KEYS = ['concurrency', 'rate', 'per', 'learn', 'maxQueue', 'maxPause'];

/** A wait this short is no backlog. Without it, a pace would miss the calls that arrive between turns. */
const BRIEF_WAIT = 50;

/**
 * One queue in front of one service, which gets calls through its rate limit or its overload. Share
 * one among all executors that call the service. It knows a rate limit by a classifier, such as
 * `httpErrors`, which the HTTP interfaces have built in.
 *
 * @example new Executor().withRetries(3).withClassifier(httpErrors).withThrottle(new Throttle())
 */
export class Throttle {
  readonly #capacity: Capacity;
  readonly #line = new WaitingLine((waiter) => this.#dismiss(waiter));
  readonly #per: number;
  readonly #maxQueue: number;
  readonly #maxPause: number;
  #alarm: Alarm | undefined = undefined;
  #alarmAt = Infinity;

  constructor(options: ThrottleOptions = {}) {
    checkOptions('Throttle: options', options, OPTION_KEYS);
    const { concurrency = Infinity, rate = Infinity, per = 1000, learn = true } = options;
    const { maxQueue = 1_000_000, maxPause = 60_000 } = options;
    const caps = {
      concurrency: checkCount('Throttle: concurrency', concurrency, 1),
      rate: checkCount('Throttle: rate', rate, 1),
      per: checkPositive('Throttle: per', per),
      learn: checkBoolean('Throttle: learn', learn),
    };
    if (options.per !== undefined && options.rate === undefined)
      badInput('Throttle: per', 'a rate beside it', per);
    this.#capacity = new Capacity(caps, () => this.#line.size && this.#dispatch());
    this.#per = per;
    this.#maxQueue = checkCount('Throttle: maxQueue', maxQueue);
    this.#maxPause = checkCap('Throttle: maxPause', maxPause);
  }

  /** What it is doing, and what it has learned. */
  snapshot(): ThrottleSnapshot {
    const { running, concurrency, rate } = this.#capacity;
    const pausedFor = Math.ceil(this.#pausedFor());
    return { running, queued: this.#line.size, concurrency, rate: rate * this.#per, pausedFor };
  }

  /** @internal */
  partAs(role: string): Gate | undefined {
    return role === 'Throttle' ? this.#gate : undefined;
  }

  /** @internal */
  isHoldingBack(): boolean {
    const { running, rateCap } = this.#capacity;
    const now = performance.now();
    return !!(running || this.#line.size || this.#capacity.rateWait(now) || rateCap?.isInUse(now));
  }

  readonly #gate: Gate = {
    rank: THROTTLE_RANK,
    foresee: (applicant) =>
      this.#pausedFor() > this.#maxPause ? this.#refuseForPause(applicant) : undefined,
    enter: (attempt) => this.#enter(attempt),
    closedFor: () => this.#pausedFor(),
    backlogFor: () => Math.max(this.#expectedWait(performance.now()) - BRIEF_WAIT, 0),
  };

  #enter(attempt: AnyAttempt): MaybeAsync<Permit | GiveUp> {
    const now = performance.now();
    const capacity = this.#capacity;
    const line = this.#line;
    const { call, hedged } = attempt;
    const mayQueue = line.size < this.#maxQueue;
    if (!line.size && !(this.#maxQueue ? capacity.waitAt(now) : capacity.isFull(now))) {
      return capacity.take(attempt, now);
    }

    const patience = this.#patienceOf(attempt);
    const expected = this.#expectedWait(now);
    const tooLong = patience <= capacity.pausedFor(now) || expected > (call.patience ?? Infinity);
    if (hedged || !mayQueue || tooLong || call.recall?.aborted) {
      if (!line.size) capacity.learned?.relax();
      return this.#refuse(
        attempt,
        mayQueue ? 'It cannot start in time' : 'The queue is full',
        expected,
      );
    }
    const answer = line.join(attempt, Math.min(patience, this.#retryWindowOf(attempt)));
    if (line.size === 1 || attempt.execution.attempts) this.#dispatch();
    return answer;
  }

  /** Starts what may start, refuses what never can, and sets the timer for the rest. */
  #dispatch(): void {
    const now = performance.now();
    const capacity = this.#capacity;
    const pausedTooLong = capacity.pausedFor(now) > this.#maxPause;
    for (let waiter; (waiter = this.#line.next(!!capacity.pace?.probing));) {
      const { attempt } = waiter;
      const wait = pausedTooLong ? 0 : this.#waitOf(attempt, now);
      if (wait) return this.#wakeAt(now + wait, now);
      if (pausedTooLong) waiter.answer(this.#refuseForPause(attempt));
      else if (this.#patienceOf(attempt) <= 0) waiter.answer(this.#refuseAsLate(attempt));
      else waiter.answer(capacity.take(attempt, now));
    }
    this.#rest();
  }

  /** How long the head of the line has yet to wait. */
  #waitOf({ execution }: AnyAttempt, now: number): number {
    const wait = this.#capacity.waitAt(now);
    return wait || execution.attempts ? wait : (this.#capacity.pace?.reservedFor(now) ?? 0);
  }

  #wakeAt(time: number, now: number): void {
    if (time >= this.#alarmAt) return;
    this.#alarm?.stop();
    this.#alarmAt = time;
    this.#alarm = new Alarm(Math.ceil(time - now), () => {
      this.#alarmAt = Infinity;
      this.#dispatch();
    });
  }

  #rest(): void {
    this.#alarm?.stop();
    this.#alarmAt = Infinity;
    this.#capacity.learned?.relax();
  }

  #dismiss(waiter: Waiter): void {
    const { attempt } = waiter;
    const { execution } = attempt;
    const overdue = this.#retryWindowOf(attempt) <= 1 && stop('out-of-time', execution.lastError);
    waiter.answer(execution.abortStop() ?? (overdue || this.#refuseAsLate(attempt)));
    if (!this.#line.size) this.#rest();
  }

  /** How long the attempt can wait, and still be likely to finish by its deadline. */
  #patienceOf({ execution, call }: AnyAttempt): number {
    const needed = Math.min(this.#capacity.learned?.timeNeeded ?? 0, execution.policy.timeout);
    return Math.min(execution.timeLeft() - needed, call.patience ?? Infinity);
  }

  /** How long until `withMaxDuration` would forbid the attempt. */
  #retryWindowOf({ execution }: AnyAttempt): number {
    const { maxDuration } = execution.policy;
    return execution.attempts && maxDuration < Infinity
      ? maxDuration - execution.elapsed() + 1
      : Infinity;
  }

  #pausedFor(): number {
    return this.#capacity.pace?.pausedUntil ? this.#capacity.pausedFor(performance.now()) : 0;
  }

  /** How long the rates would hold a new call. What a concurrency would cannot be known. */
  #expectedWait(now: number): number {
    return this.#capacity.rateWait(now) + this.#line.size / this.#capacity.rate;
  }

  #refuseForPause(applicant: Applicant): Refusal {
    return this.#refuse(applicant, 'The service has asked for a long pause', this.#pausedFor());
  }

  #refuseAsLate(attempt: AnyAttempt): Refusal {
    return this.#refuse(attempt, 'It cannot start in time', this.#expectedWait(performance.now()));
  }

  #refuse({ execution: { lastError: cause } }: Applicant, why: string, wait: number): Refusal {
    const retryAfter = Math.ceil(wait);
    const options = cause === undefined ? undefined : { cause };
    const error = new ThrottledError(
      `The throttle refused the call. ${why}`,
      retryAfter || undefined,
      options,
    );
    return refusal('throttled', error, retryAfter);
  }
}
