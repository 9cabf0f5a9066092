// Tells a limit from noise. It assumes that a limit refuses calls in a streak, which begins as the limit
// is reached, while noise refuses the same share of calls all along.

/** One refused attempt. */
export interface Refused {
  /** Where it stands among the attempts that are evidence, from 1, in the order that they started. */
  readonly place: number;
  readonly number: number;
  readonly takenAt: number;
  readonly awaited: number;
  readonly heardAt: number;
  readonly hint: number;
}

/** How readily a log believes in a limit. */
export interface Tolerance {
  /** The share of refusals that it allows for, until it has measured that, and at the least. */
  readonly noise: number;
  readonly leastNoise: number;
  /** How many standard errors it adds to the noise that it measures. */
  readonly caution: number;
  /** A streak is believed if noise would give one like it about once in e to this power attempts. */
  readonly proof: number;
}

/** The latest refusals, from the point at which they are least likely to be noise. */
export interface Streak {
  readonly refusals: readonly [Refused, ...Refused[]];
  readonly refusedBefore: number;
  /** The share of the attempts within it that were refused. */
  readonly density: number;
  /** At 1 or more, it is to be believed. */
  readonly strength: number;
}

/** A smaller share of refusals does not stop calls, so it is never worth a cut. */
export const RARE = 0.15;

/** A larger share is taken as noise only once a cut has been seen not to lower it. */
export const HEAVY = 0.3333;

/** A streak that so many refusals do not prove is too thin to matter. */
const REFUSALS_KEPT = 100;

/** What is expected of noise weighs as much as this many attempts. */
const WEIGHT_OF_BELIEF = 30;

/** The share of noise, given what was `believed` and what has been seen since. */
export function noiseAfter(believed: number, refused: number, attempts: number): number {
  return (WEIGHT_OF_BELIEF * believed + refused) / (WEIGHT_OF_BELIEF + attempts);
}

/** The log-likelihood ratio, for each attempt, of `share` being refused against `expected`. */
function surprise(share: number, expected: number): number {
  if (share <= Math.max(expected, RARE)) return 0;
  const ofAccepted = share < 1 ? (1 - share) * Math.log((1 - share) / (1 - expected)) : 0;
  return share * Math.log(share / expected) + ofAccepted;
}

/** The attempts that count as evidence. One that has not been refused yet is taken as accepted. */
export class RefusalLog {
  attempts = 0;
  refused = 0;
  /** By place, since refusals may arrive in any order. */
  private readonly latest: Refused[] = [];

  constructor(private readonly tolerance: Tolerance) {}

  /** Gives the attempt's place. */
  addAttempt(): number {
    return ++this.attempts;
  }

  addRefusal(refusal: Refused): void {
    const { latest } = this;
    const index = latest.findIndex(({ place }) => place > refusal.place);
    latest.splice(index < 0 ? latest.length : index, 0, refusal);
    if (latest.length > REFUSALS_KEPT) latest.shift();
    this.refused++;
  }

  /** There must have been a refusal. */
  strongestStreak(): Streak {
    const { latest, tolerance } = this;
    const end = (latest.at(-1) as Refused).place;
    let best = { start: 0, density: 0, evidence: -1 };
    latest.forEach(({ place }, start) => {
      const [refused, length] = [latest.length - start, end - place + 1];
      const density = refused / length;
      const evidence = length * surprise(density, this.noiseBefore(place, this.refused - refused));
      if (evidence > best.evidence) best = { start, density, evidence };
    });
    // A few attempts have had few chances of a false alarm, and a small batch has no more to show.
    const needed = Math.min(1 + 2.5 * Math.log(Math.max(end, 5)), tolerance.proof);
    const refusals = latest.slice(best.start) as [Refused, ...Refused[]];
    const refusedBefore = this.refused - refusals.length;
    return { refusals, refusedBefore, density: best.density, strength: best.evidence / needed };
  }

  private noiseBefore(place: number, refused: number): number {
    const { noise, leastNoise, caution } = this.tolerance;
    // The strongest streak tends to follow a lucky spell, so the count is raised by some standard errors.
    const likely = refused + caution * Math.sqrt(refused);
    const measured = Math.max(noiseAfter(noise, likely, place - 1), leastNoise);
    return Math.min(measured, Math.max(noise, HEAVY));
  }
}
