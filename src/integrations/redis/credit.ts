import type { Cost } from '../../engine/doors/calls';
import { TIMER_SLACK } from '../../guards/throttle/limit';
import type { Mark } from './protocol';

/** The amounts that a turn adds to the shared totals. */
export function amountsOf(cost: Cost | undefined): Record<string, number> {
  const given = Object.entries(cost ?? {}).filter(([, amount]) => amount !== undefined);
  return Object.fromEntries(given) as Record<string, number>;
}

/** Turns that Redis has granted. It has counted them as started, so they keep for only a moment. */
export class Credit {
  private readonly amounts = new Map<string, number>();
  private readonly goodUntil: number;
  private isFresh = true;

  /** `costs` are those of the first turns. Any others are for one request each. */
  constructor(
    public turns: number,
    costs: readonly Record<string, number>[],
    private mark: Mark,
    now: number,
  ) {
    this.goodUntil = now + TIMER_SLACK;
    this.amounts.set('requests', turns);
    for (const cost of costs.slice(0, turns)) this.add(cost, 1);
  }

  covers(cost: Cost | undefined, now: number): boolean {
    if (!this.turns || (!this.isFresh && now > this.goodUntil)) return false;
    const { amounts } = this;
    if (!cost) return (amounts.get('requests') as number) >= 1;
    const needed = Object.entries({ requests: 1, ...amountsOf(cost) });
    return needed.every(([unit, amount]) => amount <= (amounts.get(unit) ?? 0) + 1e-6);
  }

  /** The calls that were waiting for it have had their turns, however long that took. */
  age(): void {
    this.isFresh = false;
  }

  /** Whether calls came quickly enough to use all of it. */
  isUsedUp(now: number): boolean {
    return !this.turns && now <= this.goodUntil;
  }

  take(cost: Cost | undefined): Mark {
    const { epoch, at, turns, totals } = this.mark;
    const spent = cost && amountsOf(cost);
    const next: Record<string, number> = {
      ...totals,
      requests: (totals.requests ?? 0) + (spent?.requests ?? 1),
    };
    for (const unit in spent) next[unit] = (totals[unit] ?? 0) + (spent[unit] as number);
    this.turns--;
    this.amounts.set('requests', (this.amounts.get('requests') as number) - 1);
    if (spent) this.add(spent, -1);
    return (this.mark = { epoch, at, turns: turns + 1, totals: next });
  }

  /** Each turn's one request is counted apart. */
  private add(cost: Record<string, number>, sign: number): void {
    for (const [unit, amount] of Object.entries(cost)) {
      const extra = unit === 'requests' ? amount - 1 : amount;
      this.amounts.set(unit, (this.amounts.get(unit) ?? 0) + sign * extra);
    }
  }
}
