import {
  type Gate,
  type GateRequest,
  type Outlook,
  type Permit,
  type Rejection,
  timeUntil,
} from '../../engine/doors/gates';
import { Alarm } from '../../signals/alarm';
import type { MaybeAsync } from '../../maybe-async';
import { type HeldBy, notify } from '../../observe/events';
import { ifInterrupted } from '../interruption';
import { BRIEF_WAIT } from '../outlook';
import { readClock, stepOfWait } from '../../signals/clock';
import { Capacity } from './capacity';
import type { Blockage } from './limit';
import { Nesting } from './nesting';
import { checkCostIsGiven, ifTooCostly, throttled } from './objections';
import type { Settings } from './settings';
import { type Waiter, WaitingLine } from './waiting-line';

/** Even in a long outage a call waits this long, or a loop would lose all its calls in a moment. */
const WAIT_IN_STALL = 5000;

/** An alarm that is this late may have been lost, with the request that set it. */
const LOST_AFTER = 100;

/** A throttle's gate. It starts attempts as the limits allow, and keeps the rest in line or refuses them. */
export class Dispatcher implements Gate {
  readonly capacity: Capacity;
  readonly line = new WaitingLine((waiter) => this.dismiss(waiter));
  /** Each hears how long every attempt that starts has waited. */
  readonly waitListeners = new Set<(waited: number) => void>();
  private readonly nesting = new Nesting();
  private alarm: Alarm | undefined = undefined;
  private alarmAt = Infinity;
  private lastReading = 0;

  constructor(settings: Settings) {
    this.capacity = new Capacity(settings, this.line, () => {
      this.nesting.onEnd();
      if (this.line.size) this.dispatch();
    });
  }

  acquire(request: GateRequest): MaybeAsync<Permit | Rejection> {
    const { capacity, line } = this;
    checkCostIsGiven(request, capacity.rates);
    const tooCostly = ifTooCostly(request, capacity.rates);
    if (tooCostly) return tooCostly;
    const now = this.readTime();
    const leads = line.wouldLead(request);
    // One that would go ahead of others must not take the place of a probe, or a turn that is not charged.
    const mayPass =
      !line.size ||
      (leads && request.tenant === line.next()?.request.tenant && !capacity.preference(now));
    if (mayPass && !capacity.waitFor(request, now)) return this.admit(request, now, now);

    const patience = Math.min(this.patienceOf(request, now), timeUntil(request.startBy));
    const objection = this.objectToQueueing(request, patience, now);
    // Waiting for a store's answer is not waiting for room, so even a call that may not queue does that.
    if (objection && (request.signal?.aborted || !capacity.needsAnswer(request, now))) {
      return objection;
    }
    const answer = objection
      ? line.joinUntilAnswer(request, now, objection)
      : line.join(request, now, patience);
    const heldBy = request.onHold && !objection && this.heldBy(now);
    if (heldBy) request.onHold?.(heldBy, this.expectedWait(request, now, 1));
    if (leads) this.dispatch();
    else if (patience < Infinity && capacity.needsAnswer(request, now)) {
      capacity.shared?.ask(patience);
    }
    return answer;
  }

  outlook(request: GateRequest): Outlook {
    const now = readClock();
    const blockage = this.capacity.blockage(now);
    const pausedFor = blockage?.pausedFor ?? 0;
    const wait = this.capacity.waitFor(request, now);
    // While it is paused, for whatever reason, only a probe starts.
    const closedFor = this.capacity.isPaused || blockage ? Math.max(wait, pausedFor) : 0;
    // What a concurrency will hold a call for cannot be known, but it shows in those who wait.
    const waited = now - (this.line.next()?.joinedAt ?? now);
    const expected = this.capacity.isPaused ? Infinity : this.expectedWait(request, now);
    const backlog = Math.max(Math.max(expected, waited) - BRIEF_WAIT, 0);
    const isRejecting = pausedFor > this.capacity.settings.maxPause;
    const reject = (): Rejection => this.ifHopeless(request, blockage, now, now) as Rejection;
    const wouldQueue = this.line.size > 0 || wait > 0;
    return {
      closedFor,
      backlog,
      wouldQueue,
      probing: false,
      reject: isRejecting ? reject : undefined,
    };
  }

  /** What the next call is waiting for. */
  heldBy(now: number): HeldBy | undefined {
    const { capacity } = this;
    const next = this.next(now)?.request;
    return next ? capacity.heldBy(next, now) : capacity.isPaused ? 'paused' : undefined;
  }

  /** Starts what may start, refuses what never can, and sets the timer for the rest. */
  dispatch(): void {
    const { capacity, line } = this;
    const now = this.readTime();
    for (let waiter; (waiter = this.next(now));) {
      const { request, joinedAt } = waiter;
      const isLate = this.patienceOf(request, now) <= 0;
      // A ramp is only a precaution, which is not worth a call.
      const isRushed = isLate && capacity.isOnlyRamping(request, now);
      const wait = isRushed ? 0 : capacity.waitFor(request, now);
      const blockage = wait ? capacity.blockage(now) : undefined;
      const objection =
        ifTooCostly(request, capacity.rates) ?? this.ifHopeless(request, blockage, joinedAt, now);
      if (!objection && wait) {
        return this.hold(request, Math.min(now + wait, this.givesUpAt(blockage, joinedAt)), now);
      }
      const rejection = objection ?? (isLate && !isRushed ? this.tooLate(request, now) : undefined);
      if (rejection) line.answer(waiter, rejection);
      else line.answer(waiter, this.admit(request, joinedAt, now), capacity.shareOf(request.cost));
      if (capacity.isAllLearned) this.nesting.onStart(now, capacity.awaited, line.size);
    }
    this.rest();
  }

  /** If the clock has gone back, as it does when a test installs new fake timers, it starts afresh. */
  private readTime(): number {
    const now = readClock();
    if (now < this.lastReading) {
      this.alarmAt = Infinity;
      this.capacity.rateCaps.clear();
      this.capacity.relearn();
    }
    return (this.lastReading = now);
  }

  private next(now: number): Waiter | undefined {
    const { capacity, line, nesting } = this;
    const preference = capacity.preference(now);
    return line.next(preference ?? (nesting.promotesNewest(line) ? 'newest' : undefined));
  }

  protected admit(request: GateRequest, joinedAt: number, now: number): Permit {
    if (this.waitListeners.size) notify(this.waitListeners, (listener) => listener(now - joinedAt));
    return this.capacity.take(request, now, request.isRetry && this.line.firstAttempts > 0);
  }

  /** The next attempt must wait, at the latest `until` then. */
  private hold(next: GateRequest, until: number, now: number): void {
    const { capacity, line } = this;
    if (capacity.needsAnswer(next, now)) capacity.shared?.ask(timeUntil(next.endBy));
    else if (line.dismissUnwilling()) return this.dispatch();
    this.wakeAt(until, now);
  }

  private wakeAt(time: number, now: number): void {
    if (time >= this.alarmAt && now < this.alarmAt + LOST_AFTER) return;
    this.alarm?.stop();
    this.alarmAt = time;
    this.alarm = new Alarm(Math.min(time - now, stepOfWait(time - now)), () => {
      this.alarmAt = Infinity;
      this.dispatch();
    });
  }

  private rest(): void {
    this.alarm?.stop();
    this.alarmAt = Infinity;
    this.nesting.onEmptyLine();
    this.capacity.shared?.onLeave();
  }

  private dismiss(waiter: Waiter): void {
    const { request } = waiter;
    const wasNext = waiter === this.line.next();
    this.line.answer(waiter, ifInterrupted(request) ?? this.tooLate(request, readClock()));
    if (!this.line.size) this.rest();
    // The next may cost less. A timer lets all who share a signal leave first.
    else if (wasNext) this.wakeAt(0, 0);
  }

  private objectToQueueing(
    request: GateRequest,
    patience: number,
    now: number,
  ): Rejection | undefined {
    const blockage = this.capacity.blockage(now);
    const objection = ifInterrupted(request) ?? this.ifHopeless(request, blockage, now, now);
    if (objection) return objection;
    if (this.line.size >= this.capacity.settings.maxQueue) {
      return throttled('The queue is full', this.expectedWait(request, now), request.lastError);
    }
    return patience > (blockage?.pausedFor ?? 0) ? undefined : this.tooLate(request, now);
  }

  private ifHopeless(
    request: GateRequest,
    blockage: Blockage | undefined,
    joinedAt: number,
    now: number,
  ): Rejection | undefined {
    if (!blockage) return undefined;
    const cause = request.lastError ?? blockage.lastError;
    if (blockage.pausedFor > this.capacity.settings.maxPause) {
      return throttled(
        'The service has asked for a long pause',
        blockage.pausedFor,
        cause,
        'as-stated',
      );
    }
    if (now < this.givesUpAt(blockage, joinedAt)) return undefined;
    return throttled(
      'The service has long accepted nothing',
      this.expectedWait(request, now),
      cause,
    );
  }

  private tooLate(request: GateRequest, now: number): Rejection {
    const wait = this.expectedWait(request, now);
    return throttled('It cannot start in time', wait, request.lastError, 'for-good');
  }

  /** How long the attempt can wait, and still be likely to finish by its deadline. */
  private patienceOf({ endBy, timeout }: GateRequest, now: number): number {
    if (endBy === Infinity) return Infinity;
    return timeUntil(endBy) - Math.min(this.capacity.figures(now).timeNeeded, timeout);
  }

  /** When a service that accepts nothing has been waited for long enough. */
  private givesUpAt(blockage: Blockage | undefined, joinedAt: number): number {
    const { maxPause } = this.capacity.settings;
    const least = joinedAt + Math.min(WAIT_IN_STALL, maxPause);
    return Math.max((blockage?.stalledSince ?? Infinity) + 2 * maxPause, least);
  }

  /** How long the rates would hold a call, behind all in the line but its `own` entry. */
  private expectedWait(request: GateRequest, now: number, own = 0): number {
    const { capacity, line } = this;
    if (capacity.isPaused && own) return Infinity;
    const [wait, ahead] = [capacity.waitFor(request, now), line.size - own];
    return (wait < Infinity ? wait : 0) + (ahead && ahead / capacity.figures(now).rate);
  }
}
