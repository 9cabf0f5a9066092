import type { Failure } from '../errors/failure';
import type { MaybeAsync } from '../maybe-async';
import type { CallLabels } from '../observe/events';
import type { Attempt, Next } from './attempt';
import type { AttemptContext } from './attempt-context';
import type { Execution } from './execution';
import type { GiveUp, Refusal } from './outcome';
import type { Policy } from './policy';

/** What is run, and what only it knows. A function, a request, a stream's read and a job are calls. */
export interface Call<T> {
  readonly policy: Policy;
  /** The caller's. */
  readonly signal: AbortSignal | undefined;
  readonly key: string | undefined;
  readonly meta: unknown;
  /** Takes the place of the policy's. */
  readonly runner?: Runner;
  /** Whether two copies must never be in flight together. */
  readonly runsAlone?: boolean;
  /** Whether its first attempt carries on work that has passed the gates before. */
  readonly underway?: boolean;
  /** For a call that can wait elsewhere: the longest that it should be held in a queue here. */
  readonly patience?: number;
  /** For the same: aborts when it should leave that queue, refused. */
  readonly recall?: AbortSignal;

  send(context: AttemptContext): MaybeAsync<T>;
  /** The call that a second copy should go to, if not this one. */
  alternative?(): Call<T> | undefined;
  /** Gives an event a `key` and a `meta` that are worked out only if they are read. */
  labelLazily?(event: object): void;

  /** Whether a value is a failure, although `send` resolved with it. */
  isFailure?(value: T): boolean;
  /** The error that stands for such a value. */
  errorFor?(value: T): Error;
  /** The refusal that a thrown value stands for, if it says "not now" and is no failure. */
  refusalIn?(thrown: unknown): Refusal | undefined;
  onFailure?(failure: Failure, attempt: Attempt<T>): void;
  /** Whether running again is safe. Nothing overrules a no. */
  canResend?(failure: Failure, attempt: Attempt<T>): boolean;
  /** The call's own test of what is worth retrying, which filters and handlers can only narrow. */
  accepts?(failure: Failure, attempt: Attempt<T>): MaybeAsync<unknown>;

  /** A retry has been granted, and its delay is about to begin. */
  onRetry?(execution: Execution<T>, delay: number): void;
  /** Gets ready for a retry, after its delay. `false` calls it off as unsafe after all. */
  prepare?(execution: Execution<T>): MaybeAsync<false | void>;

  /** Frees what an attempt gave, which nobody will take. By default, `closeUnread`. */
  discard?(attempt: Attempt<T>): void;
  /** Lets the caller's abort reach what an attempt gave. By default, `Scope.closeAfter`. */
  handOver?(attempt: Attempt<T>): void;
  /** Gives the caller's result after all, or throws. By default, it throws the error. */
  giveUp?(end: GiveUp, execution: Execution<T>): MaybeAsync<T>;
}

/** Makes one attempt, as the count sees it, out of several runs: at once, or one after another. */
export interface Runner {
  /** Runs `first`, or others in its place, and gives `next` the one whose outcome stands. */
  run<T, R>(first: Attempt<T>, next: Next<T, R>): MaybeAsync<R>;
}

/** Adds to an event what tells this call's from another's. */
export function labelled<T, E extends object>(call: Call<T>, fields: E): E & CallLabels {
  const event = fields as E & { -readonly [K in keyof CallLabels]: CallLabels[K] };
  event.name = call.policy.name;
  if (call.labelLazily) {
    call.labelLazily(event);
  } else {
    event.key = call.key;
    event.meta = call.meta;
  }
  return event;
}
