// All that the engine knows of guards. Their code comes with them, so a bundle with none leaves it out.
import type { MaybeAsync } from '../maybe-async';
import type { HeldBy } from '../observe/events';
import type { Interrupts } from '../signals/alarm';
import type { Cost } from './call-options';
import type { Outcome, Rejection } from './outcome';

/** What throttles have done for a call so far. It is part of the retry state, so a queue stores it too. */
export interface ThrottleHistory {
  /** Whether the coming retry is free: it is not counted, and spends no budget. */
  isFree?: boolean | undefined;
  freeRetries?: number;
  /** How often it has been rate-limited while other calls passed. */
  strikes?: number;
}

/** Shortens an attempt's wait for its gates, where it has somewhere else to go. */
export interface Patience {
  readonly maxWait?: number | undefined;
  /** Ends the wait. It must also follow the executor's shutdown signal. */
  readonly recall?: AbortSignal | undefined;
}

/** One attempt that wants to start. A gate that makes it wait must let it go on an interrupt. */
export interface GateRequest extends Interrupts {
  /** Given only if a gate `readsKey`, since it may be costly to work out. */
  readonly key: string | undefined;
  readonly cost: Cost | undefined;
  readonly tenant: string | undefined;
  readonly priority: number;
  /** From 1. */
  readonly attempt: number;
  readonly isRetry: boolean;
  /** Whether it is a second copy of a slow attempt, which nobody would miss. */
  readonly hedged: boolean;
  /** Whether this is the first that the gates hear of its execution. */
  readonly isNew: boolean;
  /** Whether this gate may see its call go to several services, as in a failover. */
  readonly isMixed: boolean;
  /** It must have started, and ended, by these moments of `performance.now()`. */
  readonly startBy: number;
  readonly endBy: number;
  /** The longest that an attempt of this executor may take. */
  readonly timeout: number;
  /** For the `cause` of a rejection. */
  readonly lastError: unknown;
  /** One object for all the attempts of its call. */
  readonly history: Readonly<ThrottleHistory>;
  /** For a call that a queue has stored: how long ago its first attempt started. */
  readonly resumedAfter: number | undefined;
  /** Set if anybody listens for an attempt that has to queue. */
  readonly onHold: ((heldBy: HeldBy, wait: number) => void) | undefined;
}

/**
 * What an attempt says of the service: that it answers, that it has failed, that it is limiting our
 * calls, or nothing. An answer such as a 404 is a `'success'`.
 */
export type GuardResult = 'success' | 'failure' | 'throttled' | 'ignored';

/** How an attempt has ended. */
export interface Report {
  readonly result: GuardResult;
  /** Unset if the attempt never ran. */
  readonly outcome?: Outcome<unknown>;
  /** Set while a handler or an async filter may yet change the result of a failure. */
  readonly finalResult?: Promise<GuardResult> | undefined;
  /** Set for an abandoned run or an open stream. It gives the result as that ends. */
  readonly goesOn?: Promise<GuardResult> | undefined;
}

export const NEVER_RAN: Report = { result: 'ignored' };

/** What a throttle makes of a failure. */
export interface Advice {
  /** It can tell a limit that it gets calls through from a service that accepts nothing. */
  readonly diagnosis?: 'limit' | 'outage' | undefined;
  /** It takes the blame, so a retry is free and needs no delay. */
  readonly isFree?: boolean | undefined;
  /** It will hold that retry for the server's delay, so the call need not. */
  readonly takesWait?: boolean | undefined;
  readonly isStrike?: boolean | undefined;
}

/** Leave to run one attempt. */
export interface Permit {
  readonly type: 'permit';
  /** Asked after any wait, just before the attempt would start. If not, the attempt asks all its gates again. */
  isValid?(): boolean;
  start?(): void;
  /** What the attempt has really spent. It may be heard after the release. */
  reportCost?(cost: Cost): void;
  /** Called exactly once. `advice` is what the gates before this one have answered. */
  release(report: Report, advice?: Advice): Advice | void;
}

/** What is set aside for a retry. It is refunded unless that retry fails. */
export interface Reservation {
  readonly type: 'reservation';
  refund(): void;
}

/** How a gate would treat a request now. */
export interface Outlook {
  /** For how long it is sure to let no such attempt start. */
  readonly closedFor: number;
  /** How long it would keep the attempt waiting behind others. */
  readonly backlog: number;
  /** Whether the attempt would have to wait at all. */
  readonly wouldQueue?: boolean | undefined;
  /** Whether it is letting a few attempts through, to find out if it can let all. */
  readonly probing: boolean;
  /** Set if it is sure to reject the attempt. Making the error is costly, so that is left for later. */
  readonly reject?: (() => Rejection) | undefined;
}

/** A guard, or all of a policy's guards, as the engine sees it. If it throws, the call ends as a fault. */
export interface Gate {
  readonly readsKey?: boolean;
  acquire(request: GateRequest): MaybeAsync<Permit | Rejection>;
  /** Asked as a retry is granted, `delay` before it starts. */
  reserve?(request: GateRequest, delay: number): Reservation | Rejection | undefined;
  /** For an attempt that would ask after `delay`. It takes nothing. */
  outlook?(request: GateRequest, delay: number): Outlook;
}

/** Milliseconds until a request's `startBy` or `endBy`. */
export function timeUntil(moment: number): number {
  return moment < Infinity ? moment - performance.now() : Infinity;
}
