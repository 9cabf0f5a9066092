import { badInput, checkFunction, checkOptions } from '../check';
import { isThenable } from '../maybe-async';

/** Why an execution stopped without a success. */
export type StopReason =
  | 'exhausted'
  | 'not-retryable'
  | 'aborted'
  | 'out-of-time'
  | 'budget'
  | 'circuit-open'
  | 'throttled'
  | 'rejected'
  | 'shutdown'
  | 'fault';

/** What said no to a retry. */
export type StoppedBy =
  | 'marker'
  | 'handler'
  | 'classifier'
  | 'filter'
  | 'panic'
  | 'cancellation'
  | 'control-flow'
  | 'unsafe-write'
  | 'spent-body'
  | 'hint';

/** What tells one call's events from another's. */
export interface CallLabels {
  /** The label given to `withName`. */
  readonly name: string | undefined;
  /** The service, host or tenant that was called. */
  readonly key: string | undefined;
  /** Whatever the call was given as its `meta`. */
  readonly meta: Meta;
}

/** A call's `meta` can be anything, so a listener may read it as it knows it to be. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Meta = any;

interface ExecutionEvent extends CallLabels {
  /** Milliseconds since the execution began. */
  readonly elapsed: number;
}

/** A retry has been granted, and its delay is about to begin. */
export interface RetryEvent extends ExecutionEvent {
  /** The attempt that failed, from 1. */
  readonly attempt: number;
  readonly error: unknown;
  readonly delay: number;
}

/** An execution has succeeded. */
export interface SuccessEvent extends ExecutionEvent {
  /** Milliseconds that it has waited for guards, over all its attempts. */
  readonly queued: number;
  readonly attempts: number;
}

/** An execution has stopped without a success. */
export interface GiveUpEvent extends ExecutionEvent {
  /** Milliseconds that it has waited for guards, over all its attempts. */
  readonly queued: number;
  readonly attempts: number;
  readonly error: unknown;
  readonly stopReason: StopReason;
  /** What said no to a retry, if something did. */
  readonly stoppedBy?: StoppedBy | undefined;
}

/** A second copy of a slow attempt has started. */
export interface HedgeEvent extends ExecutionEvent {
  /** The attempt that is copied, from 1. */
  readonly attempt: number;
}

export const HELD_BY = [
  'rate',
  'concurrency',
  'quota',
  'refusals',
  'latency',
  'store',
  'paused',
] as const;

/** What a throttle's next call is waiting for. */
export type HeldBy = (typeof HELD_BY)[number];

/** An attempt has to queue for a throttle. */
export interface HoldEvent extends ExecutionEvent {
  /** From 1. */
  readonly attempt: number;
  readonly heldBy: HeldBy;
  /** How many milliseconds the rates are expected to hold it. A wait for a free place is not known. */
  readonly wait: number;
}

/** Any of these listeners. They are not awaited, and cannot change the outcome. */
export interface Observer {
  onRetry?: ((event: RetryEvent) => unknown) | undefined;
  onSuccess?: ((event: SuccessEvent) => unknown) | undefined;
  onGiveUp?: ((event: GiveUpEvent) => unknown) | undefined;
  onHedge?: ((event: HedgeEvent) => unknown) | undefined;
  onHold?: ((event: HoldEvent) => unknown) | undefined;
}

export const OBSERVER_METHODS = ['onRetry', 'onSuccess', 'onGiveUp', 'onHedge', 'onHold'];

/** An observer may hold state of its own, so only keys that look like listeners can be unknown. */
export function checkObserver<O extends object>(setting: string, observer: O, known: string[]): O {
  const methods = Object(observer) as Record<string, unknown>;
  const listed = Object.entries(methods).filter(([key]) => /^on[A-Z]/.test(key));
  checkOptions(setting, Object.fromEntries(listed), known);
  const present = known.filter((key) => methods[key] !== undefined);
  for (const key of present) checkFunction(`${setting}.${key}`, methods[key]);
  return present.length ? observer : badInput(setting, `any of ${known.join(', ')}`, observer);
}

function report(error: unknown): void {
  console.error('retry-executor: a listener failed', error);
}

/** Calls every listener, and keeps its failure, thrown or rejected, away from the caller. */
export function notify<L>(listeners: Iterable<L>, call: (listener: L) => unknown): void {
  for (const listener of listeners) {
    try {
      const result = call(listener);
      if (isThenable(result)) result.then(undefined, report);
    } catch (error) {
      report(error);
    }
  }
}
