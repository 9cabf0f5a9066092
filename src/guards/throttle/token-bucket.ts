import type { Rate } from './limit';
import { type Meter, rounded, type Slice } from './meter';

/** A rate with a `burst`. */
export class TokenBucket implements Meter {
  held = 0;
  /** When it will be full again, and when it was last drawn on. */
  countsUntil = -Infinity;
  private drawnAt = -Infinity;
  /** How long one unit takes to come back. */
  private readonly interval: number;

  constructor(
    readonly given: Rate,
    private readonly size: number,
  ) {
    this.interval = given.per / given.rate;
  }

  get counted(): Slice[] {
    const amount = this.missingAt(this.drawnAt);
    return amount ? [{ unit: this.given.unit, at: this.drawnAt, amount }] : [];
  }

  add(amount: number, at: number): void {
    this.countsUntil = Math.max(this.countsUntil, at) + amount * this.interval;
    this.drawnAt = at;
  }

  correct(change: number): void {
    this.countsUntil += change * this.interval;
  }

  remaining(now: number): number {
    return rounded(this.size - this.missingAt(now) - this.held);
  }

  changesIn(now: number, amount = Math.floor(this.remaining(now)) + 1): number {
    return Math.max(Math.min(amount, this.size) - this.remaining(now), 0) * this.interval;
  }

  private missingAt(now: number): number {
    return this.countsUntil > now ? (this.countsUntil - now) / this.interval : 0;
  }
}
