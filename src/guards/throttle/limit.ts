import type { Advice, Cost, Outcome, ThrottleHistory } from '../../engine/doors/gates';
import type { HeldBy } from '../../observe/events';

/** How many attempts a throttle has let through that have yet to end. */
export interface Load {
  /** Runs that have not settled, whether or not anybody still waits for them. */
  readonly running: number;
  /** Those among them that have not timed out or been abandoned. */
  readonly awaited: number;
  /** How many are in its line. */
  readonly waiting: number;
}

/** At most `rate` of `unit` may start in any `per`. With a `burst`, it is a token bucket of that size. */
export interface Rate {
  readonly burst?: number | undefined;
  readonly rate: number;
  readonly per: number;
  readonly unit: string;
}

/** One attempt that wants to start. */
export interface Demand {
  readonly cost: Cost | undefined;
  readonly isRetry: boolean;
  readonly priority: number;
  /** Whether the throttle sees its call go to several services, and so learns nothing from it. */
  readonly isMixed?: boolean;
  /** One object for all the attempts of its call. */
  readonly history: Readonly<ThrottleHistory>;
}

/** One attempt that a throttle has let through. Times are by `readClock()`. */
export interface Turn extends Demand {
  /** Counts from 1, in the order that turns were taken. */
  readonly number: number;
  readonly takenAt: number;
  /** Unset until its function runs, which another gate may delay or prevent. */
  readonly startedAt: number | undefined;
  /** How many attempts were awaited as it was taken, itself included. */
  readonly awaited: number;
  readonly timeout: number;
  /** Until its call's deadline. */
  readonly timeLeft: number;
  /** Whether it is a retry that went ahead of a first attempt. */
  readonly overtook: boolean;
  /** How often in a row its call has been refused while others passed. */
  readonly strikes: number;
}

/**
 * What became of a turn. It is `'refused'` by any failure that is worth retrying, since any may be a
 * limit's, and `'accepted'` by any other answer. It is `'partial'` if the service took only some of a
 * batch. `'unclear'` says nothing of the service.
 */
export type Result = 'accepted' | 'refused' | 'partial' | 'timed-out' | 'unclear' | 'unused';

/**
 * What a refusal says: that a limit is reached (a 429), that the service is overloaded (a 529, or a 503
 * with a hint), that it has a fault (a 500, 502 or 504), or only that it is busy (any other).
 */
export type Sign = 'limit' | 'overload' | 'busy' | 'fault';

export const saysItIsLimiting = (sign: Sign): boolean => sign === 'limit' || sign === 'overload';

export interface Refused {
  readonly sign: Sign;
  /** How long the service has asked the call to wait, or 0. */
  readonly hint: number;
  readonly error: unknown;
}

export interface Report {
  readonly turn: Turn;
  readonly result: Result;
  /** Set if the result is `'refused'` or `'partial'`. */
  readonly refusal: Refused | undefined;
  /** Unset if the turn was unused. */
  readonly outcome: Outcome<unknown> | undefined;
  /** Settles with the run, if that goes on after its attempt has ended. */
  readonly goesOn: Promise<unknown> | undefined;
  readonly heardAt: number;
  /** What is left, now that it has ended. */
  readonly load: Load;
}

/** What a limit makes of a refusal. */
export interface Finding extends Advice {
  /** Whether it is all this limit's affair, so that the next must learn nothing from it. */
  readonly isExplained?: boolean;
}

/** Why a limit lets nothing through, or only probes. */
export interface Blockage {
  /** Milliseconds left of a pause that the service has asked for. */
  readonly pausedFor: number;
  /** Since when the service has accepted nothing. It is `Infinity` if that is not the trouble. */
  readonly stalledSince: number;
  readonly lastError: unknown;
}

/** Which first attempt a limit wants to try the service with, ahead of any retry. */
export type Preference = 'oldest' | 'newest';

/** What is left of one quota. */
export interface QuotaSnapshot {
  readonly remaining: number;
  /** Milliseconds until it grows, or 0 if it is full. */
  readonly changesIn: number;
}

/** What a limit amounts to at one moment. */
export interface Figures {
  readonly concurrency?: number;
  /** Starts a millisecond. */
  readonly rate?: number;
  readonly quotas?: readonly (readonly [unit: string, QuotaSnapshot])[] | undefined;
  /** How long an attempt must be allowed, to be likely to finish. */
  readonly timeNeeded?: number;
}

/** One bound on what may start. What `take` returns comes back to `hear` with that turn's report. */
export interface Limit<Receipt = unknown> {
  readonly name: HeldBy;
  /** How long until the attempt fits, unless another ends first. `Infinity` means that one must. */
  waitFor(demand: Demand, now: number, load: Load): number;
  take(turn: Turn): Receipt;
  /** Whether a turn that has waited elsewhere since it was taken may still start. */
  stillAllows?(turn: Turn, now: number, load: Load): boolean;
  /** The turn's function is about to run. */
  start?(turn: Turn, now: number, receipt: Receipt): void;
  /** A turn that has started says that it has spent `after`, and not `before`. */
  correct?(turn: Turn, before: Cost | undefined, after: Cost, now: number): void;
  hear(report: Report, receipt: Receipt): Finding | void;
  figures(now: number): Figures;
  blockage?(now: number): Blockage | undefined;
  preference?(now: number): Preference | undefined;
}

/** A timer that is late by this many milliseconds is made up for. One that is later shows a busy client. */
export const TIMER_SLACK = 10;

/** How much of `unit` a call says that it spends. */
export function amountOf(cost: Cost | undefined, unit: string): number | undefined {
  const given = cost && Object.hasOwn(cost, unit) ? cost[unit] : undefined;
  return given ?? (unit === 'requests' ? 1 : undefined);
}
