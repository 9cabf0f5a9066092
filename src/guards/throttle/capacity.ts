import type { Permit } from '../../engine/admission';
import type { Outcome } from '../../engine/outcome';
import type { GateRequest } from '../gate';
import { ConcurrencyLimit } from './concurrency-limit';
import { type Epoch, Pace } from './pace';
import { RateCap } from './rate-cap';

/** A throttle's options that bound what may start, checked. */
export interface Caps {
  readonly concurrency: number;
  readonly rate: number;
  readonly per: number;
  readonly learn: boolean;
}

/** Where a first burst starts from, as TCP's initial window does. */
const FIRST_BURST = 10;

/** Whoever gives a cap knows that a burst of that size is welcome. */
function firstBurst({ concurrency, rate }: Caps): number {
  if (concurrency < Infinity) return concurrency;
  return rate < Infinity ? Math.max(rate, FIRST_BURST) : FIRST_BURST;
}

/** One attempt's place among those that are running. */
class Slot implements Permit {
  readonly type = 'permit';
  started = false;
  private refused = false;

  constructor(
    private readonly capacity: Capacity,
    readonly request: GateRequest,
    readonly takenAt: number,
    readonly running: number,
    readonly epoch: Epoch | undefined,
  ) {}

  excuses(): boolean {
    return this.refused;
  }

  onStart(): void {
    this.started = true;
    this.capacity.rateCap?.keep(performance.now());
  }

  onEnd(outcome: Outcome<unknown>, abandoned?: Promise<unknown>): void {
    this.refused = outcome.type === 'failed' && outcome.kind === 'throttled';
    this.capacity.release(this, outcome, abandoned);
  }
}

/** What may start when: the fixed caps, and within them what has been learned of the service. */
export class Capacity {
  /** Runs that have not settled, whether or not anybody still waits for them. */
  running = 0;
  /** Attempts that have not ended. One that has timed out must not block the learned limit. */
  private awaited = 0;
  readonly rateCap: RateCap | undefined;
  readonly pace: Pace | undefined;
  readonly learned: ConcurrencyLimit | undefined;
  /** How long a client's own timeout took to fire, which stands in where the executor has none. */
  private clientTimeout = Infinity;

  constructor(
    private readonly caps: Caps,
    private readonly onRoom: () => void,
  ) {
    const { rate, per, learn } = caps;
    this.rateCap = rate < Infinity ? new RateCap(rate, per) : undefined;
    this.pace = learn ? new Pace() : undefined;
    this.learned = learn ? new ConcurrencyLimit(firstBurst(caps)) : undefined;
  }

  get concurrency(): number {
    return Math.min(this.caps.concurrency, Math.floor(this.learned?.limit ?? Infinity));
  }

  /** Attempts a millisecond. */
  get rate(): number {
    return Math.min(this.caps.rate / this.caps.per, this.pace?.rate ?? Infinity);
  }

  pausedFor(now: number): number {
    return Math.max((this.pace?.pausedUntil ?? 0) - now, 0);
  }

  /** How long until the rates allow a start. */
  rateWait(now: number): number {
    return Math.max(this.rateCap?.waitAt(now) ?? 0, this.pace?.waitAt(now) ?? 0);
  }

  /** How long until an attempt may start, unless one ends first. `Infinity` means that one must. */
  waitAt(now: number): number {
    const { learned, awaited } = this;
    const wait = this.running < this.caps.concurrency ? this.rateWait(now) : Infinity;
    if (!wait && learned && awaited + 1 > learned.limit) return learned.waitAt(now, awaited);
    if (wait) learned?.relax();
    return wait;
  }

  /** The same question for a call that cannot wait, and so cannot be ramped up. */
  isFull(now: number): boolean {
    const isRamp = this.running < this.caps.concurrency && !this.learned?.isTroubled(now);
    return (isRamp ? this.rateWait(now) : this.waitAt(now)) > 0;
  }

  take(attempt: GateRequest, now: number): Permit {
    this.running++;
    this.rateCap?.promise();
    if (this.learned) this.learned.timeout = this.timeoutOf(attempt);
    return new Slot(this, attempt, now, ++this.awaited, this.pace?.start(now));
  }

  release(slot: Slot, outcome: Outcome<unknown>, work?: Promise<unknown>): void {
    this.awaited--;
    if (slot.started) {
      this.learnFrom(slot, outcome);
    } else {
      this.rateCap?.keep(undefined);
      if (slot.epoch) this.pace?.unstart(slot.epoch);
    }

    if (work) {
      const settled = (): void => {
        this.running--;
        this.onRoom();
      };
      work.then(settled, settled);
    } else {
      this.running--;
    }
    this.onRoom();
  }

  private learnFrom(
    { request: attempt, takenAt, running, epoch }: Slot,
    outcome: Outcome<unknown>,
  ): void {
    const { pace, learned } = this;
    if (!pace || !learned || !epoch) return;
    const failure = outcome.type === 'failed' ? outcome : undefined;
    if (failure?.kind === 'throttled') return pace.refused(epoch, failure.hint, performance.now());

    pace.accepted(epoch);
    const cutShort = failure?.kind === 'timeout';
    const limit = this.timeoutOf(attempt);
    if (!cutShort && (outcome.type !== 'done' || limit === Infinity)) return;

    const now = performance.now();
    const latency = now - takenAt;
    // What is left of a deadline after a long wait may be too little for a healthy service.
    const timedOut = cutShort && !(failure.origin === 'deadline' && latency < limit / 2);
    if (timedOut && failure.origin === 'error') this.clientTimeout = Math.max(latency, 1);
    // A success that took longer shows that the timeout was for something else, such as connecting.
    else if (!cutShort && latency > this.clientTimeout) this.clientTimeout = Infinity;
    learned.timeout = this.timeoutOf(attempt);
    if (learned.timeout < Infinity) learned.learn({ latency, running, timedOut }, now);
  }

  private timeoutOf({ timeout }: GateRequest): number {
    return Math.min(timeout, this.clientTimeout);
  }
}
