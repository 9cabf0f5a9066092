import type { Classifier } from '../errors/classifier';
import type { Failure } from '../errors/failure';
import type { MaybeAsync } from '../maybe-async';
import type { CallLabels, StoppedBy } from '../observe/events';
import type { AttemptContext } from './attempt-context';
import type { CheckedOptions } from './call-options';
import type { Gate, GuardResult } from './gate';
import type { GiveUp } from './outcome';
import { type Policy, responsesOf, type Schedule } from './policy';
import type { Run } from './run';

export type Operation<T> = (context: AttemptContext) => MaybeAsync<T>;

/** What is run, and what only it knows. A function, a request, a stream's read and a job are calls. */
export interface Call<T> {
  readonly policy: Policy;
  readonly schedule: Schedule;
  readonly options: CheckedOptions;
  /** Whether it is one of several services that its execution may go to. */
  readonly isMixed?: boolean;
  /** See `GateRequest`. */
  readonly resumedAfter?: number | undefined;
  /** Stands in front of the policy's gate, to wait for guards in its own way. */
  readonly gate?: Gate | undefined;
  /** Whether the next attempt only reads on from an earlier one, which gates and observers have seen. */
  readonly isUnderWay?: boolean;
  /** Whether the latest attempt did part of the work. */
  readonly madeProgress?: boolean;
  /** Whether its vetoes are its own affair, so that an executor around it may start it afresh. */
  readonly mayRestart?: boolean;
  /** Called with no `this`, so that the user's own function can stand here and cost no stack frame. */
  readonly send: Operation<T>;

  /** The outcome that a value stands for, if it is no success although `send` resolved with it. */
  inspect?(value: T, classifiers: readonly Classifier[]): Failure | GiveUp | undefined;
  /** It may give the least delay before a retry. */
  onFailure?(failure: Failure, run: Run<T>): number | void;
  /** Resolves when a successful run's work ends, if that goes on. It is asked only if there are gates. */
  goesOn?(run: Run<T>): Promise<GuardResult> | undefined;
  /** Whether the failure proves that the run had no effect. By default, its classifier says. */
  provesNotApplied?(failure: Failure, run: Run<T>): boolean;
  /** Says why running again is not safe, if it is not. Nothing overrules it. */
  veto?(failure: Failure, run: Run<T>): StoppedBy | undefined;
  /** The call's own test of what is worth retrying, which filters and handlers can only narrow. */
  accepts?(failure: Failure, attempt: number): MaybeAsync<true | StoppedBy>;
  /** The delay of a retry that is not to be counted, if this is one. */
  freeDelay?(error: unknown): number | undefined;
  /** A retry has been granted, and its delay is about to begin. */
  onRetry?(attempt: number, error: unknown, delay: number): void;
  /** Gets ready for a retry, after its delay. It may still veto it. */
  prepare?(lastError: unknown): MaybeAsync<StoppedBy | void>;
  /** Frees what a run gave, or lets the caller's abort reach it if the caller has `taken` it. */
  release?(run: Run<T>, taken: boolean): void;
  /** Gives the caller's result after all, or throws. By default, it throws the error. */
  giveUp?(end: GiveUp, attempts: number, lastFailed: Run<T> | undefined): MaybeAsync<T>;
  /** Gives an event a `key` and a `meta` that are worked out only if they are read. */
  labelLazily?(event: object): void;
}

/** The outcome that a value stands for, if it is no success. */
export function inspect<T>(call: Call<T>, value: T): Failure | GiveUp | undefined {
  const { policy } = call;
  const { classifiers } = policy;
  return call.inspect?.(value, classifiers) ?? responsesOf(policy)?.inspect(value, classifiers);
}

/** Adds to an event what tells this call's from another's. */
export function labelled<T, E extends object>(call: Call<T>, fields: E): E & CallLabels {
  const event = fields as E & { -readonly [K in keyof CallLabels]: CallLabels[K] };
  event.name = call.policy.name;
  if (call.labelLazily) {
    call.labelLazily(event);
  } else {
    event.key = call.options.key;
    event.meta = call.options.meta;
  }
  return event;
}
