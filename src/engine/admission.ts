import type { Failure } from '../errors/failure';
import type { MaybeAsync } from '../maybe-async';
import type { Interrupts } from './alarm';
import type { Cost } from './call-options';
import type { GiveUp, Outcome, Stop } from './outcome';

// All that the engine knows of gates. The code that asks them comes with the guards, in
// `guards/gate-chain.ts`, so a bundle with no guard leaves it out.

/** The execution that wants to make an attempt. */
export interface Applicant extends Interrupts {
  readonly attempts: number;
  readonly lastError: unknown;
  /** Whether the gates have heard of it before. */
  readonly gated: boolean;
  readonly policy: Readonly<Record<'priority' | 'timeout' | 'deadline', number>>;
  timeLeft(): number;
  retryWindow(): number;
  faultStop(fault: unknown): Stop;
}

/** Where an attempt is going, and what it will spend there. */
export interface Destination {
  readonly key: string | undefined;
  readonly cost?: Cost | undefined;
  /** Whether it is one of several services that its call may go to. */
  readonly isMixed?: boolean;
  /** Whether the last attempt did part of the work, so that the next spends no budget. */
  readonly madeProgress?: boolean;
}

/** A throttle can tell a limit that it gets calls through from a service that accepts nothing. */
export type Diagnosis = 'limit' | 'outage';

/** What the retry decision made of a failure. */
export interface Verdict {
  readonly failure: Failure;
  /** Whether the caller had aborted. */
  readonly aborted: boolean;
  /** Whether the function threw it for reasons of its own, as to roll a transaction back. */
  readonly isCallersOwn: boolean;
  readonly stoppedByHandler: boolean;
  /** Gives `true` if markers, rules and filters would retry it. This may run the user's callbacks. */
  readonly ruling: () => MaybeAsync<unknown>;
  /** What an earlier gate has made of it. */
  readonly diagnosis?: Diagnosis | undefined;
}

/** Leave to run one attempt. */
export interface Permit {
  readonly type: 'permit';
  onStart?(): void;
  /** Always heard, even if the attempt never started. A run that was `abandoned` may still go on. */
  onEnd?(outcome: Outcome<unknown>, abandoned?: Promise<unknown>): void;
  /** Heard after `onEnd` for a failure, once the decision is made. */
  onVerdict?(verdict: Verdict): void;
  /** What it makes of the failure that it has heard of. */
  readonly diagnosis?: Diagnosis | undefined;
}

export type Admission = Permit | GiveUp | undefined;

/** All the gates of a policy. A promise that it gives may reject, which ends the call as a fault. */
export interface Gates {
  admit(
    applicant: Applicant,
    destination: Destination,
    hedged: boolean,
  ): MaybeAsync<Permit | GiveUp>;
  /** Asked as a retry is granted, `delay` before it starts. The permit hears how that retry ends. */
  reserve(applicant: Applicant, destination: Destination, delay: number): Permit | GiveUp;
}
