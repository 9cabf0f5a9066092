// A quota that refills evenly. Its reset is when it would be full, which gives the rate.
import { TokenBucket } from '../token-bucket';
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
  private readonly tokens = new TokenBucket(0, 0);
  private newest: Reading | undefined = undefined;
  largestRefused = 0;

  levelAt(now: number): number {
    return this.tokens.levelAt(now);
  }

  allowanceFor({ unit, charge, error, isRetry, yields }: Need, now: number): Allowance {
    const { size: limit, refill } = this.tokens;
    const reserve = Math.min(RESERVE * error, limit / 4) + (yields ? HEADROOM * limit : 0);
    const needed = Math.min(Math.max(charge, isRetry ? this.largestRefused : 0) + reserve, limit);
    return { unit, charge, room: this.levelAt(now) - needed + charge, refill, changesIn: Infinity };
  }

  spentFor(amount: number, now: number): number {
    const { remaining, turn } = this.newest as Reading;
    return Math.max(turn.takenAt + (amount - remaining) / this.tokens.refill - now, 0);
  }

  changesIn(now: number): number {
    return this.tokens.timeUntil(Math.floor(Math.max(this.levelAt(now), 0)) + 1, now);
  }

  spend(amount: number, { takenAt }: Start): void {
    const level = this.levelAt(takenAt);
    const missed =
      level < this.tokens.size ? 0 : Math.min(TRANSIT * this.tokens.refill, (level - amount) / 5);
    this.tokens.take(amount + missed, takenAt);
  }

  usedBetween(previous: Reading, { turn, remaining }: Reading): number {
    const refilled = (turn.takenAt - previous.turn.takenAt) * this.tokens.refill;
    return Math.min(previous.remaining + refilled, this.tokens.size) - remaining;
  }

  /** The figure is for the moment that the request arrived, and only the newest request's counts. */
  read(reading: Reading, spentSince: number): void {
    const { turn, refused, hint, limit, remaining } = reading;
    if (!this.tokens.refill || !isFull(reading)) {
      // A reset that is rounded up understates the rate, so the highest of late is the nearest.
      const known =
        reading.resetError && limit === this.tokens.size ? FADE * this.tokens.refill : 0;
      this.tokens.refill = Math.max(refillOf(reading), known);
    }
    // While most of it is left, a refusal is more likely some other limit's.
    const wasShort = refused && remaining < limit / 2;
    const mayBeLarge = wasShort && !reading.lacksCost;
    const needed = mayBeLarge ? remaining + (hint ? hint * this.tokens.refill : remaining) : 0;
    this.largestRefused = Math.max(FADE * this.largestRefused, needed);
    if (turn.number < (this.newest?.turn.number ?? 0)) return;

    this.newest = reading;
    this.tokens.size = limit;
    this.tokens.set(remaining - spentSince, turn.takenAt);
  }
}
