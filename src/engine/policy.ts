import { askBackoff, type Backoff } from '../backoff/backoff';
import type { Shaper } from '../backoff/modifiers';
import { constant } from '../backoff/strategies';
import { badInput } from '../check';
import type { Classifier } from '../errors/classifier';
import type { Finder, Thrown } from '../errors/matcher';
import type { Predicate } from '../maybe-async';
import type { ErrorChannel } from '../observe/error-channel';
import type { Observer, StoppedBy, StopReason } from '../observe/events';
import type { Gates } from './admission';
import type { Cutoff } from './cutoff';
import type { HandlerFinder } from './handlers';
import type { Poll } from './polling';
import type { Responses } from './run';
import { RUN_ONCE, type Runner } from './runner';

/** What a catch handler is told beside the matched error. */
export interface CatchContext {
  /** What the call would have rejected with. The matched error is this, or is wrapped in it. */
  readonly error: unknown;
  readonly attempts: number;
  readonly stopReason: StopReason;
  /** What said no to a retry, if something did. */
  readonly stoppedBy?: StoppedBy | undefined;
  /** The caller's, if there is one. */
  readonly signal: AbortSignal | undefined;
}

export interface Catch {
  readonly find: Finder;
  readonly handle: (error: Thrown, context: CatchContext) => unknown;
}

/** How often to retry, and how long to wait. The executor has one, and so has each rule. */
export interface Schedule {
  /** `undefined` until `withRetries` is called, which rules need to know. */
  readonly retries: number | undefined;
  readonly backoff: Backoff;
}

export interface CompiledRule extends Schedule {
  readonly find: Finder;
}

/** Everything the builder has gathered. It is never changed, and holds nothing of an execution. */
export interface Policy extends Schedule {
  readonly shape: Shaper;
  readonly random: () => number;

  /** A count for one request, which holds over the executor's and over each rule's. */
  readonly retriesOverride: number | undefined;

  // Each of these limits is `Infinity` where there is none.
  readonly maxDuration: number;
  readonly timeout: number;
  readonly deadline: number;
  readonly maxHint: number;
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
  readonly gates: Gates | undefined;
  readonly priority: number;
  readonly runner: Runner;
}

/** Lists every key, so that all policies have one shape and reading them stays fast. */
export const DEFAULT_POLICY: Policy = {
  retries: undefined,
  backoff: /* @__PURE__ */ constant(1000),
  shape: askBackoff,
  random: () => Math.random(),
  retriesOverride: undefined,
  maxDuration: Infinity,
  timeout: Infinity,
  deadline: Infinity,
  maxHint: Infinity,
  Cutoff: undefined,
  unref: false,
  shutdown: undefined,
  atMostOnce: false,
  classifiers: [],
  responses: undefined,
  knowsEveryFailure: false,
  handlers: [],
  rules: undefined,
  eachError: false,
  filters: [],
  comparators: [],
  panics: false,
  poll: undefined,
  catches: [],
  name: undefined,
  observers: [],
  channel: undefined,
  gates: undefined,
  priority: 0,
  runner: RUN_ONCE,
};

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

/** Whether an attempt that succeeds is nobody's business but the caller's. */
export function isPlain(policy: Policy): boolean {
  const { observers, gates, runner, poll } = policy;
  return !(hasTimeLimit(policy) || observers.length || gates || poll) && runner === RUN_ONCE;
}

/** The policy of what a user hands over as an executor. */
export function anyPolicyOf(setting: string, executor: { readonly policy: Policy }): Policy {
  const policy = executor?.policy;
  return policy?.catches ? policy : badInput(setting, 'an Executor', executor);
}

/** The same, for an interface with a fixed result type. */
export function policyOf(setting: string, executor: { readonly policy: Policy }): Policy {
  const policy = anyPolicyOf(setting, executor);
  if (policy.catches.length) badInput(setting, 'an Executor with no catch', 'withCatch');
  return policy;
}

/** The same, for streams and jobs, whose attempts cannot overlap and may be repeated after a crash or a cut. */
export function resumablePolicyOf(setting: string, executor: { readonly policy: Policy }): Policy {
  const policy = policyOf(setting, executor);
  if (policy.atMostOnce) badInput(setting, 'an Executor that may repeat work', 'withAtMostOnce');
  return policy.runner === RUN_ONCE
    ? policy
    : badInput(setting, 'an Executor that does not hedge', 'withHedge');
}

/** For an interface whose results are not the user's to poll on. */
export function checkNoPolling(setting: string, { poll }: Policy): void {
  if (poll) badInput(setting, 'an Executor that does not poll', 'withResultComparator');
}
