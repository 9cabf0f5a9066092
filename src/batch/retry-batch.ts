import { badInput, checkFunction, show } from '../check';
import {
  type AttemptContext,
  type Call,
  type CallOptions,
  checkCallOptions,
  type CheckedOptions,
  firstDelay,
  type GiveUp,
  run,
  stop,
} from '../engine/doors/calls';
import {
  checkNoPolling,
  type Policy,
  unhedgedPlanOf,
  type Schedule,
  withCallDeadline,
} from '../engine/doors/plans';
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
  /** Whether the latest attempt got some items through. */
  madeProgress = false;
  private badAnswer: TypeError | undefined = undefined;

  constructor(
    readonly policy: Policy,
    readonly schedule: Schedule,
    private left: readonly Item[],
    private readonly sendItems: Send<Item>,
    readonly options: CheckedOptions,
  ) {}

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
    return this.madeProgress ? firstDelay(this.policy, this.schedule, error) : undefined;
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
  // Two copies of an attempt would each store the same items.
  const policy = unhedgedPlanOf('retryBatch: executor', executor);
  checkNoPolling('retryBatch: executor', policy);
  if (!Array.isArray(items)) badInput('retryBatch: items', 'an array', items);
  const checked = checkCallOptions('retryBatch: options', options);
  const call = new BatchCall(
    withCallDeadline(policy, checked.deadline),
    executor.schedule,
    [...(items as Item[])],
    checkFunction('retryBatch', send),
    checked,
  );
  return items.length ? run(call).then(() => undefined) : Promise.resolve();
}
