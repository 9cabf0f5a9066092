import type { Cost } from '../../../engine/doors/gates';

/** No service states more, so other units are not worth adding up. */
export const MOST_UNITS = 8;

interface Given {
  readonly total: number;
  /** How many turns gave a cost in this unit. */
  readonly turns: number;
}

/** All that a throttle has sent, up to one moment. Two of these give what was sent in between. */
export class Spending {
  constructor(
    private readonly turns = 0,
    private readonly given: ReadonlyMap<string, Given> | undefined = undefined,
  ) {}

  /** With one turn more, or with a `sign` of -1, one fewer. */
  plus(cost: Cost | undefined, sign = 1): Spending {
    if (!cost) return new Spending(this.turns + sign, this.given);
    const given = new Map(this.given);
    for (const [unit, amount] of Object.entries(cost)) {
      if (typeof amount !== 'number' || (given.size >= MOST_UNITS && !given.has(unit))) continue;
      const { total = 0, turns = 0 } = given.get(unit) ?? {};
      given.set(unit, { total: total + sign * amount, turns: turns + sign });
    }
    return new Spending(this.turns + sign, given);
  }

  /** What stands in for a cost that is not given: the mean of those that were, or else 1. */
  meanOf(unit: string): number {
    const given = unit === 'requests' ? undefined : this.given?.get(unit);
    return given?.turns ? given.total / given.turns : 1;
  }

  since(earlier: Spending, unit: string): number {
    const [now, then] = [this.given?.get(unit), earlier.given?.get(unit)];
    const withCost = (now?.turns ?? 0) - (then?.turns ?? 0);
    const without = this.turns - earlier.turns - withCost;
    return Math.max((now?.total ?? 0) - (then?.total ?? 0) + without * this.meanOf(unit), 0);
  }
}
