import type { Turn } from '../limit';
import type { Allowance } from './allowance';

/** What a quota needs to know of a turn. */
export type Start = Pick<Turn, 'number' | 'takenAt' | 'awaited' | 'cost' | 'isRetry' | 'priority'>;

/** What one answer said of one quota. Times are milliseconds. */
export interface Reading {
  readonly turn: Start;
  readonly heardAt: number;
  readonly refused: boolean;
  /** How long a refused call was asked to wait. */
  readonly hint: number;
  /** Whether less is left than the cost that the call gave. */
  readonly lacksCost: boolean;
  readonly limit: number;
  readonly remaining: number;
  readonly reset: number | undefined;
  readonly window: number | undefined;
  /** How much later than the truth `reset` may be. */
  readonly resetError: number;
}

/** What an attempt needs of a quota. */
export interface Need extends Pick<Allowance, 'unit' | 'charge'> {
  /** By how much our reckoning of what is left tends to be off. */
  readonly error: number;
  readonly isRetry: boolean;
  /** Whether calls of a higher priority use the quota too. */
  readonly yields: boolean;
}

/** How a quota comes back: little by little, or all at once. */
export interface Supply {
  /** The most that a refused call may have needed, of late. Smaller calls would never leave that much. */
  readonly largestRefused?: number;
  /** When all of it is taken to come back, if it ever does at once. */
  readonly renewsAt?: number;
  /** What is left, counting the calls in flight. It may be below 0. */
  levelAt(now: number): number;
  allowanceFor(need: Need, now: number): Allowance;
  /** For how long the service itself has said that less than `amount` is left. */
  spentFor(amount: number, now: number): number;
  /** How long until the level next grows, or 0 if it is full. */
  changesIn(now: number): number;
  spend(amount: number, turn: Start): void;
  /** Gives how much was used between the `previous` reading and this later one, if it can tell. */
  usedBetween(previous: Reading, reading: Reading): number | undefined;
  /** The turns that the reading does not count yet are thought to have `spentSince`. */
  read(reading: Reading, spentSince: number): void;
  /** The service has said when it has room again, which outranks its reset. */
  renewBy?(time: number): void;
  /** Every turn has been answered. */
  settle?(): void;
}
