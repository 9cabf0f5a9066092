import { badInput, checkArray, checkFunction } from './check';
import {
  type AttemptContext,
  type Call,
  type CallOptions,
  checkCallOptions,
  type CheckedOptions,
  checkKey,
  FunctionCall,
  type Operation,
  run,
  type Stop,
  stop,
} from './engine/doors/calls';
import { requestFor } from './engine/doors/gates';
import { anyPlanOf, type Plan, type Policy, type Schedule } from './engine/doors/plans';
import {
  askHandler,
  Attempt,
  type Execution,
  fitInTime,
  obstacleTo,
  type Outcome,
  rulingOn,
  type Runner,
} from './engine/doors/runners';
import type { Failure } from './errors/failure';
import { quietly } from './errors/links';
import type { Executor } from './executor';
import { OPEN, type Outlook } from './guards/gate';
import { gatesOf, outlookOf } from './guards/gate-chain';

/** The options of `failover`. */
export type FailoverOptions = Omit<CallOptions, 'key'>;

/** A timer may fire this much early, which must not make a key wait for another round. */
const EARLY_TIMER = 2;

/** The call to one key. */
class KeyCall<T> implements Call<T> {
  /** Whether it has had its turn in this round. */
  tried = false;
  /** Whether it has turned the caller's credentials away, which no later round can change. */
  rejected = false;
  /** When its own hint runs out. */
  private freeAt = 0;

  constructor(
    readonly policy: Policy,
    readonly schedule: Schedule,
    readonly send: Operation<T>,
    readonly options: CheckedOptions,
    readonly isMixed: boolean,
  ) {}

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
      (gates.length && quietly(() => outlookOf(gates, requestFor(execution, this, true)))) || OPEN;
    const hint = this.hintLeft();
    return hint > outlook.closedFor ? { ...outlook, closedFor: hint } : outlook;
  }
}

function least<E>(items: E[], measure: (item: E) => number): E | undefined {
  const measures = items.map(measure);
  return items[measures.indexOf(Math.min(...measures))];
}

/** Each of its attempts is a round of the keys. Its own options are those of the key that the next will start at. */
class FailoverCall<T> extends FunctionCall<T> {
  constructor(
    private readonly plan: Plan,
    private keys: KeyCall<T>[],
  ) {
    const { schedule, send, options } = keys[0] as KeyCall<T>;
    super(plan, schedule, send, options);
  }

  /** Its runner. */
  readonly round = async (execution: Execution<T>, round: Attempt<T>): Promise<Attempt<T>> => {
    for (const key of this.keys) key.tried = false;
    let key = this.nextKey(execution) ?? this.soonest(execution);
    const hint = key.hintLeft();
    // The key that the delay was chosen for has closed since.
    if (hint) {
      const wait = fitInTime(this.plan, hint, { hint: 0, markedDelay: 0 }, execution.elapsed());
      if (wait === null) return round.end(stop('out-of-time', execution.lastError, 'hint'));
      await execution.sleep(wait);
    }

    const copyTo = (): KeyCall<T> | undefined => this.nextKey(execution);
    /** The failure that the round would end with so far. */
    let standing: Attempt<T> | undefined;
    for (;;) {
      key.tried = true;
      const ended = await this.plan.runner(execution, new Attempt(key, round.number), { copyTo });
      const { type } = ended.outcome as Outcome<T>;
      if (type === 'done' || type === 'stop') return ended;
      const hasFailed = type === 'failed';
      // One key's "no access" must not end a call that another key could still serve.
      if (hasFailed && !(standing && (ended.call as KeyCall<T>).rejected)) standing = ended;

      const following = this.nextKey(execution);
      // The failure that a round ends with is put to the decision, and any other is passed over here.
      const isPassedOver = hasFailed && (following || standing !== ended);
      const end = isPassedOver && (await objectionToMovingOn(execution, ended));
      if (end) return round.end(end);
      if (!following) return standing ? this.endRound(execution, standing) : ended;
      key = following;
    }
  };

  /** The retry waits for the key that is free soonest, and not for the one that failed last. */
  private endRound(execution: Execution<T>, failed: Attempt<T>): Attempt<T> {
    const usable = this.keys.filter(({ rejected }) => !rejected);
    if (usable.length) this.keys = usable;
    const soonest = this.soonest(execution);
    this.options = soonest.options;
    failed.floors = { hint: soonest.hintLeft(), markedDelay: 0 };
    return failed;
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
async function objectionToMovingOn<T>(
  execution: Execution<T>,
  failed: Attempt<T>,
): Promise<Stop | void> {
  const key = failed.call as KeyCall<T>;
  if (key.rejected) return obstacleTo(execution, failed);
  const ruling = await rulingOn(execution, failed);
  if (ruling === true) return;
  const answer =
    typeof ruling === 'function' ? await askHandler(execution, failed, ruling, 0) : ruling;
  return typeof answer === 'number' ? key.holdFor(answer) : answer;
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
  const plan = anyPlanOf('failover: executor', executor);
  const checked = checkKeys(keys) as Key[];
  checkFunction('failover', fn);
  const given = checkCallOptions('failover: options', options, ['signal', 'meta', 'cost']);
  const calls = checked.map((key) => {
    const send = fn.bind(undefined, key) as Operation<Awaited<T>>;
    return new KeyCall(plan, executor.schedule, send, { ...given, key }, checked.length > 1);
  });
  const call = new FailoverCall(plan, calls);
  return run(call, call.round as Runner);
}
