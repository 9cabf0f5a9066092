import { badInput, checkArray, checkFunction } from './check';
import { Attempt } from './engine/attempt';
import type { AttemptContext } from './engine/attempt-context';
import type { Call, Operation } from './engine/call';
import { type CallOptions, checkCallOptions, checkKey, type Cost } from './engine/call-options';
import { fitInTime } from './engine/decision';
import type { Execution } from './engine/execution';
import { FunctionCall } from './engine/function-call';
import { run } from './engine/loop';
import { type Outcome, stop, type Stop } from './engine/outcome';
import { anyPolicyOf, type Policy } from './engine/policy';
import type { Review } from './engine/review';
import type { Next, Runner } from './engine/runner';
import type { Failure } from './errors/failure';
import { quietly } from './errors/links';
import type { Executor } from './executor';
import { OPEN, type Outlook } from './guards/gate';
import { gatesOf, outlookOf, requestOf } from './guards/gate-chain';
import { andThen, type MaybeAsync } from './maybe-async';

/** The options of `failover`. */
export type FailoverOptions = Omit<CallOptions, 'key'>;

/** A timer may fire this much early, which must not make a key wait for another round. */
const EARLY_TIMER = 2;

/** The call to one key. */
class KeyCall<T> implements Call<T> {
  readonly policy: Policy;
  readonly signal: AbortSignal | undefined;
  readonly meta: unknown;
  readonly cost: Cost | undefined;
  /** Whether it has had its turn in this round. */
  tried = false;
  /** Whether it has turned the caller's credentials away, which no later round can change. */
  rejected = false;
  /** When its own hint runs out. */
  private freeAt = 0;

  constructor(
    whole: Call<T>,
    readonly key: string,
    readonly send: Operation<T>,
    readonly isMixed: boolean,
  ) {
    this.policy = whole.policy;
    this.signal = whole.signal;
    this.meta = whole.meta;
    this.cost = whole.cost;
  }

  onFailure({ hint, markedDelay, marked, classification }: Failure): void {
    this.tried = true;
    this.rejected = !!classification.tryElsewhere && marked === undefined;
    this.holdFor(Math.max(hint, markedDelay));
  }

  holdFor(ms: number): void {
    if (ms) this.freeAt = Math.max(this.freeAt, performance.now() + ms);
  }

  hintLeft(): number {
    const left = this.freeAt && this.freeAt - performance.now();
    return left > EARLY_TIMER ? Math.round(left) : 0;
  }

  /** A gate that all keys share is no reason to prefer one. A gate that breaks will do so when asked. */
  outlook(execution: Execution<T>): Outlook {
    const gates = gatesOf(this.policy).filter(({ keyed }) => keyed);
    const outlook =
      (gates.length && quietly(() => outlookOf(gates, requestOf(execution, this, true)))) || OPEN;
    const hint = this.hintLeft();
    return hint > outlook.closedFor ? { ...outlook, closedFor: hint } : outlook;
  }
}

function least<E>(items: E[], measure: (item: E) => number): E | undefined {
  const measures = items.map(measure);
  return items[measures.indexOf(Math.min(...measures))];
}

/** Each of its attempts is a round of the keys. */
class FailoverCall<T> extends FunctionCall<T> {
  /** The key that the next round will start at, whose gates are asked for the retry. */
  declare key: string | undefined;
  private keys: KeyCall<T>[];

  constructor(
    private readonly original: Policy,
    keys: string[],
    operation: (key: string, context: AttemptContext) => MaybeAsync<T>,
    options: FailoverOptions,
  ) {
    const sendTo = (key: string): Operation<T> => operation.bind(undefined, key);
    super({ policy: inRounds(original) }, sendTo(keys[0] as string), options);
    this.key = keys[0];
    this.keys = keys.map((key) => new KeyCall(this, key, sendTo(key), keys.length > 1));
  }

  startRound<R>(round: Attempt<T>, next: Next<Attempt<T>, R>): MaybeAsync<R> {
    const { execution } = round;
    for (const key of this.keys) key.tried = false;
    const key = this.nextKey(execution) ?? this.soonest(execution);
    const hint = key.hintLeft();
    if (!hint) return this.tryKey(key, round, next);

    // The key that the delay was chosen for has closed since.
    const wait = fitInTime(this.policy, hint, { hint: 0, markedDelay: 0 }, execution.elapsed());
    if (wait === null) return next(round.end(stop('out-of-time', execution.lastError, 'hint')));
    return execution.sleep(wait).then(() => this.tryKey(key, round, next));
  }

  /** `failed` is the failure that the round would end with so far. */
  private tryKey<R>(
    key: KeyCall<T>,
    round: Attempt<T>,
    next: Next<Attempt<T>, R>,
    failed?: Attempt<T>,
  ): MaybeAsync<R> {
    const { execution, number } = round;
    const attempt = new Attempt(execution, key, number);
    key.tried = true;
    const onEnd = (ended: Attempt<T>): MaybeAsync<R> => {
      const { type } = ended.outcome as Outcome<T>;
      if (type === 'done' || type === 'stop') return next(ended);
      const { review } = ended;
      const { rejected } = ended.call as KeyCall<T>;
      // One key's "no access" must not end a call that another key could still serve.
      const standing = review && !(rejected && failed) ? ended : failed;
      const following = this.nextKey(execution);
      if (!following) {
        const obstacle = review && standing !== ended ? review.obstacle() : undefined;
        if (obstacle) return next(round.end(obstacle));
        return standing ? this.endRound(standing, next) : next(ended);
      }
      return andThen(review && mayMoveOn(review, ended.call as KeyCall<T>), (end) =>
        end ? next(round.end(end)) : this.tryKey(following, round, next, standing),
      );
    };
    return this.original.runner.run(attempt, onEnd, () => attempt.copy(this.nextKey(execution)));
  }

  /** The retry waits for the key that is free soonest, and not for the one that failed last. */
  private endRound<R>(failed: Attempt<T>, next: Next<Attempt<T>, R>): MaybeAsync<R> {
    const usable = this.keys.filter(({ rejected }) => !rejected);
    if (usable.length) this.keys = usable;
    const soonest = this.soonest(failed.execution);
    this.key = soonest.key;
    return next(failed, { hint: soonest.hintLeft(), markedDelay: 0 });
  }

  /** The first key that is free and has not had its turn, or else the one with the least backlog. */
  private nextKey(execution: Execution<T>): KeyCall<T> | undefined {
    const open: [KeyCall<T>, number][] = [];
    for (const key of this.keys) {
      if (key.tried) continue;
      const { closedFor, backlog } = key.outlook(execution);
      if (!closedFor && !backlog) return key;
      if (!closedFor) open.push([key, backlog]);
    }
    return least(open, ([, backlog]) => backlog)?.[0];
  }

  private soonest(execution: Execution<T>): KeyCall<T> {
    return least(this.keys, (key) => key.outlook(execution).closedFor) as KeyCall<T>;
  }
}

/** Gives a `Stop` unless the failure could be retried. A handler's `retryAfter` holds its key back. */
function mayMoveOn<T>(review: Review<T>, key: KeyCall<T>): MaybeAsync<Stop | undefined> {
  if (key.rejected) return review.obstacle();
  const hold = (delay: number): undefined => void key.holdFor(delay);
  return andThen(review.ruling(), (ruling) => {
    if (typeof ruling === 'function') return review.ask(ruling, 0, hold);
    return ruling === true ? undefined : ruling;
  });
}

const ROUNDS = {
  run: <T, R>(round: Attempt<T>, next: Next<Attempt<T>, R>) =>
    (round.call as FailoverCall<T>).startRound(round, next),
} as Runner;

const roundPolicies = /* @__PURE__ */ new WeakMap<Policy, Policy>();

/** The same policy, with each attempt a round. Copying one costs more than the rest of a call. */
function inRounds(policy: Policy): Policy {
  if (!roundPolicies.has(policy)) roundPolicies.set(policy, { ...policy, runner: ROUNDS });
  return roundPolicies.get(policy) as Policy;
}

function checkKeys(keys: readonly string[]): string[] {
  // Naming each key's place costs more than the rest of a call, so that waits for a bad one.
  const checked =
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
  const given = checkCallOptions('failover: options', options, ['signal', 'meta', 'cost']);
  return run(new FailoverCall(policy, checked, operation, given));
}
