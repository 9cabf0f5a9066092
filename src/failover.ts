import { checkArray, checkFunction, badInput } from './check';
import { Attempt, type Next } from './engine/attempt';
import type { AttemptContext } from './engine/attempt-context';
import type { Call, Runner } from './engine/call';
import { type CallOptions, checkCallOptions, checkKey } from './engine/call-options';
import { fitInTime } from './engine/decision';
import { FunctionCall } from './engine/function-call';
import type { Gate } from './engine/gate';
import { run } from './engine/loop';
import { type Outcome, type Stop, stop } from './engine/outcome';
import { anyPolicyOf, type Policy } from './engine/policy';
import { askHandler, ifRetryable, obstacleTo } from './engine/step';
import type { Failure } from './errors/failure';
import type { Executor } from './executor';
import { andThen, type MaybeAsync } from './maybe-async';

/** The options of `failover`. */
export type FailoverOptions = Omit<CallOptions, 'key'>;

/** A timer may fire this much early, which must not make a key wait for another round. */
const TIMER_SLACK = 2;

/** The call to one key. */
class Route<T> implements Call<T> {
  readonly policy: Policy;
  readonly signal: AbortSignal | undefined;
  readonly meta: unknown;
  /** Whether it has had its turn in this round. */
  tried = false;
  /** Whether it has turned the caller's credentials away, which no later round can change. */
  rejected = false;
  /** When its own hint runs out. */
  private freeAt = 0;

  constructor(
    private readonly whole: FailoverCall<T>,
    readonly key: string,
    private readonly operation: (key: string, context: AttemptContext) => MaybeAsync<T>,
  ) {
    this.policy = whole.policy;
    this.signal = whole.signal;
    this.meta = whole.meta;
  }

  send(context: AttemptContext): MaybeAsync<T> {
    const { operation } = this;
    this.tried = true;
    return operation(this.key, context);
  }

  alternative(): Call<T> | undefined {
    return this.whole.nextRoute();
  }

  onFailure({ hint, markedDelay, tryElsewhere }: Failure): void {
    this.rejected = tryElsewhere;
    this.holdFor(Math.max(hint, markedDelay));
  }

  holdFor(ms: number): void {
    if (ms) this.freeAt = Math.max(this.freeAt, performance.now() + ms);
  }

  hintLeft(): number {
    const left = this.freeAt && this.freeAt - performance.now();
    return left > TIMER_SLACK ? Math.round(left) : 0;
  }

  closedFor(): number {
    return Math.max(
      this.hintLeft(),
      this.longest((gate) => gate.closedFor?.(this)),
    );
  }

  backlog(): number {
    return this.longest((gate) => gate.backlogFor?.(this));
  }

  /** A gate that all keys share is no reason to prefer one. */
  private longest(ask: (gate: Gate) => number | undefined): number {
    return this.policy.gates.reduce(
      (most, gate) => Math.max(most, (gate.keyed && ask(gate)) || 0),
      0,
    );
  }
}

function least<T>(routes: Route<T>[], measure: (route: Route<T>) => number): Route<T> | undefined {
  const measures = routes.map(measure);
  return routes[measures.indexOf(Math.min(...measures))];
}

/** Each of its attempts is a round of the keys. */
class FailoverCall<T> extends FunctionCall<T> implements Runner {
  /** The key that the next round will start at, whose gates are asked for the retry. */
  declare key: string | undefined;
  readonly runner: Runner = this;
  routes: Route<T>[] = [];

  /** The first key that is free and has not had its turn, or else the one with the least backlog. */
  nextRoute(): Route<T> | undefined {
    const isOpen = (route: Route<T>): boolean => !route.tried && !route.closedFor();
    return (
      this.routes.find((route) => isOpen(route) && !route.backlog()) ??
      least(this.routes.filter(isOpen), (route) => route.backlog())
    );
  }

  run<U, R>(round: Attempt<U>, next: Next<U, R>): MaybeAsync<R> {
    return (this as unknown as FailoverCall<U>).startRound(round, next);
  }

  private startRound<R>(round: Attempt<T>, next: Next<T, R>): MaybeAsync<R> {
    const { execution } = round;
    const usable = this.routes.filter(({ rejected }) => !rejected);
    if (usable.length) this.routes = usable;
    for (const route of this.routes) route.tried = false;
    const route = this.nextRoute() ?? this.soonest();
    const hint = route.hintLeft();
    if (!hint) return this.tryRoute(route, round, next);

    // The key that the delay was chosen for has closed since.
    const wait = fitInTime(this.policy, hint, { hint: 0, markedDelay: 0 }, execution.elapsed());
    if (wait === null) return next(round.end(stop('out-of-time', execution.lastError)));
    return execution.sleep(wait).then(() => {
      execution.wakeUp();
      return this.tryRoute(route, round, next);
    });
  }

  private tryRoute<R>(
    route: Route<T>,
    round: Attempt<T>,
    next: Next<T, R>,
    failed?: Attempt<T>,
  ): MaybeAsync<R> {
    const { execution, number } = round;
    const attempt = new Attempt(execution, route, number);
    const onEnd = (ended: Attempt<T>): MaybeAsync<R> => {
      const outcome = ended.outcome as Outcome<T>;
      if (outcome.type === 'done' || outcome.type === 'stop') return next(ended);
      route.tried = true;
      const lastFailed = outcome.type === 'failed' ? ended : failed;
      const following = this.nextRoute();
      if (!following) return next(lastFailed ? this.endRound(lastFailed) : ended);
      if (outcome.type === 'refused') return this.tryRoute(following, round, next, failed);

      return andThen(mayMoveOn(ended, outcome), (end) => {
        ended.reportDecided();
        return end ? next(round.end(end)) : this.tryRoute(following, round, next, ended);
      });
    };
    const { runner } = this.policy;
    return runner ? runner.run(attempt, onEnd) : attempt.run(onEnd);
  }

  /** The retry waits for the key that is free soonest, and not for the one that failed last. */
  private endRound(failed: Attempt<T>): Attempt<T> {
    const soonest = this.soonest();
    this.key = soonest.key;
    Object.assign(failed.outcome as Failure, { hint: soonest.hintLeft(), markedDelay: 0 });
    return failed;
  }

  private soonest(): Route<T> {
    return least(this.routes, (route) => route.closedFor()) as Route<T>;
  }
}

/** Gives a `Stop` unless the failure could be retried. A handler's `retryAfter` holds its key back. */
function mayMoveOn<T>(attempt: Attempt<T>, failure: Failure): MaybeAsync<Stop | undefined> {
  if (failure.tryElsewhere && failure.marked === undefined) return obstacleTo(attempt, failure);
  const hold = (delay: number): undefined => void (attempt.call as Route<T>).holdFor(delay);
  return ifRetryable(attempt, failure, (verdict) =>
    verdict === true ? undefined : askHandler(attempt, failure, verdict, 0, hold),
  );
}

function checkKeys(keys: readonly string[]): string[] {
  const checked = // Naming each key's place costs more than the rest of a call, so that waits for a bad one.
    Array.isArray(keys) && keys.every((key) => typeof key === 'string')
      ? [...keys]
      : checkArray('failover: keys', keys, checkKey);
  const repeated = checked.find((key, index) => checked.indexOf(key) !== index);
  if (repeated !== undefined) badInput('failover: keys', 'no key twice', repeated);
  return checked.length
    ? checked
    : badInput('failover: keys', 'at least one key', keys, RangeError);
}

/**
 * Runs `fn` for each key in turn until one succeeds. Moving on spends no retry: a round in which
 * every key fails is one failed attempt. With `perKey` gates, a key that is down is skipped.
 *
 * @example failover(executor, ['primary', 'backup'], (key, { signal }) => ask(key, signal))
 */
export function failover<const Key extends string, T, Fallback = never>(
  executor: Executor<Fallback>,
  keys: readonly Key[],
  fn: (key: Key, context: AttemptContext) => T,
  options?: FailoverOptions,
): Promise<Awaited<T> | Fallback> {
  const policy = anyPolicyOf('failover: executor', executor);
  const checked = checkKeys(keys);
  const operation = checkFunction('failover', fn) as (
    key: string,
    context: AttemptContext,
  ) => Awaited<T>;
  const { signal, meta } = checkCallOptions('failover: options', options, ['signal', 'meta']);
  const [key] = checked as [string];
  const call = new FailoverCall({ policy }, (context) => operation(key, context), {
    signal,
    key,
    meta,
  });
  call.routes = checked.map((key) => new Route(call, key, operation));
  return run(call, false);
}
