import { checkFunction, checkOptions, refuse } from '../check';
import { isThenable } from '../maybe-async';

/** Why an execution stopped without a success. */
export type StopReason =
  'exhausted' | 'not-retryable' | 'aborted' | 'out-of-time' | 'budget' | 'circuit-open' | 'fault';

interface ExecutionEvent {
  /** The label given to `withName`. */
  readonly name: string | undefined;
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
  readonly attempts: number;
}

/** An execution has stopped without a success. */
export interface GiveUpEvent extends ExecutionEvent {
  readonly attempts: number;
  readonly error: unknown;
  readonly stopReason: StopReason;
}

/** Any of the three listeners. They are not awaited, and cannot change the outcome. */
export interface Observer {
  onRetry?: ((event: RetryEvent) => unknown) | undefined;
  onSuccess?: ((event: SuccessEvent) => unknown) | undefined;
  onGiveUp?: ((event: GiveUpEvent) => unknown) | undefined;
}

export const OBSERVER_METHODS = ['onRetry', 'onSuccess', 'onGiveUp'];

/** An observer may hold state of its own, so only keys that look like listeners can be unknown. */
export function checkObserver<O extends object>(setting: string, observer: O, known: string[]): O {
  const methods = Object(observer) as Record<string, unknown>;
  const listed = Object.entries(methods).filter(([key]) => /^on[A-Z]/.test(key));
  checkOptions(setting, Object.fromEntries(listed), known);
  const present = known.filter((key) => methods[key] !== undefined);
  for (const key of present) checkFunction(`${setting}.${key}`, methods[key]);
  return present.length ? observer : refuse(setting, `any of ${known.join(', ')}`, observer);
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
