import type { Cost } from '../../engine/doors/gates';
import {
  amountOf,
  type Demand,
  type Figures,
  type Limit,
  type Rate,
  type Report,
  type Turn,
} from './limit';
import { type Slice, Tally } from './tally';

const amountFor = ({ given }: Tally, { cost }: Pick<Demand, 'cost'>): number =>
  amountOf(cost, given.unit) ?? 0;

/** The rates that were given. Each lets at most `rate` of its unit start in any `per` milliseconds. */
export class RateCaps implements Limit<void> {
  private tallies: Tally[] = [];
  private unstarted = 0;

  /** What has started under the old rates counts against the new ones of the same unit. */
  set(rates: readonly Rate[]): void {
    const [old, counted] = [this.tallies, this.counted()];
    this.tallies = rates.map((rate) => new Tally(rate));
    for (const tally of this.tallies) {
      tally.held = old.find(({ given }) => given.unit === tally.given.unit)?.held ?? 0;
    }
    this.count(counted);
  }

  /** For each unit, the slices of its longest period. */
  counted(): Slice[] {
    const shortestFirst = [...this.tallies].sort((a, b) => a.given.per - b.given.per);
    const longest = new Map(shortestFirst.map((tally) => [tally.given.unit, tally.slices]));
    return [...longest.values()].flatMap((slices) => slices.head(Infinity));
  }

  count(slices: readonly Slice[]): void {
    for (const tally of this.tallies) {
      for (const { unit, amount, at } of slices) {
        if (unit === tally.given.unit) tally.add(amount, at);
      }
    }
  }

  /** When nothing that has started will count any more. */
  get countsUntil(): number {
    const ends = this.tallies.map(
      ({ slices, given }) => (slices.last?.at ?? -Infinity) + given.per,
    );
    return Math.max(...ends);
  }

  /** A large cost may have to wait for several slices to expire, and is asked about after each. */
  waitFor(demand: Demand, now: number): number {
    let wait = 0;
    for (const tally of this.tallies) {
      if (amountFor(tally, demand) > tally.remaining(now)) {
        wait = Math.max(wait, tally.changesIn(now));
      }
    }
    return wait;
  }

  shareOf(cost: Cost | undefined): number {
    let share = 0;
    for (const tally of this.tallies) {
      share = Math.max(share, (amountFor(tally, { cost }) * tally.given.per) / tally.given.rate);
    }
    return share;
  }

  take(turn: Turn): void {
    this.unstarted++;
    for (const tally of this.tallies) tally.held += amountFor(tally, turn);
  }

  start(turn: Turn, now: number): void {
    this.release(turn);
    for (const tally of this.tallies) tally.add(amountFor(tally, turn), now);
  }

  correct({ startedAt = 0 }: Turn, before: Cost | undefined, after: Cost): void {
    for (const tally of this.tallies) {
      tally.correct(
        amountFor(tally, { cost: after }) - amountFor(tally, { cost: before }),
        startedAt,
      );
    }
  }

  hear({ turn, result }: Report): void {
    if (result === 'unused') this.release(turn);
  }

  figures(now: number): Figures {
    const ofRequests = this.tallies.filter(({ given }) => given.unit === 'requests');
    return {
      rate: Math.min(...ofRequests.map(({ given }) => given.rate / given.per)),
      quotas: this.tallies.map((tally) => [
        tally.given.unit,
        { remaining: Math.max(tally.remaining(now), 0), changesIn: tally.changesIn(now) },
      ]),
    };
  }

  private release(turn: Turn): void {
    this.unstarted--;
    for (const tally of this.tallies) {
      tally.held = this.unstarted && Math.max(tally.held - amountFor(tally, turn), 0);
    }
  }
}
