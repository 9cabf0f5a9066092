// Counts what has started under one given rate. Starts are added up in slices of time, so memory does
// not grow with the rate. A slice counts until its last start is a whole period old, which errs low.
import { OpenQueue } from '../../queue';
import type { Rate } from './limit';
import { type Meter, rounded, type Slice } from './meter';

/** At most one slice of a period goes unused, which is 0.2%. */
const SLICES = 500;

export class Tally implements Meter {
  held = 0;
  private readonly slices = new OpenQueue<Slice>();
  private spent = 0;

  constructor(readonly given: Rate) {}

  get counted(): Slice[] {
    return this.slices.head(Infinity);
  }

  get countsUntil(): number {
    return (this.slices.last?.at ?? -Infinity) + this.given.per;
  }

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
    if (!slices.size) this.spent = 0;
    return rounded(given.rate - this.spent - this.held);
  }

  /** How long until the oldest start no longer counts. */
  changesIn(now: number): number {
    const oldest = this.slices.first?.at ?? (this.held ? now : -Infinity);
    return Math.max(oldest + this.given.per - now, 0);
  }
}
