import type { Permit } from '../engine/admission';
import type { Interrupts } from '../engine/alarm';
import type { Cost } from '../engine/call-options';
import type { Refusal } from '../engine/outcome';
import type { Runner } from '../engine/runner';
import type { MaybeAsync } from '../maybe-async';

/** The name of a guard's class. */
export type GuardName = 'Throttle' | 'CircuitBreaker' | 'RetryBudget' | 'Hedge';

/** One attempt that wants to start. A gate that makes it wait must let it go on an interrupt. */
export interface GateRequest extends Interrupts {
  /** Given only to a gate that is `keyed`, since it may be costly to work out. */
  readonly key: string | undefined;
  readonly cost: Cost | undefined;
  /** Whether this gate may see its call go to several services, as in a failover. */
  readonly isMixed: boolean;
  readonly priority: number;
  readonly isRetry: boolean;
  /** Whether this is the first that the gates hear of its execution. */
  readonly isNew: boolean;
  /** Whether it is a second copy of a slow attempt, which nobody would miss. */
  readonly hedged: boolean;
  /** It may not start later than this many milliseconds from now. */
  readonly maxWait: number;
  /** It must have ended this many milliseconds from now. */
  readonly timeLeft: number;
  /** The longest that an attempt of this executor may take. */
  readonly timeout: number;
  /** For the `cause` of a refusal. */
  readonly lastError: unknown;
}

/** How a gate would treat a request now. */
export interface Outlook {
  /** For how long it is sure to let no such attempt start. */
  readonly closedFor: number;
  /** How long it would keep the attempt waiting behind others. */
  readonly backlog: number;
  /** Whether it is letting a few attempts through, to find out if it can let all. */
  readonly probing: boolean;
  /** Set if it is sure to refuse the attempt. Making the error is costly, so that is left for later. */
  readonly refuse?: (() => Refusal) | undefined;
}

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
