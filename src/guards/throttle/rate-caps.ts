import type { Cost } from '../../engine/doors/gates';
import { BurstMeter } from './burst-meter';
import {
  amountOf,
  type Demand,
  type Figures,
  type Limit,
  type Rate,
  type Report,
  type Turn,
} from './limit';
import type { Meter, Slice } from './meter';
import { Tally } from './tally';

const amountFor = ({ given }: Meter, { cost }: Pick<Demand, 'cost'>): number =>
  amountOf(cost, given.unit) ?? 0;

/** The rates that were given. Each lets at most `rate` of its unit start in any `per` milliseconds. */
export class RateCaps implements Limit<void> {
  readonly name = 'rate';
  private meters: Meter[] = [];
  private unstarted = 0;

  /** What has started under the old rates counts against the new ones of the same unit. */
  set(rates: readonly Rate[]): void {
    const [old, counted] = [this.meters, this.counted()];
    this.meters = rates.map((rate) =>
      rate.burst ? new BurstMeter(rate, rate.burst) : new Tally(rate),
    );
    for (const meter of this.meters) {
      meter.held = old.find(({ given }) => given.unit === meter.given.unit)?.held ?? 0;
    }
    this.count(counted);
  }

  clear(): void {
    const rates = this.meters.map(({ given }) => given);
    this.meters = [];
    this.set(rates);
  }

  /** For each unit, the slices of its longest period. */
  counted(): Slice[] {
    const shortestFirst = [...this.meters].sort((a, b) => a.given.per - b.given.per);
    const longest = new Map(shortestFirst.map((meter) => [meter.given.unit, meter]));
    return [...longest.values()].flatMap(({ counted }) => counted);
  }

  count(slices: readonly Slice[]): void {
    for (const meter of this.meters) {
      for (const { unit, amount, at } of slices) {
        if (unit === meter.given.unit) meter.add(amount, at);
      }
    }
  }

  /** When nothing that has started will count any more. */
  get countsUntil(): number {
    return Math.max(...this.meters.map(({ countsUntil }) => countsUntil));
  }

  /** A large cost may have to wait for several slices to expire, and is asked about after each. */
  waitFor(demand: Demand, now: number): number {
    let wait = 0;
    for (const meter of this.meters) {
      const amount = amountFor(meter, demand);
      if (amount > meter.remaining(now)) wait = Math.max(wait, meter.changesIn(now, amount));
    }
    return wait;
  }

  shareOf(cost: Cost | undefined): number {
    let share = 0;
    for (const meter of this.meters) {
      share = Math.max(share, (amountFor(meter, { cost }) * meter.given.per) / meter.given.rate);
    }
    return share;
  }

  take(turn: Turn): void {
    this.unstarted++;
    for (const meter of this.meters) meter.held += amountFor(meter, turn);
  }

  /** Another call may have reported a higher cost than it gave. */
  stillAllows(_: Turn, now: number): boolean {
    return this.meters.every((meter) => meter.remaining(now) >= 0);
  }

  start(turn: Turn, now: number): void {
    this.release(turn);
    for (const meter of this.meters) meter.add(amountFor(meter, turn), now);
  }

  correct({ startedAt = 0 }: Turn, before: Cost | undefined, after: Cost, now: number): void {
    for (const meter of this.meters) {
      meter.correct(
        amountFor(meter, { cost: after }) - amountFor(meter, { cost: before }),
        startedAt,
        now,
      );
    }
  }

  hear({ turn, result }: Report): void {
    if (result === 'unused') this.release(turn);
  }

  figures(now: number): Figures {
    const ofRequests = this.meters.filter(({ given }) => given.unit === 'requests');
    return {
      rate: Math.min(...ofRequests.map(({ given }) => given.rate / given.per)),
      quotas: this.meters.map((meter) => [
        meter.given.unit,
        { remaining: Math.max(meter.remaining(now), 0), changesIn: meter.changesIn(now) },
      ]),
    };
  }

  private release(turn: Turn): void {
    this.unstarted--;
    for (const meter of this.meters) {
      meter.held = this.unstarted && Math.max(meter.held - amountFor(meter, turn), 0);
    }
  }
}
