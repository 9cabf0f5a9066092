import type { Classifier } from '../errors/classifier';
import { Failure, type FailureSource } from '../errors/failure';
import type { StoppedBy, StopReason } from '../observe/events';

export interface Done<T> {
  readonly type: 'done';
  readonly value: T;
}

export interface Retry {
  readonly type: 'retry';
  readonly delay: number;
}

/** The execution is over, and `error` is what it rejects with. */
export interface Stop {
  readonly type: 'stop';
  readonly reason: StopReason;
  readonly error: unknown;
  readonly stoppedBy: StoppedBy | undefined;
}

/** The attempt may not run now. The loop stops on it, while a queue can come back later. */
export interface Rejection {
  readonly type: 'rejected';
  readonly reason: StopReason;
  readonly error: unknown;
  readonly stoppedBy?: undefined;
  /** Milliseconds until it is worth asking again. */
  readonly retryAfter: number;
  /** Set if the service has stated that wait, or if no wait would help. */
  readonly lasts?: 'as-stated' | 'for-good' | undefined;
}

/** The ways to end without a success. */
export type GiveUp = Stop | Rejection;

/** How one attempt ended. */
export type Outcome<T> = Done<T> | Failure | GiveUp;

/** What is to follow one attempt. */
export type Step<T> = Done<T> | Retry | GiveUp;

export function stop(reason: StopReason, error: unknown, stoppedBy?: StoppedBy): Stop {
  return { type: 'stop', reason, error, stoppedBy };
}

export function rejection(reason: StopReason, error: unknown, retryAfter: number): Rejection {
  return { type: 'rejected', reason, error, retryAfter };
}

/** A gate or one of the user's callbacks broke. Neither that nor the operation's error may be lost. */
export function faultStop(fault: unknown, error: unknown): Stop {
  return stop('fault', new AggregateError([fault, error], 'A retry callback failed'));
}

/** Classifies a thrown value, unless a classifier breaks. */
export function failureOf(
  thrown: unknown,
  classifiers: readonly Classifier[],
  source?: FailureSource,
): Failure | Stop {
  try {
    return new Failure(thrown, classifiers, source);
  } catch (fault) {
    return faultStop(fault, thrown);
  }
}
