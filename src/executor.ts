import { type Backoff, checkBackoff } from './backoff/backoff';
import * as modifiers from './backoff/modifiers';
import { constant } from './backoff/strategies';
import {
  checkCap,
  checkChoice,
  checkFinite,
  checkFraction,
  checkFunction,
  checkName,
  checkOperation,
  checkOptions,
  checkCount,
  checkTimeLimit,
  checkWhole,
  badInput,
  badNumber,
} from './check';
import {
  type AttemptContext,
  type CallOptions,
  checkCallOptions,
  checkSignal,
  FunctionCall,
  NO_OPTIONS,
  type Operation,
  run,
  type Settled,
  SettledCall,
} from './engine/doors/calls';
import {
  type CatchContext,
  type ClassifierWithTraits,
  compileHandler,
  compileRules,
  Cutoff,
  DEFAULT_PLAN,
  DEFAULT_SCHEDULE,
  type Schedule,
  type HandlerAnswer,
  type HandlerContext,
  type Plan,
  pollWhile,
  previewDelays,
  type Rule,
  withCallDeadline,
} from './engine/doors/plans';
import type { Classifier } from './errors/classifier';
import { compileMatcher, type Matched, type Matcher, type Thrown } from './errors/matcher';
import { ALL } from './errors/states';
import type { MaybeAsync } from './maybe-async';
import { ErrorChannel } from './observe/error-channel';
import {
  checkObserver,
  type GiveUpEvent,
  type Observer,
  OBSERVER_METHODS,
  type RetryEvent,
  type SuccessEvent,
} from './observe/events';
import type { CircuitBreaker } from './guards/breaker/circuit-breaker';
import { type CustomGuard, customGate } from './guards/custom-guard';
import { addGate } from './guards/gate-chain';
import type { Guard, GuardName } from './guards/guard';
import type { Hedge } from './guards/hedge';
import type { PerKey } from './guards/per-key';
import type { Throttle } from './guards/throttle/throttle';
import type { RetryBudget } from './guards/retry-budget';

/** Says whether to retry an error. It may be async, to refresh a token for instance. */
export type ErrorHandler<E = Thrown, Answer extends HandlerAnswer = HandlerAnswer> = (
  error: E,
  context: HandlerContext,
) => MaybeAsync<Answer>;

/** The options of `withRules`. */
export interface RulesOptions {
  /**
   * `'first-error'`, the default: the first failure picks the count and the delays for the whole
   * execution. `'each-error'`: every failure picks its own rule, and each rule counts for itself.
   */
  readonly match?: 'first-error' | 'each-error' | undefined;
}

type ListKey = 'handlers' | 'filters' | 'comparators' | 'catches' | 'observers';

function executorOf<F>(plan: Plan, schedule: Schedule): Executor<F> {
  const executor = new Executor<F>();
  executor.plan = plan;
  executor.schedule = schedule;
  return executor;
}

function derive<F>(from: Executor<unknown>, change: Partial<Plan>): Executor<F> {
  return executorOf({ ...from.plan, ...change }, from.schedule);
}

/** `addition` names one of the policy's lists, and gives an item for it. */
function append<F>(
  from: Executor<unknown>,
  addition: { [K in ListKey]?: Plan[K][number] },
): Executor<F> {
  const key = Object.keys(addition)[0] as ListKey;
  return derive(from, { [key]: [...from.plan[key], addition[key]] });
}

function guard<F>(
  from: Executor<F>,
  setting: string,
  given: unknown,
  name: GuardName,
): Executor<F> {
  const change = (given as Partial<Guard> | undefined)?.addTo?.(from.plan, name);
  return derive(from, change ?? badInput(setting, `a ${name}`, given));
}

function adjust<F>(from: Executor<F>, adjustment: modifiers.Adjustment): Executor<F> {
  return derive(from, { shape: modifiers.adjusted(from.plan.shape, adjustment) });
}

/**
 * Runs a failing operation again. With no settings it retries once, after 1000 ms. All durations
 * are milliseconds. `Fallback` is what its catch handlers can return.
 *
 * An executor is **immutable**: each `with…` or `on…` returns a new one, so one can be shared by any
 * number of concurrent calls, and `executor.withRetries(3);` as a bare statement changes nothing.
 *
 * @example
 * await new Executor().withRetries(2).withBackoff(exponentialDelayBackoff(100, 2)).execute(fn);
 */
export class Executor<Fallback = never> {
  /** @internal */
  plan: Plan = DEFAULT_PLAN;
  /** @internal */
  schedule: Schedule = DEFAULT_SCHEDULE;

  /** Only a type: it lets the compiler tell an executor with a catch from one without. */
  declare readonly fallbackType?: [Fallback];

  constructor();
  constructor(settings?: unknown) {
    if (settings !== undefined) badInput('new Executor', 'no arguments', settings);
  }

  /** Runs `fn` until it succeeds or retrying ends, and then rejects with the value last thrown. */
  execute<T>(
    fn: (context: AttemptContext) => T,
    options?: CallOptions,
  ): Promise<Awaited<T> | Fallback> {
    checkFunction('execute', fn);
    const checked = checkCallOptions('execute: options', options);
    const plan = withCallDeadline(this.plan, checked.deadline);
    return run(
      new FunctionCall(plan, this.schedule, fn as Operation<Awaited<T>>, checked),
      plan.runner,
    );
  }

  /** Like `execute`, but never rejects: it resolves with a report of how the execution ended. */
  executeSettled<T>(
    fn: (context: AttemptContext) => T,
    options?: CallOptions,
  ): Promise<Settled<Awaited<T> | Fallback>> {
    checkFunction('executeSettled', fn);
    const checked = checkCallOptions('executeSettled: options', options);
    const plan = withCallDeadline(this.plan, checked.deadline);
    const call = new SettledCall(plan, this.schedule, fn as Operation<Awaited<T>>, checked);
    return call.settle(this.plan.runner, (settled) => settled);
  }

  /** Returns a retrying function with the same name, parameters and `this` as `fn`. */
  wrap<This, Args extends unknown[], T>(
    fn: (this: This, ...args: Args) => T,
  ): (this: This, ...args: Args) => Promise<Awaited<T> | Fallback> {
    checkOperation('wrap', fn);
    const { plan, schedule } = this;
    function wrapped(this: This, ...args: Args): Promise<Awaited<T> | Fallback> {
      // Unlike a closure, a bound function takes no frame of a stack trace.
      const operation = Reflect.apply.bind(undefined, fn, this, args) as Operation<Awaited<T>>;
      return run(new FunctionCall(plan, schedule, operation, NO_OPTIONS), plan.runner);
    }
    return Object.defineProperty(wrapped, 'name', { value: fn.name });
  }

  /** The delays, at most `limit` of them, that a call would wait if it always failed at once. */
  previewDelays(limit = 100): number[] {
    return previewDelays(this.plan, this.schedule, checkWhole('previewDelays', limit, 0));
  }

  /** Retries `retries` times, so makes one more attempt than that. 0 means one attempt, whatever the rules say. */
  withRetries(retries: number): Executor<Fallback> {
    return executorOf(this.plan, {
      retries: checkCount('withRetries', retries),
      backoff: this.schedule.backoff,
    });
  }

  /** Starts no retry later than `ms` after the execution began. A running attempt is left alone. */
  withMaxDuration(ms: number): Executor<Fallback> {
    return derive(this, { maxDuration: checkCap('withMaxDuration', ms) });
  }

  /** Fails an attempt with `TimeoutError` after `ms`, and aborts its signal. */
  withTimeout(ms: number): Executor<Fallback> {
    return derive(this, { timeout: checkTimeLimit('withTimeout', ms), Cutoff });
  }

  /** Ends the whole execution after `ms`, with a `TimeoutError` whose `cause` is the last error. */
  withDeadline(ms: number): Executor<Fallback> {
    return derive(this, { deadline: checkTimeLimit('withDeadline', ms), Cutoff });
  }

  /**
   * Once `signal` aborts, nothing waits and nothing is retried, but attempts in flight are left to
   * finish. A call that it ends gives its last error, with the stop reason `'shutdown'`.
   */
  withShutdown(signal: AbortSignal): Executor<Fallback> {
    return derive(this, { shutdown: checkSignal('withShutdown', signal) });
  }

  /** Lets the process exit during a wait. */
  withUnrefTimers(): Executor<Fallback> {
    return derive(this, { unref: true });
  }

  /** Sets the strategy that chooses delays. Modifiers apply on top of it, in the order written. */
  withBackoff(backoff: Backoff): Executor<Fallback> {
    return executorOf(this.plan, {
      retries: this.schedule.retries,
      backoff: checkBackoff('withBackoff', backoff),
    });
  }

  /** Waits `ms` before every retry; short for `withBackoff(fixedDelayBackoff(ms))`. */
  withDelay(ms: number): Executor<Fallback> {
    return this.withBackoff(constant(checkFinite('withDelay', ms)));
  }

  /** Raises each delay to at least `ms`. */
  withMinDelay(ms: number): Executor<Fallback> {
    return adjust(this, modifiers.floor(checkFinite('withMinDelay', ms)));
  }

  /** Caps each delay at `ms`. Jitter written before it is capped; jitter after it is not. */
  withMaxDelay(ms: number): Executor<Fallback> {
    return adjust(this, modifiers.cap(checkCap('withMaxDelay', ms)));
  }

  /** Makes the first retry at once, and then starts the delays from their beginning. */
  withFirstRetryNoDelay(): Executor<Fallback> {
    return derive(this, { shape: modifiers.firstRetryNoDelay(this.plan.shape) });
  }

  /** Adds `ms` to each delay. */
  withFixedJitter(ms: number): Executor<Fallback> {
    return adjust(this, modifiers.fixedJitter(checkFinite('withFixedJitter', ms)));
  }

  /** Moves each delay by up to ± `ms`, drawn for each retry. */
  withRandomJitter(ms: number): Executor<Fallback> {
    return adjust(this, modifiers.randomJitter(checkFinite('withRandomJitter', ms)));
  }

  /** Moves each delay by up to ± `ms`, drawn once for each execution. */
  withUniformJitter(ms: number): Executor<Fallback> {
    return adjust(this, modifiers.uniformJitter(checkFinite('withUniformJitter', ms)));
  }

  /** Moves each delay by up to ± `fraction` of itself; 0.05 is 5%. */
  withProportionalJitter(fraction: number): Executor<Fallback> {
    checkFraction('withProportionalJitter', fraction);
    return adjust(this, modifiers.proportionalJitter(fraction));
  }

  /** Draws each delay from [0, delay). */
  withFullJitter(): Executor<Fallback> {
    return adjust(this, modifiers.fullJitter);
  }

  /** Draws each delay from [delay / 2, delay]. */
  withEqualJitter(): Executor<Fallback> {
    return adjust(this, modifiers.equalJitter);
  }

  /** Replaces `Math.random` for every draw. */
  withRandom(random: () => number): Executor<Fallback> {
    checkFunction('withRandom', random);
    return derive(this, { random: () => checkFraction('withRandom', random()) });
  }

  /**
   * Lets `classifier` tell which errors are worth retrying, and how soon. They add up, and the first
   * that answers wins. `retry-executor/classifiers` has those for HTTP, gRPC and databases.
   */
  withClassifier(classifier: Classifier): Executor<Fallback> {
    const { traits } = checkFunction<ClassifierWithTraits>('withClassifier', classifier);
    return derive(this, { ...traits, classifiers: [...this.plan.classifiers, classifier] });
  }

  /**
   * Retries only a failure that proves the call was not applied, such as a refused connection or a
   * 429, so that a write is never applied twice. A classifier says which failures those are.
   *
   * @example new Executor().withRetries(3).withClassifier(postgresErrors).withAtMostOnce()
   */
  withAtMostOnce(): Executor<Fallback> {
    return derive(this, { atMostOnce: true });
  }

  /** Retries only errors that match. It adds up with other filters. */
  withError(matcher: Matcher): Executor<Fallback> {
    return append(this, { filters: compileMatcher('withError', matcher) });
  }

  /** Retries only errors that `predicate`, which may be async, accepts. It adds up likewise. */
  withErrorComparator(predicate: (error: Thrown) => unknown): Executor<Fallback> {
    return append(this, { comparators: checkFunction('withErrorComparator', predicate) });
  }

  /** Retries panics too: a `TypeError`, `ReferenceError` or `RangeError` from a bug. */
  withPanic(): Executor<Fallback> {
    return derive(this, { panics: true });
  }

  /** Polls: retries while `predicate` is true of the result, then throws `UnexpectedResultError`. */
  withResultComparator(predicate: (result: Thrown) => unknown): Executor<Fallback> {
    checkFunction('withResultComparator', predicate);
    return derive(this, { poll: pollWhile(this.plan.poll, predicate) });
  }

  /**
   * Lets `handler` say whether to retry the errors that match, or with no matcher `States.ALL`. The
   * first handler that matches decides, and none is called when no retry is left.
   *
   * @example executor.withErrorHandler(RateLimited, (error) => ({ retryAfter: error.wait }))
   */
  withErrorHandler<const A extends HandlerAnswer>(
    handler: ErrorHandler<Thrown, A>,
  ): Executor<Fallback>;
  withErrorHandler<const M extends Matcher, const A extends HandlerAnswer>(
    matcher: M,
    handler: ErrorHandler<Matched<M>, A>,
  ): Executor<Fallback>;
  withErrorHandler(...args: [ErrorHandler] | [Matcher, ErrorHandler]): Executor<Fallback> {
    const [matcher = ALL, handler] = args.length === 2 ? args : [ALL, args[0]];
    return append(this, { handlers: compileHandler(matcher, handler) });
  }

  /**
   * Gives errors their own counts and delays, in place of any earlier rules. The first matching rule
   * wins. An error that matches none is retried only if `withRetries` is called too.
   *
   * @example executor.withRules([{ errorEquals: [States.Timeout], maxRetries: 5, baseDelay: 200 }])
   */
  withRules(rules: readonly Rule[], options: RulesOptions = {}): Executor<Fallback> {
    const { match = 'first-error' } = checkOptions('withRules: options', options, ['match']);
    const mode = checkChoice('withRules: match', match, ['first-error', 'each-error']);
    return derive(this, {
      rules: compileRules('withRules: rules', rules),
      eachError: mode === 'each-error',
    });
  }

  /**
   * Supplies the result once retrying has ended with a matching error. The first match wins. It
   * does not run on the caller's abort, nor when a callback was at fault.
   */
  withCatch<const M extends Matcher, R>(
    matcher: M,
    handler: (error: Matched<M>, context: CatchContext) => R,
  ): Executor<Fallback | Awaited<R>> {
    const find = compileMatcher('withCatch', matcher);
    return append(this, { catches: { find, handle: checkFunction('withCatch', handler) } });
  }

  /**
   * Asks a guard of your own before each attempt. Custom guards run before the built-in ones, in the
   * order that they were added.
   *
   * @example executor.withGuard({ acquire() { if (isClosed()) throw new RejectedError('Closed'); } })
   */
  withGuard(custom: CustomGuard | PerKey<CustomGuard>): Executor<Fallback> {
    const gate = customGate(custom);
    return gate
      ? derive(this, addGate(this.plan, 'CustomGuard', gate))
      : guard(this, 'withGuard', custom, 'CustomGuard');
  }

  /** Retries only while the budget, which executors can share, allows it. Budgets add up. */
  withBudget(budget: RetryBudget | PerKey<RetryBudget>): Executor<Fallback> {
    return guard(this, 'withBudget', budget, 'RetryBudget');
  }

  /** Rejects with `CircuitOpenError`, and runs nothing, while the breaker is open. Breakers add up. */
  withCircuitBreaker(breaker: CircuitBreaker | PerKey<CircuitBreaker>): Executor<Fallback> {
    return guard(this, 'withCircuitBreaker', breaker, 'CircuitBreaker');
  }

  /** Queues attempts, and starts them no faster than the service can take them. Throttles add up. */
  withThrottle(throttle: Throttle | PerKey<Throttle>): Executor<Fallback> {
    return guard(this, 'withThrottle', throttle, 'Throttle');
  }

  /** In a throttle's queue, calls with a higher `priority` go first. The default is 0. */
  withPriority(priority: number): Executor<Fallback> {
    if (!Number.isFinite(priority)) badNumber('withPriority', 'a finite number', priority);
    return derive(this, { priority });
  }

  /** Starts a second copy of an attempt that is slow, and takes the first to succeed. */
  withHedge(hedge: Hedge | PerKey<Hedge>): Executor<Fallback> {
    return guard(this, 'withHedge', hedge, 'Hedge');
  }

  /** Labels this executor's events. */
  withName(name: string): Executor<Fallback> {
    return derive(this, { name: checkName('withName', name) });
  }

  /** Adds an object that has any of `onRetry`, `onSuccess`, `onGiveUp`, `onHedge` and `onHold`. */
  withObserver(observer: Observer): Executor<Fallback> {
    return append(this, { observers: checkObserver('withObserver', observer, OBSERVER_METHODS) });
  }

  /** Adds a listener for each retry, called before its delay. */
  onRetry(listener: (event: RetryEvent) => unknown): Executor<Fallback> {
    return append(this, { observers: { onRetry: checkFunction('onRetry', listener) } });
  }

  /** Adds a listener for each execution that succeeds. */
  onSuccess(listener: (event: SuccessEvent) => unknown): Executor<Fallback> {
    return append(this, { observers: { onSuccess: checkFunction('onSuccess', listener) } });
  }

  /** Adds a listener for each execution that stops without a success, called before any catch. */
  onGiveUp(listener: (event: GiveUpEvent) => unknown): Executor<Fallback> {
    return append(this, { observers: { onGiveUp: checkFunction('onGiveUp', listener) } });
  }

  /** Turns on `errorChannel`, which buffers `capacity` errors (default 256) for each reader. */
  withErrorChannel(options: { capacity?: number | undefined } = {}): Executor<Fallback> {
    const { capacity = 256 } = checkOptions('withErrorChannel: options', options, ['capacity']);
    const channel = new ErrorChannel(checkWhole('withErrorChannel: capacity', capacity, 1));
    return derive(this, { channel });
  }

  /** The error of every failed attempt, here and in derived executors. Needs `withErrorChannel`. */
  get errorChannel(): ErrorChannel {
    return this.plan.channel ?? badInput('errorChannel', 'a call of withErrorChannel()', undefined);
  }
}
