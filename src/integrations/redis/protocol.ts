// What a throttle and the script say to each other, as JSON. Times are milliseconds.
import type { Cost } from '../../engine/doors/calls';
import type { Rate } from '../../guards/throttle/limit';

/** How much all throttles had spent, up to and including one turn. */
export interface Mark {
  /** When the shared state began. A mark from before a restart of Redis means nothing. */
  readonly epoch: number;
  /** When the turn was granted, by Redis's clock. */
  readonly at: number;
  readonly turns: number;
  readonly totals: Readonly<Record<string, number>>;
}

/** The quotas that one answer stated. */
export interface Statement {
  readonly resource: string;
  readonly mark: Mark;
  readonly refused: boolean;
  readonly quotas: readonly {
    readonly unit: string;
    readonly limit: number;
    readonly remaining: number;
    readonly reset: number;
    /** For each millisecond. It is 0 for a window. */
    readonly refill: number;
    /** How long before the reset one call may try whether the window is new. */
    readonly lead: number;
    /** Whether the call gave a cost in this unit. */
    readonly isGiven: boolean;
  }[];
}

export interface Message {
  /** Tells this throttle from the others. */
  readonly id: string;
  readonly rates: readonly Rate[];
  readonly concurrency: number | undefined;
  /** How many places it holds. */
  readonly places: number;
  readonly learns: boolean;
  /** The cost of each turn that it wants. It is left out of a message that only brings news. */
  readonly wants: readonly Cost[] | undefined;
  /** How many more turns it could use, if they would not be missed. */
  readonly extra: number;
  /** Whether it still has calls waiting, and so keeps its place among the throttles that wait. */
  readonly isWaiting: boolean;
  readonly statements: readonly Statement[];
  readonly pause: number;
  readonly forgets: boolean;
}

export interface Reply {
  /** How many of the turns it may take, from the first. Any past those that it wanted are extra. */
  readonly granted: number;
  /** When to ask again, if none was granted. */
  readonly wait: number;
  readonly pausedFor: number;
  /** Up to the turn before the first that is granted. */
  readonly mark: Mark;
}
