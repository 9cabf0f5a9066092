import type { GateRequest, Permit, Refusal } from '../engine/doors/gates';
import type { Runner } from '../engine/doors/runners';
import type { MaybeAsync } from '../maybe-async';

/** The name of a guard's class. */
export type GuardName = 'Throttle' | 'CircuitBreaker' | 'RetryBudget' | 'Hedge';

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
  /** Set if it is sure to refuse the attempt. Making the error is costly, so that is left for later. */
  readonly refuse?: (() => Refusal) | undefined;
}

/** A wait this short is no backlog. Without it, a pace would miss the calls that arrive between turns. */
export const BRIEF_WAIT = 50;

export const OPEN: Outlook = { closedFor: 0, backlog: 0, probing: false };

/**
 * Says whether an attempt may start. It gets a plain request, and its permit later gets a plain
 * outcome. If it throws or rejects, the call ends as a fault.
 */
export interface Gate {
  /** Whether it answers for each key apart. */
  readonly keyed?: boolean;
  enter(request: GateRequest): MaybeAsync<Permit | Refusal>;
  /** Asked as a retry is granted, before its delay. The permit hears how that retry ends. */
  reserve?(request: GateRequest): Permit | Refusal | undefined;
  /** For an attempt that would ask after `delay`. It takes nothing. */
  outlook?(request: GateRequest, delay: number): Outlook;
}

/** What a guard puts in a policy: a hedge is a runner, and each of the others a gate. */
export type Mechanism = Gate | Runner;
