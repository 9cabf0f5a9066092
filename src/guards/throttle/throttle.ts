import {
  badInput,
  checkBoolean,
  checkCap,
  checkCount,
  checkOptions,
  checkPositive,
} from '../../check';
import type { Permit } from '../../engine/admission';
import { Alarm } from '../../engine/alarm';
import { type Refusal, refusal } from '../../engine/outcome';
import { ThrottledError } from '../../errors/throttled-error';
import type { MaybeAsync } from '../../maybe-async';
import type { Gate, GateRequest, GuardName, Mechanism } from '../gate';
import { Guard } from '../guard';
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
export class Throttle extends Guard {
  readonly #capacity: Capacity;
  readonly #line = new WaitingLine((waiter) => this.#dismiss(waiter));
  readonly #per: number;
  readonly #maxQueue: number;
  readonly #maxPause: number;
  #alarm: Alarm | undefined = undefined;
  #alarmAt = Infinity;

  constructor(options: ThrottleOptions = {}) {
    super();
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
  mechanismAs(name: GuardName): Mechanism | undefined {
    return name === 'Throttle' ? this.#gate : undefined;
  }

  /** @internal */
  isHoldingBack(): boolean {
    const { running, rateCap } = this.#capacity;
    const now = performance.now();
    return !!(running || this.#line.size || this.#capacity.rateWait(now) || rateCap?.isInUse(now));
  }

  readonly #gate: Gate = {
    enter: (request) => this.#enter(request),
    outlook: (request) => {
      const closedFor = this.#pausedFor();
      const backlog = Math.max(this.#expectedWait(performance.now()) - BRIEF_WAIT, 0);
      const refuse = closedFor > this.#maxPause ? () => this.#refuseForPause(request) : undefined;
      return { closedFor, backlog, probing: false, refuse };
    },
  };

  #enter(request: GateRequest): MaybeAsync<Permit | Refusal> {
    const now = performance.now();
    const capacity = this.#capacity;
    const line = this.#line;
    const mayQueue = line.size < this.#maxQueue;
    if (!line.size && !(this.#maxQueue ? capacity.waitAt(now) : capacity.isFull(now))) {
      return capacity.take(request, now);
    }
    if (capacity.pausedFor(now) > this.#maxPause) return this.#refuseForPause(request);

    const patience = this.#patienceOf(request);
    const tooLong = patience <= capacity.pausedFor(now) || request.maxWait <= 0;
    if (!mayQueue || tooLong || request.signal?.aborted || request.shutdown?.aborted) {
      if (!line.size) capacity.learned?.relax();
      const why = mayQueue ? 'It cannot start in time' : 'The queue is full';
      return this.#refuse(request, why, this.#expectedWait(now));
    }
    const answer = line.join(request, now, Math.min(patience, request.maxWait));
    if (line.size === 1 || request.isRetry) this.#dispatch();
    return answer;
  }

  /** Starts what may start, refuses what never can, and sets the timer for the rest. */
  #dispatch(): void {
    const now = performance.now();
    const capacity = this.#capacity;
    const pausedTooLong = capacity.pausedFor(now) > this.#maxPause;
    for (let waiter; (waiter = this.#line.next(!!capacity.pace?.probing));) {
      const { request: attempt } = waiter;
      const wait = pausedTooLong ? 0 : this.#waitOf(attempt, now);
      if (wait) return this.#wakeAt(now + wait, now);
      if (pausedTooLong) waiter.answer(this.#refuseForPause(attempt));
      else if (this.#patienceOf(attempt) <= now - waiter.joinedAt)
        waiter.answer(this.#refuseAsLate(attempt));
      else waiter.answer(capacity.take(attempt, now));
    }
    this.#rest();
  }

  /** How long the head of the line has yet to wait. */
  #waitOf({ isRetry }: GateRequest, now: number): number {
    const wait = this.#capacity.waitAt(now);
    return wait || isRetry ? wait : (this.#capacity.pace?.reservedFor(now) ?? 0);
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
    const { request } = waiter;
    // The engine has its own word for an abort, and an error for each of many calls is costly.
    waiter.answer(
      request.signal?.aborted ? refusal('throttled', undefined, 0) : this.#refuseAsLate(request),
    );
    if (!this.#line.size) this.#rest();
  }

  /** How long the attempt can wait, and still be likely to finish by its deadline. */
  #patienceOf({ timeLeft, timeout }: GateRequest): number {
    return timeLeft - Math.min(this.#capacity.learned?.timeNeeded ?? 0, timeout);
  }

  #pausedFor(): number {
    return this.#capacity.pace?.pausedUntil ? this.#capacity.pausedFor(performance.now()) : 0;
  }

  /** How long the rates would hold a new call. What a concurrency would cannot be known. */
  #expectedWait(now: number): number {
    return this.#capacity.rateWait(now) + this.#line.size / this.#capacity.rate;
  }

  #refuseForPause(applicant: GateRequest): Refusal {
    return this.#refuse(applicant, 'The service has asked for a long pause', this.#pausedFor());
  }

  #refuseAsLate(attempt: GateRequest): Refusal {
    return this.#refuse(attempt, 'It cannot start in time', this.#expectedWait(performance.now()));
  }

  #refuse({ lastError: cause }: GateRequest, why: string, wait: number): Refusal {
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
