import { TIMER_SLACK, type Turn } from '../limit';
import type { Cut } from './cuts';

/** A pace that has grown by this factor is trying for more. */
const TRYING = 1.1;

/** A cap gives way once no place has been free for about so many times a call's latency, or so long. */
const PATIENCE_OF_CAP = { latencies: 8, most: 120_000 };

/** Noise eases a pace too, so easing must stay small. */
const EASING = { step: 0.94, least: 0.92 };

/** A cut in force. It grows only while it holds calls back, since only then is it put to the test. */
export class Pace {
  /** When it last held a call back. */
  lastHeld: number;
  private growth = 1;
  private easing = 1;
  private heldTime = 0;
  private heldStarts = 0;
  private nextStart: number;
  private lastStartInCap: number;

  constructor(
    private readonly cut: Cut,
    now: number,
  ) {
    this.lastHeld = this.nextStart = this.lastStartInCap = now;
  }

  /** Starts a millisecond. */
  get rate(): number {
    return this.cut.rate * this.growth * this.easing;
  }

  get concurrency(): number {
    return Math.floor(this.cut.concurrency * this.growth);
  }

  get isCap(): boolean {
    return this.cut.concurrency < Infinity;
  }

  get isTrying(): boolean {
    return this.growth > TRYING;
  }

  /** The calls that fill a cap may be waiting for calls of their own, so it never holds for good. */
  waitAt(now: number, awaited: number): number {
    const { concurrency, nextStart } = this;
    const latency = (2 * concurrency) / this.rate;
    const givesWayAt =
      this.lastStartInCap + Math.min(PATIENCE_OF_CAP.latencies * latency, PATIENCE_OF_CAP.most);
    return Math.max((awaited < concurrency ? nextStart : Math.max(nextStart, givesWayAt)) - now, 0);
  }

  take({ takenAt: now, awaited }: Turn): void {
    const interval = 1 / this.rate;
    const isFull = awaited >= this.concurrency;
    if (isFull || now - this.nextStart < Math.max(interval, TIMER_SLACK)) {
      this.heldTime += isFull ? now - this.lastHeld : interval;
      this.lastHeld = now;
      // Like CUBIC's curve, it stays near the last limit for long, and then leaves it ever faster.
      const { growthTime, growthStarts, doubt } = this.cut;
      const progress = Math.min(this.heldTime / growthTime, ++this.heldStarts / growthStarts);
      this.growth = Math.min(Math.exp(doubt * progress + progress ** 4), 2 * this.growth);
    }
    if (awaited <= this.concurrency) this.lastStartInCap = now;
    this.nextStart = Math.max(this.nextStart, now - TIMER_SLACK) + interval;
  }

  /** A pace that is only a little too high is refused too seldom for a cut. */
  ease(): void {
    this.easing = Math.max(EASING.step * this.easing, EASING.least);
  }

  /** An attempt that was let through never ran, so its turn goes to the next. */
  giveBack(): void {
    this.nextStart -= 1 / this.rate;
  }
}
