import type { Cost } from '../../engine/doors/calls';
import type { Amounts, Holdings, Mark } from './protocol';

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

/** The starts that one message reports. */
export interface Starts {
  readonly amounts: Amounts;
  /** When Redis heard of them. */
  at?: number;
}

/** A throttle's turns, from when they are taken until Redis has heard what they have spent. */
export class Turns {
  unstarted = 0;
  private held: Amounts = {};
  private starts: Starts = { amounts: {} };
  private readonly changes = new Map<Starts, Amounts>();

  get hasCorrections(): boolean {
    return this.changes.size > 0;
  }

  take(cost: Cost | undefined): void {
    this.unstarted++;
    add(this.held, cost);
  }

  start(cost: Cost | undefined): Starts {
    this.giveBack(cost);
    add(this.starts.amounts, cost);
    return this.starts;
  }

  giveBack(cost: Cost | undefined): void {
    if (--this.unstarted) add(this.held, cost, -1);
    else this.held = {};
  }

  correct(starts: Starts, before: Cost | undefined, after: Cost): void {
    const isUnsent = starts === this.starts;
    const change = isUnsent ? starts.amounts : (this.changes.get(starts) ?? {});
    add(add(change, after), before, -1);
    if (!isUnsent) this.changes.set(starts, change);
  }

  /** Hands over the starts, and the corrections to those that Redis has answered for. */
  report(): [Starts, Omit<Holdings, 'places'>] {
    const { held, starts, changes } = this;
    const corrections = [];
    for (const [earlier, change] of changes) {
      if (earlier.at !== undefined && changes.delete(earlier)) {
        corrections.push({ at: earlier.at, change });
      }
    }
    this.starts = { amounts: {} };
    return [
      starts,
      { held, started: starts.amounts, corrections: corrections.sort((a, b) => a.at - b.at) },
    ];
  }

  /** A report may have been lost. To count its starts twice, and uncorrected, is safer than never. */
  reportAgain(starts: Starts): void {
    starts.at = 0;
    if (starts.amounts.requests !== undefined) add(this.starts.amounts, starts.amounts);
  }
}
