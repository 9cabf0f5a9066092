import type { Backoff } from '../backoff/backoff';
import type { Shaper } from '../backoff/modifiers';
import type { Classifier } from '../errors/classifier';
import type { Finder, Thrown } from '../errors/matcher';
import type { Predicate } from '../maybe-async';
import type { ErrorChannel } from '../observe/error-channel';
import type { Meta, Observer, StoppedBy, StopReason } from '../observe/events';
import type { Cutoff } from './cutoff';
import type { Gate } from './gate';
import type { HandlerFinder } from './handlers';
import type { Poll } from './polling';
import type { Responses } from './run';

/** What a catch handler is told beside the matched error. */
export interface CatchContext {
  /** What the call would have rejected with. The matched error is this, or is wrapped in it. */
  readonly error: unknown;
  readonly attempts: number;
  readonly stopReason: StopReason;
  /** What said no to a retry, if something did. */
  readonly stoppedBy?: StoppedBy | undefined;
  /** The call's `key` and `meta`. */
  readonly key: string | undefined;
  readonly meta: Meta;
  /** The caller's, if there is one. */
  readonly signal: AbortSignal | undefined;
}

export interface Catch {
  readonly find: Finder;
  readonly handle: (error: Thrown, context: CatchContext) => unknown;
}

/**
 * How often to retry, and how long to wait. The executor has one, and so has each rule. It stands apart
 * from the policy, which is too large to copy for each call of a chain that is built inline.
 */
export interface Schedule {
  /** `undefined` until `withRetries` is called, which rules need to know. */
  readonly retries: number | undefined;
  readonly backoff: Backoff;
}

export interface CompiledRule extends Schedule {
  readonly find: Finder;
}

/** What the builder has gathered for attempts and decisions. It is never changed, and holds nothing of an execution. */
export interface Policy {
  readonly shape: Shaper;
  readonly random: () => number;

  /** A count for one request, which holds over the executor's and over each rule's. */
  readonly retriesOverride: number | undefined;

  /** Each of these four is `Infinity` where there is none. */
  readonly maxDuration: number;
  readonly timeout: number;
  readonly deadline: number;
  readonly maxHint: number;
  /** The executor's own deadline. It is set only where one call has a shorter one. */
  readonly ownDeadline: number | undefined;
  /** Set by whatever can cut an attempt short, so that other bundles leave the class out. */
  readonly Cutoff: typeof Cutoff | undefined;
  readonly unref: boolean;
  readonly shutdown: AbortSignal | undefined;

  readonly atMostOnce: boolean;
  readonly classifiers: readonly Classifier[];
  /** Set by `httpErrors`, so that other bundles leave the code out. Read it with `responsesOf`. */
  readonly responses: Responses | undefined;
  /** Whether a classifier knows every failure of its service, so that any other error is the function's own. */
  readonly knowsEveryFailure: boolean;
  readonly handlers: readonly HandlerFinder[];
  readonly rules: readonly CompiledRule[] | undefined;
  readonly eachError: boolean;
  readonly filters: readonly Finder[];
  readonly comparators: readonly Predicate<Thrown>[];
  readonly panics: boolean;
  readonly poll: Poll | undefined;
  readonly catches: readonly Catch[];

  readonly name: string | undefined;
  readonly observers: readonly Observer[];
  readonly channel: ErrorChannel | undefined;
  /** All of its guards as one. */
  readonly gate: Gate | undefined;
  readonly priority: number;
}

/** A classifier that brings more than its answers to an executor. */
export type ClassifierWithTraits = Classifier & {
  readonly traits?: Partial<Pick<Policy, 'responses' | 'knowsEveryFailure'>>;
};

/** What looks after the responses that attempts return. A result comparator decides in its place. */
export function responsesOf({ responses, poll }: Policy): Responses | undefined {
  return poll ? undefined : responses;
}

/** Whether anything needs to know when the execution began. */
export function isTimed({ maxDuration, deadline, observers }: Policy): boolean {
  return maxDuration < Infinity || deadline < Infinity || observers.length > 0;
}

export function hasTimeLimit({ timeout, deadline, maxDuration }: Policy): boolean {
  return timeout < Infinity || deadline < Infinity || maxDuration < Infinity;
}
