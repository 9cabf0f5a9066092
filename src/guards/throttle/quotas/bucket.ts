// A quota that refills evenly. Its reset is when it would be full, which gives the rate.
import type { Allowance } from './allowance';
import type { Need, Reading, Start, Supply } from './supply';

/** A guess at how long it takes to fill, where that is not stated. The price makes up for a wrong one. */
const USUAL_FILL_TIME = 10_000;

/** So many times the usual error is kept in hand. That loses nothing, since a bucket keeps it for later. */
const RESERVE = 6;

/** This share is kept for calls of a higher priority, so that they seldom wait for their own cost. */
const HEADROOM = 0.02;

/** A full bucket gains nothing until a request arrives, which may take this long on a new connection. */
const TRANSIT = 200;

/** The highest figure so far shrinks by this factor with each answer, so that it can be wrong only for a while. */
const FADE = 0.998;

/** A full bucket says nothing of its rate, and a rounded figure shows one that is nearly full as full. */
const isFull = ({ limit, remaining, reset }: Reading): boolean => reset === 0 || remaining >= limit;

/** For each millisecond. */
function refillOf(reading: Reading): number {
  const { limit, remaining, reset, window = USUAL_FILL_TIME } = reading;
  return reset && !isFull(reading) ? (limit - remaining) / reset : limit / window;
}

export class Bucket implements Supply {
  private limit = 0;
  /** For each millisecond. */
  private refill = 0;
  private level = 0;
  private levelTime = 0;
  private newest: Reading | undefined = undefined;
  largestRefused = 0;

  levelAt(now: number): number {
    return Math.min(this.level + (now - this.levelTime) * this.refill, this.limit);
  }

  allowanceFor({ unit, charge, error, isRetry, yields }: Need, now: number): Allowance {
    const { limit, refill } = this;
    const reserve = Math.min(RESERVE * error, limit / 4) + (yields ? HEADROOM * limit : 0);
    const needed = Math.min(Math.max(charge, isRetry ? this.largestRefused : 0) + reserve, limit);
    return { unit, charge, room: this.levelAt(now) - needed + charge, refill, changesIn: Infinity };
  }

  spentFor(amount: number, now: number): number {
    const { remaining, turn } = this.newest as Reading;
    return Math.max(turn.takenAt + (amount - remaining) / this.refill - now, 0);
  }

  changesIn(now: number): number {
    const level = this.levelAt(now);
    return (Math.min(Math.floor(Math.max(level, 0)) + 1, this.limit) - level) / this.refill;
  }

  spend(amount: number, { takenAt }: Start): void {
    const level = this.levelAt(takenAt);
    const missed = level < this.limit ? 0 : Math.min(TRANSIT * this.refill, (level - amount) / 5);
    this.level = level - amount - missed;
    this.levelTime = takenAt;
  }

  usedBetween(previous: Reading, { turn, remaining }: Reading): number {
    const refilled = (turn.takenAt - previous.turn.takenAt) * this.refill;
    return Math.min(previous.remaining + refilled, this.limit) - remaining;
  }

  /** The figure is for the moment that the request arrived, and only the newest request's counts. */
  read(reading: Reading, spentSince: number): void {
    const { turn, refused, hint, limit, remaining } = reading;
    if (!this.refill || !isFull(reading)) {
      // A reset that is rounded up understates the rate, so the highest of late is the nearest.
      const known = reading.resetError && limit === this.limit ? FADE * this.refill : 0;
      this.refill = Math.max(refillOf(reading), known);
    }
    // While most of it is left, a refusal is more likely some other limit's.
    const wasShort = refused && remaining < limit / 2;
    const mayBeLarge = wasShort && !reading.lacksCost;
    const needed = mayBeLarge ? remaining + (hint ? hint * this.refill : remaining) : 0;
    this.largestRefused = Math.max(FADE * this.largestRefused, needed);
    if (turn.number < (this.newest?.turn.number ?? 0)) return;

    this.newest = reading;
    this.limit = limit;
    this.level = remaining - spentSince;
    this.levelTime = turn.takenAt;
  }
}
