// A call may be refused for its own reason, so its hint holds everybody only if its neighbours' agree.

/** So many refusals in a row must give a hint: a few for a short one, and more for a long one. */
const AGREEING = { short: 3, long: 5 };
export const SHORT_HINT = 2000;

/** The hints of the latest refusals that came in a row. */
export class Hints {
  private latest: number[] = [];
  private lastPlace = 0;

  /** How long all should wait, or 0. */
  get agreed(): number {
    const least = Math.min(...this.latest);
    return this.latest.length >= AGREEING[least > SHORT_HINT ? 'long' : 'short'] ? least : 0;
  }

  add(place: number, hint: number): void {
    const before = Math.abs(place - this.lastPlace) <= 1 ? this.latest : [];
    this.latest = [...before, hint].slice(-AGREEING.long);
    this.lastPlace = place;
  }
}
