// Tells a limit from noise, by a CUSUM test. It assumes that noise refuses the same share of attempts
// all along, and that a limit multiplies the odds of a refusal from the moment that it is reached.

/** What a streak is measured against. */
export interface Noise {
  /** The share of attempts that is expected to fail, and the bounds of the share that is measured. */
  readonly usual: number;
  readonly least: number;
  readonly most: number;
  /** By how much a limit multiplies the odds. */
  readonly odds: number;
  /** The score that proves a limit. */
  readonly proof: number;
}

/** The usual share weighs as much as this many attempts. */
const WEIGHT_OF_USUAL = 30;

/** The latest refusals. Attempts have places from 1, and each is taken to pass until it is refused. */
export class Streak {
  isProven = false;
  refused = 0;
  private refusedBefore = 0;
  /** The logarithm of how much likelier it is under a limit than under noise. */
  private score = 0;
  private firstPlace = 1;
  private lastPlace = 0;

  constructor(private readonly noise: Noise) {}

  get passed(): number {
    return Math.max(this.lastPlace - this.firstPlace + 1 - this.refused, 0);
  }

  get refusedInAll(): number {
    return this.refusedBefore + this.refused;
  }

  add(place: number): void {
    // Refusals overtake each other, but one from well before the streak is no part of it.
    if (place < this.firstPlace - 3) return void this.refusedBefore++;
    this.score -= (place - this.lastPlace - 1) * this.costOfPass();
    if (this.score <= 0) this.dismiss(place - 1);
    this.score += Math.log(this.noise.odds) - this.costOfPass();
    this.refused++;
    this.lastPlace = Math.max(this.lastPlace, place);
    // A few attempts have had few chances of a false alarm, and a small batch has no more to show.
    const needed = Math.min(1 + 2.5 * Math.log(Math.max(place, 5)), this.noise.proof);
    this.isProven ||= this.score >= needed;
  }

  /** All up to this place was noise. */
  dismiss(place: number): void {
    this.refusedBefore += this.refused;
    this.score = this.refused = 0;
    this.isProven = false;
    this.firstPlace = place + 1;
    this.lastPlace = place;
  }

  private costOfPass(): number {
    const { usual, least, most, odds } = this.noise;
    const measured =
      (WEIGHT_OF_USUAL * usual + this.refusedBefore) / (WEIGHT_OF_USUAL + this.firstPlace - 1);
    return Math.log(1 + (odds - 1) * Math.min(Math.max(measured, least), most));
  }
}
