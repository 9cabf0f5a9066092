import { badInput, UsageError } from '../../check';
import { reasonOf } from '../../engine/abort-watch';
import type { Permit } from '../../engine/admission';
import { Alarm } from '../../engine/alarm';
import { type Refusal, refusal } from '../../engine/outcome';
import { ThrottledError } from '../../errors/throttled-error';
import type { MaybeAsync } from '../../maybe-async';
import type { Gate, GateRequest, Outlook } from '../gate';
import { Capacity } from './capacity';
import { amountOf, type Blockage } from './limit';
import type { Settings } from './settings';
import { type Waiter, WaitingLine } from './waiting-line';

/** A wait this short is no backlog. Without it, a pace would miss the calls that arrive between turns. */
const BRIEF_WAIT = 50;

const TOO_LATE = 'It cannot start in time';

/** A throttle's gate. It starts attempts as the limits allow, and keeps the rest in line or refuses them. */
export class Dispatcher implements Gate {
  readonly capacity: Capacity;
  readonly line = new WaitingLine((waiter) => this.dismiss(waiter));
  private alarm: Alarm | undefined = undefined;
  private alarmAt = Infinity;

  constructor(settings: Settings) {
    this.capacity = new Capacity(settings, () => this.line.size && this.dispatch());
  }

  enter(request: GateRequest): MaybeAsync<Permit | Refusal> {
    const { capacity, line } = this;
    const now = performance.now();
    for (const { unit } of capacity.rates) {
      if (amountOf(request.cost, unit) !== undefined) continue;
      badInput(
        `Throttle: cost.${unit}`,
        'a number, since a limit counts it',
        undefined,
        UsageError,
      );
    }
    const excess = this.refuseExcess(request);
    if (excess) return excess;
    const leads = line.wouldLead(request);
    const blockage = capacity.blockage(now);
    const mayPass = line.size ? leads && !blockage : true;
    if (mayPass && !capacity.waitFor(request, now)) {
      return this.admit(request, now);
    }

    const interrupted = refuseIfInterrupted(request);
    if (interrupted) return interrupted;
    const hopeless = blockage && this.refuseIfHopeless(request, blockage, now);
    if (hopeless) return hopeless;
    if (line.size >= capacity.settings.maxQueue)
      return this.refuse(request, 'The queue is full', now);
    const patience = Math.min(this.patienceOf(request, now), request.maxWait);
    if (patience <= (blockage?.pausedFor ?? 0)) return this.refuse(request, TOO_LATE, now);

    const answer = line.join(request, now, patience);
    if (leads) this.dispatch();
    return answer;
  }

  outlook(request: GateRequest): Outlook {
    const now = performance.now();
    const blockage = this.capacity.blockage(now);
    const closedFor = blockage?.pausedFor ?? 0;
    // What a concurrency will hold a call for cannot be known, but it shows in those who wait.
    const waited = now - (this.line.next()?.joinedAt ?? now);
    const backlog = Math.max(this.expectedWait(request, now) - BRIEF_WAIT, waited - BRIEF_WAIT, 0);
    const isRefusing = closedFor > this.capacity.settings.maxPause;
    const refuse = (): Refusal =>
      this.refuseIfHopeless(request, blockage as Blockage, now) as Refusal;
    return { closedFor, backlog, probing: false, refuse: isRefusing ? refuse : undefined };
  }

  /** Starts what may start, refuses what never can, and sets the timer for the rest. */
  dispatch(): void {
    const { capacity, line } = this;
    const now = performance.now();
    for (;;) {
      const blockage = capacity.blockage(now);
      const waiter = line.next(capacity.preference());
      if (!waiter) return this.rest();

      const { request, joinedAt } = waiter;
      const wait = capacity.waitFor(request, now);
      const refusal =
        this.refuseExcess(request) ??
        (wait && blockage && this.refuseIfHopeless(request, blockage, now));
      if (refusal) line.answer(waiter, refusal);
      else if (wait) return this.wakeAt(Math.min(now + wait, this.endOfPatience(blockage)), now);
      else if (this.patienceOf(request, now) <= now - joinedAt)
        line.answer(waiter, this.refuse(request, TOO_LATE, now));
      else line.answer(waiter, this.admit(request, now));
    }
  }

  private admit(request: GateRequest, now: number): Permit {
    return this.capacity.take(request, now, request.isRetry && this.line.firstAttempts > 0);
  }

  private wakeAt(time: number, now: number): void {
    if (time >= this.alarmAt) return;
    this.alarm?.stop();
    this.alarmAt = time;
    this.alarm = new Alarm(Math.ceil(time - now), () => {
      this.alarmAt = Infinity;
      this.dispatch();
    });
  }

  private rest(): void {
    this.alarm?.stop();
    this.alarmAt = Infinity;
  }

  private dismiss(waiter: Waiter): void {
    const { request } = waiter;
    const wasNext = waiter === this.line.next();
    this.line.answer(
      waiter,
      refuseIfInterrupted(request) ?? this.refuse(request, TOO_LATE, performance.now()),
    );
    if (!this.line.size) this.rest();
    // The next may cost less. A timer lets all who share a signal leave first.
    else if (wasNext) this.wakeAt(0, 0);
  }

  /** How long the attempt can wait, and still be likely to finish by its deadline. */
  private patienceOf({ timeLeft, timeout }: GateRequest, now: number): number {
    if (timeLeft === Infinity) return Infinity;
    return timeLeft - Math.min(this.capacity.figures(now).timeNeeded, timeout);
  }

  /** When a service that accepts nothing has been waited for long enough. */
  private endOfPatience(blockage: Blockage | undefined): number {
    return (blockage?.stalledSince ?? Infinity) + 2 * this.capacity.settings.maxPause;
  }

  /** How long the rates would hold a new call. */
  private expectedWait(request: GateRequest, now: number): number {
    const { capacity, line } = this;
    const wait = capacity.waitFor(request, now);
    return (wait < Infinity ? wait : 0) + (line.size && line.size / capacity.figures(now).rate);
  }

  /** A call that waits may meet limits that were set after it came. */
  private refuseExcess(request: GateRequest): Refusal | undefined {
    for (const { rate, unit } of this.capacity.rates) {
      const amount = amountOf(request.cost, unit);
      if (amount !== undefined && amount <= rate) continue;
      return refusalOf(
        `It costs ${amount ?? 'unknown'} ${unit}, and the whole limit is ${rate}`,
        0,
        request.lastError,
      );
    }
    return undefined;
  }

  private refuseIfHopeless(
    request: GateRequest,
    blockage: Blockage,
    now: number,
  ): Refusal | undefined {
    const cause = request.lastError ?? blockage.lastError;
    if (blockage.pausedFor > this.capacity.settings.maxPause) {
      return refusalOf('The service has asked for a long pause', blockage.pausedFor, cause);
    }
    if (now < this.endOfPatience(blockage)) return undefined;
    return refusalOf(
      'The service has long accepted nothing',
      this.expectedWait(request, now),
      cause,
    );
  }

  private refuse(request: GateRequest, why: string, now: number): Refusal {
    return refusalOf(why, this.expectedWait(request, now), request.lastError);
  }
}

function refuseIfInterrupted({
  signal,
  shutdown,
  isRetry,
  lastError,
}: GateRequest): Refusal | undefined {
  if (signal?.aborted) return refusal('aborted', reasonOf(signal), 0);
  return shutdown?.aborted
    ? refusal('shutdown', isRetry ? lastError : reasonOf(shutdown), 0)
    : undefined;
}

function refusalOf(why: string, wait: number, cause: unknown): Refusal {
  const retryAfter = Math.ceil(wait);
  const message = `The throttle refused the call. ${why}`;
  const options = cause === undefined ? undefined : { cause };
  return refusal(
    'throttled',
    new ThrottledError(message, retryAfter || undefined, options),
    retryAfter,
  );
}
