import { badInput, checkFunction, show } from '../check';
import type { AttemptContext } from '../engine/attempt-context';
import type { Call } from '../engine/call';
import { type CallOptions, checkCallOptions, type Cost } from '../engine/call-options';
import { newState, spendRetry } from '../engine/decision';
import { run } from '../engine/loop';
import { type GiveUp, stop } from '../engine/outcome';
import { checkNoPolling, type Policy, policyOf } from '../engine/policy';
import { RUN_ONCE } from '../engine/runner';
import type { Classification } from '../errors/classifier';
import { Failure } from '../errors/failure';
import { UnfinishedBatchError } from '../errors/unfinished-batch-error';
import type { Executor } from '../executor';
import type { MaybeAsync } from '../maybe-async';

type Send<Item> = (items: Item[], context: AttemptContext) => MaybeAsync<readonly Item[]>;

/** A service leaves items for lack of room, and has not applied those. */
const LEFT_OVER: Classification = { kind: 'throttled', notApplied: true };

/** Each of its attempts sends what the one before has left. */
class BatchCall<Item> implements Call<readonly Item[]> {
  readonly signal: AbortSignal | undefined;
  readonly key: string | undefined;
  readonly meta: unknown;
  readonly cost: Cost | undefined;
  /** Whether the latest attempt got some items through. */
  madeProgress = false;
  private badAnswer: TypeError | undefined = undefined;

  constructor(
    readonly policy: Policy,
    private left: readonly Item[],
    private readonly sendItems: Send<Item>,
    { signal, key, meta, cost }: CallOptions,
  ) {
    this.signal = signal ?? undefined;
    this.key = key;
    this.meta = meta;
    this.cost = cost;
  }

  readonly send = (context: AttemptContext): MaybeAsync<readonly Item[]> => {
    const { sendItems } = this;
    this.madeProgress = false;
    return sendItems([...this.left], context);
  };

  inspect(left: readonly Item[]): Failure | GiveUp | undefined {
    if (!Array.isArray(left)) {
      this.badAnswer = new TypeError(
        `retryBatch: expected an array of the items left, got ${show(left)}`,
      );
      return stop('fault', this.badAnswer);
    }
    if (!left.length) return undefined;
    const error = new Error(`${left.length} of ${this.left.length} items were not processed`);
    this.madeProgress = left.length < this.left.length;
    this.left = [...(left as Item[])];
    return new Failure(error, [() => LEFT_OVER], 'poll');
  }

  /** Progress waits the first delay, whatever retries are left. */
  freeDelay(error: unknown): number | undefined {
    if (!this.madeProgress) return undefined;
    const policy = { ...this.policy, rules: undefined, retriesOverride: 1 };
    return spendRetry(policy, newState(), 0, error) ?? 0;
  }

  /** After a bad answer, nobody knows what is left. */
  giveUp({ error }: GiveUp): never {
    throw this.badAnswer ?? new UnfinishedBatchError([...this.left], { cause: error });
  }
}

/**
 * For an API that accepts part of a batch. `send` returns the items that were not processed, and only
 * those are sent again. If retrying ends, it rejects with `UnfinishedBatchError`.
 *
 * @example
 * await retryBatch(executor, writes, async (items) => (await writeAll(items)).unprocessed);
 */
export function retryBatch<Item>(
  executor: Executor,
  items: readonly Item[],
  send: (items: Item[], context: AttemptContext) => MaybeAsync<readonly Item[]>,
  options?: CallOptions,
): Promise<void> {
  const policy = policyOf('retryBatch: executor', executor);
  checkNoPolling('retryBatch: executor', policy);
  // Two copies of an attempt would each store the same items.
  if (policy.runner !== RUN_ONCE) {
    badInput('retryBatch: executor', 'an Executor that does not hedge', 'withHedge');
  }
  if (!Array.isArray(items)) badInput('retryBatch: items', 'an array', items);
  const call = new BatchCall(
    policy,
    [...(items as Item[])],
    checkFunction('retryBatch', send),
    checkCallOptions('retryBatch: options', options),
  );
  return items.length ? run(call).then(() => undefined) : Promise.resolve();
}
