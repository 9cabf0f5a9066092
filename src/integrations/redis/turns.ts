import type { Cost } from '../../engine/doors/calls';
import type { Amounts, Mark } from './protocol';

/** Adds a turn's cost to `sum`, or takes it off. */
export function add(sum: Amounts, cost: Cost | undefined, sign = 1): Amounts {
  sum.requests = (sum.requests ?? 0) + sign * (cost?.requests ?? 1);
  for (const unit in cost) {
    const amount = cost[unit];
    if (unit === 'requests' || amount === undefined) continue;
    sum[unit] = (Object.hasOwn(sum, unit) ? (sum[unit] as number) : 0) + sign * amount;
  }
  return sum;
}

/** The turns of one reply. Those that are not taken at once go back with the next message. */
export class Grant {
  private readonly left: Amounts = {};

  constructor(
    public turns: number,
    wants: readonly Amounts[],
    private mark: Mark,
  ) {
    for (const cost of wants.slice(0, turns)) add(this.left, cost);
  }

  /** The line may have changed since the question. */
  covers(cost: Cost | undefined): boolean {
    if (!this.turns) return false;
    if (!cost) return (this.left.requests as number) >= 1;
    return Object.values(add({ ...this.left }, cost, -1)).every((amount) => amount > -1e-6);
  }

  take(cost: Cost | undefined): Mark {
    const { turns, totals } = this.mark;
    this.turns--;
    add(this.left, cost, -1);
    return (this.mark = { turns: turns + 1, totals: add({ ...totals }, cost) });
  }
}

/** A throttle's turns, from when they are taken until Redis has heard that they have started. */
export class Turns {
  unstarted = 0;
  private held: Amounts = {};
  private started: Amounts = {};

  take(cost: Cost | undefined): void {
    this.unstarted++;
    add(this.held, cost);
  }

  start(cost: Cost | undefined): void {
    this.giveBack(cost);
    add(this.started, cost);
  }

  giveBack(cost: Cost | undefined): void {
    if (--this.unstarted) add(this.held, cost, -1);
    else this.held = {};
  }

  /** Hands over the starts. */
  report(): { held: Amounts; started: Amounts } {
    const { held, started } = this;
    this.started = {};
    return { held, started };
  }

  /** A report may have been lost. To count its starts twice is safer than never. */
  reportAgain(started: Amounts): void {
    if (started.requests !== undefined) add(this.started, started);
  }
}
