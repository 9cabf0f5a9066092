import type { Classifier } from '../errors/classifier';
import type { Failure } from '../errors/failure';
import type { StoppedBy } from '../observe/events';
import type { GuardResult } from './gate';
import type { GiveUp, Outcome } from './outcome';
import type { Scope } from '../signals/scope';

/** What one run gave, as its call is shown it. */
export interface Run<T> {
  /** Of its attempt, from 1. */
  readonly number: number;
  /** See `nextSerial`. */
  readonly serial: number;
  /** What it resolved with, whether or not that was accepted. */
  readonly value: T | undefined;
  readonly thrown: unknown;
  readonly outcome: Outcome<T> | undefined;
  /** Only a run that can be cut short has one. */
  readonly scope: Scope | undefined;
  /** What it says of the service. */
  readonly result: GuardResult;
}

/** Looks after the HTTP responses that a user's function returns. Its methods mean what a `Call`'s do. */
export interface Responses {
  inspect(value: unknown, classifiers: readonly Classifier[]): Failure | GiveUp | undefined;
  onFailure(failure: Failure, run: Run<unknown>): void;
  veto(run: Run<unknown>): StoppedBy | undefined;
  release(run: Run<unknown>, taken: boolean): void;
  giveUp(end: GiveUp, attempts: number, lastFailed: Run<unknown> | undefined): unknown;
  /** A catch has given the caller `result` in place of the run's response. */
  replace(run: Run<unknown>, result: unknown): void;
}
