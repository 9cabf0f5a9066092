import type { Cost } from '../../../engine/doors/gates';

/** No service states more, so other units are not worth adding up. */
export const MOST_UNITS = 8;

type Amounts = Readonly<Record<string, number>>;

/** All that has been sent, up to one moment. Two of these give what was sent in between. */
export interface Spending {
  readonly turns: number;
  readonly totals: Amounts;
  /** How many turns gave a cost in each unit. By default all did, if any did. */
  readonly given?: Amounts | undefined;
}

export const NOTHING: Spending = { turns: 0, totals: {}, given: {} };

const own = (amounts: Amounts, unit: string): number =>
  Object.hasOwn(amounts, unit) ? (amounts[unit] as number) : 0;

function turnsWithCost({ turns, totals, given }: Spending, unit: string): number {
  return given ? own(given, unit) : own(totals, unit) && turns;
}

/** With one turn more, or with a `sign` of -1, one fewer. */
export function plus(before: Spending, cost: Cost | undefined, sign = 1): Spending {
  const turns = before.turns + sign;
  if (!cost) return { turns, totals: before.totals, given: before.given };
  const [totals, given] = [{ ...before.totals }, { ...before.given }];
  for (const [unit, amount] of Object.entries(cost)) {
    if (amount === undefined || !(unit in totals || Object.keys(totals).length < MOST_UNITS)) {
      continue;
    }
    totals[unit] = own(totals, unit) + sign * amount;
    given[unit] = own(given, unit) + sign;
  }
  return { turns, totals, given };
}

/** What stands in for a cost that is not given: the mean of those that were, or else 1. */
export function meanOf(spending: Spending, unit: string): number {
  const turns = unit === 'requests' ? 0 : turnsWithCost(spending, unit);
  return turns ? own(spending.totals, unit) / turns : 1;
}

export function spentBetween(earlier: Spending, later: Spending, unit: string): number {
  const withCost = turnsWithCost(later, unit) - turnsWithCost(earlier, unit);
  const without = later.turns - earlier.turns - withCost;
  return own(later.totals, unit) - own(earlier.totals, unit) + without * meanOf(later, unit);
}
