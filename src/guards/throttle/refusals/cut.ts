import { type Load, TIMER_SLACK, type Turn } from '../limit';
import { growthAfter, PACE_SPREAD, type Plan } from './plan';

/** A pace that has grown by this factor is trying for more. */
const TRYING = 1.05;

/** A plan in force. It grows only while it holds calls back, since only then is it put to the test. */
export class Cut {
  private growth = 1;
  private heldTime = 0;
  private heldStarts = 0;
  private nextStart: number;
  /** When it last held a call back. */
  lastHeld: number;

  constructor(
    readonly plan: Plan,
    private readonly load: Load,
    now: number,
  ) {
    this.lastHeld = this.nextStart = now;
  }

  /** Starts a millisecond. */
  get rate(): number {
    return this.plan.pace * this.growth;
  }

  get concurrency(): number {
    return Math.floor(this.plan.concurrency * this.growth);
  }

  /** Whether the plan has held, and more is being tried. */
  get isTrying(): boolean {
    const { concurrency } = this.plan;
    return concurrency < Infinity ? this.concurrency > concurrency : this.growth > TRYING;
  }

  /** A call has few retries, so they take no part in trying for more. */
  waitAt(now: number, isRetry: boolean): number {
    const most = isRetry ? this.plan.concurrency : this.concurrency;
    return this.load.awaited < most ? Math.max(this.startFor(isRetry) - now, 0) : Infinity;
  }

  take({ takenAt: now, awaited, isRetry }: Turn): void {
    const interval = 1 / this.rate;
    const isFull = awaited >= this.concurrency;
    if (isFull || now - this.startFor(isRetry) < Math.max(interval, TIMER_SLACK)) {
      this.heldTime += isFull ? now - this.lastHeld : interval;
      this.lastHeld = now;
      const grown = growthAfter(this.plan, this.heldTime, ++this.heldStarts);
      this.growth = Math.min(grown, 2 * this.growth);
    }
    const from = isRetry ? this.startFor(true) : this.nextStart;
    this.nextStart = Math.max(from, now - TIMER_SLACK) + interval;
  }

  /** An attempt that was let through never ran, so its turn goes to the next. */
  giveBack(): void {
    this.nextStart -= 1 / this.rate;
  }

  private startFor(isRetry: boolean): number {
    const { plan, rate, nextStart } = this;
    if (!isRetry || plan.concurrency < Infinity) return nextStart;
    return nextStart + Math.max(1 / Math.max(plan.safePace, rate / PACE_SPREAD) - 1 / rate, 0);
  }
}
