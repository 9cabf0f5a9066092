import type { Failure } from '../errors/failure';
import type { StopReason } from '../observe/events';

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
}

/** The attempt may not run now. The loop stops on it, while a queue can come back later. */
export interface Refusal {
  readonly type: 'refused';
  readonly reason: StopReason;
  readonly error: unknown;
  /** Milliseconds until it is worth asking again. */
  readonly retryAfter: number;
}

/** The ways to end without a success. */
export type GiveUp = Stop | Refusal;

/** How one attempt ended. */
export type Outcome<T> = Done<T> | Failure | GiveUp;

/** What is to follow one attempt. */
export type Step<T> = Done<T> | Retry | GiveUp;

export function stop(reason: StopReason, error: unknown): Stop {
  return { type: 'stop', reason, error };
}

export function refusal(reason: StopReason, error: unknown, retryAfter: number): Refusal {
  return { type: 'refused', reason, error, retryAfter };
}

/** One of the user's callbacks broke. Neither that nor the operation's error may be lost. */
export function faultStop(fault: unknown, error: unknown): Stop {
  return stop('fault', new AggregateError([fault, error], 'A retry callback failed'));
}
