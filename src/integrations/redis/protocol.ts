// What a throttle and the script say to each other, as JSON. Times are milliseconds, by Redis's clock.
import type { Rate } from '../../guards/throttle/limit';

export type Amounts = Record<string, number>;

/** How much all throttles had spent, up to and including one turn. */
export interface Mark {
  readonly turns: number;
  readonly totals: Readonly<Amounts>;
}

/** How much of Redis's statements a throttle has seen, and when. */
export interface View {
  /** Changes when Redis restarts or a throttle is reset. What was stated before then means nothing. */
  readonly epoch: number;
  readonly version: number;
  readonly at: number;
}

/** One answer of the service. Redis keeps the latest for each resource, and never reads its `text`. */
export interface Statement {
  readonly epoch: number;
  readonly turn: number;
  readonly lasts: number;
  readonly text: string;
}

/** What a throttle makes of a stated quota: no turn may take a shared total past this. */
export interface Ceiling {
  /** If it is unset, turns are counted. */
  readonly unit: string | undefined;
  readonly total: number;
  /** What a turn with no cost in the unit is taken to spend. */
  readonly usual: number;
  /** By how much it rises in a millisecond, and how long until it may change in any other way. */
  readonly refill: number;
  readonly changesIn: number;
}

/** What a throttle has of the shared limits. */
export interface Holdings {
  readonly places: number;
  /** The turns that it has taken and has yet to start. */
  readonly held: Amounts;
  /** Those that have started since its last message. */
  readonly started: Amounts;
  /** Changes to what started earlier, by when Redis heard of that, oldest first. */
  readonly corrections: readonly { readonly at: number; readonly change: Amounts }[];
}

/** What a throttle has learned from the service. */
export interface Lessons {
  /** It is unset if the throttle does not learn. */
  readonly view: View | undefined;
  readonly ceilings: readonly Ceiling[];
  /** Whether they count on a window that was due to be renewed after the view. Any news may undo that. */
  readonly presumesRenewal: boolean;
  readonly statements: Readonly<Record<string, Statement>>;
  readonly pause: number;
  readonly checksPause: boolean;
  readonly endsPause: boolean;
  readonly forgets: boolean;
}

export interface Message extends Holdings, Lessons {
  /** Tells this throttle from the others. */
  readonly id: string;
  readonly rates: readonly Rate[];
  readonly concurrency: number | undefined;
  /** The cost of each turn that it wants. It is left out of a message that only brings news. */
  readonly wants: readonly Amounts[] | undefined;
  /** Whether it still has calls waiting, and so keeps its place among the throttles that wait. */
  readonly isWaiting: boolean;
}

export interface Reply {
  /** How many of the turns it may take, from the first. */
  readonly granted: number;
  /** When to ask again, if none was granted. */
  readonly wait: number;
  /** Up to the turn before the first that is granted, and when that one was. */
  readonly mark: Mark;
  readonly grantedBefore: number;
  readonly view: View;
  /** The texts of those that are new to the throttle, by version. */
  readonly statements: Readonly<Record<string, string>>;
  readonly pause?: { readonly since: number; readonly endsAt: number };
}
