import type { Rate } from './limit';

/** What had started of one unit, by when. */
export interface Slice {
  readonly unit: string;
  at: number;
  amount: number;
}

/** Counts what has started under one given rate. */
export interface Meter {
  readonly given: Rate;
  /** What the turns that have yet to start will spend. */
  held: number;
  /** What still counts, oldest first, and when none of it will. */
  readonly counted: Slice[];
  readonly countsUntil: number;
  add(amount: number, at: number): void;
  /** Changes what had started `at` some moment, if that still counts. */
  correct(change: number, at: number, now: number): void;
  remaining(now: number): number;
  /** How long until it is worth asking again for an `amount` that does not fit, or 0 if it is full. */
  changesIn(now: number, amount?: number): number;
}

/** Fractions of a unit leave rounding errors behind. */
export const rounded = (amount: number): number => Math.round(1e6 * amount) / 1e6;
