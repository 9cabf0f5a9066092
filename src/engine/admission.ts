import type { Failure } from '../errors/failure';
import type { MaybeAsync } from '../maybe-async';
import type { HeldBy } from '../observe/events';
import type { Interrupts } from '../signals/alarm';
import type { CheckedOptions, Cost } from './call-options';
import type { Outcome, Refusal } from './outcome';
import type { Excuses, Standing } from './standing';

// All that the engine knows of gates. The code that asks them comes with the guards, in
// `guards/gate-chain.ts`, so a bundle with no guard leaves it out.

/** One attempt that wants to start. A gate that makes it wait must let it go on an interrupt. */
export interface GateRequest extends Interrupts {
  /** Given only to a gate that is `keyed`, since it may be costly to work out. */
  readonly key: string | undefined;
  readonly cost: Cost | undefined;
  readonly tenant: string | undefined;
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
  readonly excuses: Excuses;
  /** Set if anybody listens for an attempt that has to queue. */
  readonly onHold?: ((heldBy: HeldBy, wait: number) => void) | undefined;
}

/** What the gates may know of a call. */
export interface GatedCall {
  readonly policy: { readonly priority: number };
  readonly options: CheckedOptions;
  /** Whether it is one of several services that its execution may go to. */
  readonly isMixed?: boolean;
  /** Takes it out of a gate's queue. It must also follow the executor's shutdown signal. */
  readonly recall?: AbortSignal | undefined;
}

/** All that a gate is told of an attempt. Only a gate that is `keyed` is told the key. */
export function requestFor(
  standing: Standing,
  { policy, options, isMixed = false, recall }: GatedCall,
  keyed: boolean,
  hedged = false,
): GateRequest {
  const { timeout, deadline, shutdown } = standing.policy;
  return {
    key: keyed ? options.key : undefined,
    cost: options.cost,
    tenant: options.tenant,
    isMixed,
    priority: policy.priority,
    isRetry: standing.attempts > 0,
    isNew: !standing.gated,
    hedged,
    maxWait: hedged ? 0 : standing.retryWindow(),
    timeLeft: standing.timeLeft(),
    timeout: Math.min(timeout, deadline),
    signal: standing.signal,
    shutdown: recall ?? shutdown,
    lastError: standing.lastError,
    excuses: standing.state,
  };
}

/** A throttle can tell a limit that it gets calls through from a service that accepts nothing. */
export type Diagnosis = 'limit' | 'outage';

/** What the retry decision made of a failure. */
export interface Verdict {
  readonly failure: Failure;
  /** Whether the caller had aborted. */
  readonly aborted: boolean;
  /** Whether the classifiers know every failure of the service, so that any other is the function's own. */
  readonly knowsAll: boolean;
  readonly stoppedByHandler: boolean;
  /** Gives `true` if markers, rules and filters would retry it. This may run the user's callbacks. */
  readonly ruling: () => MaybeAsync<unknown>;
  /** Whether it is a stream's, which has been cut after its attempt succeeded. */
  readonly isLate?: boolean | undefined;
  /** What an earlier gate has made of it. */
  readonly diagnosis?: Diagnosis | undefined;
}

/** Leave to run one attempt. */
export interface Permit {
  readonly type: 'permit';
  onStart?(): void;
  /** Always heard, even if the attempt never started. An abandoned run, or an open stream, `goesOn`. */
  onEnd?(outcome: Outcome<unknown>, goesOn?: Promise<unknown>): void;
  /** What the attempt has really spent. It may be heard after its end. */
  onCost?(cost: Cost): void;
  /** Heard after `onEnd` for a failure, once the decision is made. */
  onVerdict?(verdict: Verdict): void;
  /** What it makes of the failure that it has heard of. */
  readonly diagnosis?: Diagnosis | undefined;
  /** Whether it takes the blame for that failure, so that a retry is free and needs no delay. */
  readonly takesBlame?: boolean | undefined;
  /** Whether it will hold that retry for the server's hint, so that the call need not. */
  readonly takesWait?: boolean | undefined;
}

/** All the gates of a policy. If they throw or reject, the call ends as a fault. */
export interface Gates {
  admit(standing: Standing, call: GatedCall, hedged: boolean): MaybeAsync<Permit | Refusal>;
  /**
   * Asked as a retry is granted, `delay` before it starts. The permit hears how that retry ends. A
   * free retry sets nothing aside.
   */
  reserve(standing: Standing, call: GatedCall, delay: number): Permit | Refusal;
}
