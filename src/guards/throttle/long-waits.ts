// A service may state a wait in the wrong unit, or for another route. So a long one is never simply
// sat out: now and then one call finds out whether it still holds.

/** A minute's window, with its reset rounded up, is not long. */
export const LONG_WAIT = 65_000;

/** How long until the next check, once checks have been refused for `age`. */
export function checkGap(age: number): number {
  return Math.min(Math.max(2 * age, 1000), 600_000);
}
