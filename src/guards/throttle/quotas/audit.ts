// Compares what a quota's figures show with what we had reckoned. It assumes that a request may
// overtake those that were in flight as it left, as one on an open connection overtakes a handshake.

/** From one figure to the next, in the quota's unit. */
export interface Interval {
  /** By how much the figure has fallen, had nothing been refilled. */
  readonly shown: number;
  /** The costs of what we sent in between. */
  readonly reckoned: number;
  /** What the calls that were in flight beside the later request may have spent. */
  readonly inFlight: number;
  /** From 0 to 1: how many of the calls that the later request may have overtaken are unanswered. */
  readonly doubt: number;
  readonly refused: boolean;
}

/** What calls really spend. It is plain data, so that throttles can share it. */
export interface Audit {
  /** What the latest calls have spent of the quota, and their costs. */
  readonly used: number;
  readonly reckoned: number;
  /** What earlier requests are thought to spend that the newest figure does not show yet. */
  readonly onItsWay: number;
  /** The mean square of the reckoning's errors. Other clients' spending shows here. */
  readonly errors: number;
  /** The mean square of the errors that overtaking cannot explain. */
  readonly jumps: number;
  readonly samples: number;
}

/** About so many of the latest figures count. */
const MEMORY = 30;

/** It starts from a guess at the price, which weighs as much as `weight` does. */
export function guess(price: number, weight: number): Audit {
  return { used: price * weight, reckoned: weight, onItsWay: 0, errors: 0, jumps: 0, samples: 0 };
}

/** What one unit of a call's cost spends of the quota. */
export function priceOf({ used, reckoned }: Audit): number {
  const ratio = reckoned ? Math.max(used / reckoned, 0) : 1;
  // Rounding and overtaking make this much of a difference, though each cost is right.
  return Math.abs(ratio - 1) < 0.25 ? 1 : ratio;
}

export function audited(audit: Audit, interval: Interval): Audit {
  const { shown, reckoned, inFlight, doubt, refused } = interval;
  // A refused call may have spent nothing, so it shows an error but no price.
  const expected = refused ? 0 : priceOf(audit) * reckoned;
  const samples = Math.min(audit.samples + 1, MEMORY);
  const errors = audit.errors + ((shown - expected) ** 2 - audit.errors) / samples;
  const jump = Math.max(Math.abs(shown - expected) - inFlight, -shown, 0);
  const jumps = audit.jumps + (jump ** 2 - audit.jumps) / samples;
  if (refused) return { ...audit, onItsWay: 0, errors, jumps, samples };

  const onItsWay = doubt * Math.max(audit.onItsWay + expected - shown, 0);
  const kept = 1 - 1 / MEMORY;
  const used = kept * audit.used + shown + onItsWay - audit.onItsWay;
  return { used, reckoned: kept * audit.reckoned + reckoned, onItsWay, errors, jumps, samples };
}
