// Counts what has started under one given rate. Starts are added up in slices of time, so memory does
// not grow with the rate. A slice counts until its last start is a whole period old, which errs low.
import { OpenQueue } from '../../queue';
import type { Rate } from './limit';

/** At most one slice of a period goes unused, which is 0.2%. */
export const SLICES = 500;

/** What had started of one unit in one slice, by when. */
export interface Slice {
  readonly unit: string;
  at: number;
  amount: number;
}

export class Tally {
  readonly slices = new OpenQueue<Slice>();
  /** What the turns that have yet to start will spend. */
  held = 0;
  private spent = 0;

  constructor(readonly given: Rate) {}

  add(amount: number, at: number): void {
    const { last } = this.slices;
    const width = this.given.per / SLICES;
    this.spent += amount;
    if (last && Math.floor(last.at / width) === Math.floor(at / width)) {
      last.at = at;
      last.amount += amount;
    } else {
      this.slices.push({ unit: this.given.unit, at, amount });
    }
  }

  /** Changes what had started `at` some moment, if that still counts. */
  correct(change: number, at: number): void {
    const slice = change ? this.slices.firstOfLast((slice) => slice.at >= at) : undefined;
    if (!slice || slice.at - at > this.given.per / SLICES) return;
    const applied = Math.max(change, -slice.amount);
    slice.amount += applied;
    this.spent += applied;
  }

  remaining(now: number): number {
    const { slices, given } = this;
    while (slices.size && !this.changesIn(now)) this.spent -= (slices.shift() as Slice).amount;
    // Fractions of a unit leave rounding errors behind.
    if (!slices.size) this.spent = 0;
    return Math.round(1e6 * (given.rate - this.spent - this.held)) / 1e6;
  }

  /** How long until the oldest start no longer counts. */
  changesIn(now: number): number {
    const oldest = this.slices.first?.at ?? (this.held ? now : -Infinity);
    return Math.max(oldest + this.given.per - now, 0);
  }
}
