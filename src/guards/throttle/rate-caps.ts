import type { Cost } from '../../engine/doors/gates';
import { Queue } from '../../queue';
import {
  amountOf,
  type Demand,
  type Figures,
  type Limit,
  type Rate,
  type Report,
  type Turn,
} from './limit';

/** One turn in the logs. If it turns out never to start, it has spent nothing. */
interface Entry {
  readonly turn: Turn;
  unused: boolean;
}

/** The turns that count against one rate, oldest first. */
class Log {
  readonly entries = new Queue<Entry>();
  private spent = 0;

  constructor(readonly given: Rate) {}

  add(entry: Entry): void {
    this.entries.push(entry);
    this.spent += this.amountOf(entry.turn.cost);
  }

  /** A turn does not expire before it has started, so it is here unless it came before them all. */
  refund({ number, cost }: Turn): void {
    if (number >= (this.entries.first?.turn.number ?? Infinity)) this.spent -= this.amountOf(cost);
  }

  remaining(now: number): number {
    for (let first; (first = this.entries.first) && (first.unused || !this.changesIn(now));) {
      this.entries.shift();
      if (!first.unused) this.spent -= this.amountOf(first.turn.cost);
    }
    // Fractions of a unit leave rounding errors behind.
    if (!this.entries.size) this.spent = 0;
    return this.given.rate - this.spent;
  }

  /** How long until the oldest turn expires. */
  changesIn(now: number): number {
    const { first } = this.entries;
    return first ? Math.max((first.turn.startedAt ?? now) + this.given.per - now, 0) : 0;
  }

  amountOf(cost: Cost | undefined): number {
    return amountOf(cost, this.given.unit) ?? 0;
  }
}

/** The rates that were given. Each lets at most `rate` of its unit start in any `per` milliseconds. */
export class RateCaps implements Limit<Entry> {
  private logs: Log[] = [];

  /** What has started under the old rates counts against the new ones. */
  set(rates: readonly Rate[]): void {
    const [longest] = this.logs.sort((a, b) => b.entries.size - a.entries.size);
    this.logs = rates.map((rate) => new Log(rate));
    for (let entry; (entry = longest?.entries.shift());) {
      if (!entry.unused) this.add(entry);
    }
  }

  /** A large cost may have to wait for several turns to expire, and is asked about after each. */
  waitFor({ cost }: Demand, now: number): number {
    let wait = 0;
    for (const log of this.logs) {
      if (log.amountOf(cost) > log.remaining(now)) wait = Math.max(wait, log.changesIn(now));
    }
    return wait;
  }

  take(turn: Turn): Entry {
    const entry = { turn, unused: false };
    this.add(entry);
    return entry;
  }

  hear({ turn, result }: Report, entry: Entry): void {
    if (result !== 'unused') return;
    entry.unused = true;
    for (const log of this.logs) log.refund(turn);
  }

  figures(now: number): Figures {
    const ofRequests = this.logs.filter(({ given }) => given.unit === 'requests');
    return {
      rate: Math.min(...ofRequests.map(({ given }) => given.rate / given.per)),
      quotas: this.logs.map((log) => [
        log.given.unit,
        { remaining: Math.max(log.remaining(now), 0), changesIn: log.changesIn(now) },
      ]),
    };
  }

  private add(entry: Entry): void {
    for (const log of this.logs) log.add(entry);
  }
}
