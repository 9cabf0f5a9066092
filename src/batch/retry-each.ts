import { checkBoolean, checkCap, checkCount, checkFunction, checkOptions } from '../check';
import {
  type AttemptContext,
  checkCallOptions,
  type Cost,
  type SignalOption,
} from '../engine/doors/calls';
import { anyPlanOf } from '../engine/doors/plans';
import type { Executor } from '../executor';
import { chainOf } from '../guards/gate-chain';
import { Batch, type RunningBatch } from './batch';
import type { ItemEnd } from './item-call';
import { Source } from './source';

/** The options of `retryEach`. */
export interface EachOptions<Item> extends SignalOption {
  /**
   * How many items may be begun and not yet handed over, so a slow reader slows the source.
   * Default 10, or with a throttle as many as keep it busy, up to 5,000.
   */
  readonly concurrency?: number | undefined;
  /** Hands items over in the source's order. Default `false`, which is as they end. */
  readonly ordered?: boolean | undefined;
  /**
   * An item that a guard turns away waits. Once guards have held the batch for this many milliseconds
   * with no success, not counting waits that the service has stated, it stops. With 0, nothing waits.
   * Default 600,000.
   */
  readonly maxStall?: number | undefined;
  /** Names the service or host that an item is for. */
  readonly key?: ((item: Item) => string) | undefined;
  /** What each attempt at an item spends of a throttle's limits. */
  readonly cost?: ((item: Item) => Cost | undefined) | undefined;
  /** Whose item it is, so that a throttle can be fair. */
  readonly tenant?: ((item: Item) => string | undefined) | undefined;
  /** What listeners get with an item's events. Default: the item. */
  readonly meta?: ((item: Item) => unknown) | undefined;
}

const PLACE = 'retryEach: options';

/**
 * Runs `fn` for each item of a source of any size, and gives what `executeSettled` would for each,
 * with `item` and `index`. One item's failure never ends it.
 *
 * @example
 * for await (const end of retryEach(executor, rows, (row, { signal }) => ask(row, signal))) {
 *   if (end.ok) save(end.item, end.value);
 * }
 */
export function retryEach<Item, T, Fallback = never>(
  executor: Executor<Fallback>,
  items: Iterable<Item> | AsyncIterable<Item>,
  fn: (item: Item, context: AttemptContext) => T,
  options: EachOptions<Item> = {},
): RunningBatch<ItemEnd<Item, Awaited<T> | Fallback>> {
  const plan = anyPlanOf('retryEach: executor', executor);
  checkFunction('retryEach', fn);
  checkOptions(PLACE, options, [
    'concurrency',
    'ordered',
    'maxStall',
    'signal',
    'key',
    'cost',
    'tenant',
    'meta',
  ]);
  const { concurrency, ordered = false, maxStall = 600_000, key, cost, tenant, meta } = options;
  if (concurrency !== undefined) checkCount(`${PLACE}.concurrency`, concurrency, 1);
  checkBoolean(`${PLACE}.ordered`, ordered);
  checkCap(`${PLACE}.maxStall`, maxStall);
  const signal = checkCallOptions(PLACE, { signal: options.signal }).signal;
  if (key !== undefined || chainOf(plan).keyedGates.length) {
    checkFunction(`${PLACE}.key`, key);
  }
  if (cost !== undefined) checkFunction(`${PLACE}.cost`, cost);
  if (tenant !== undefined) checkFunction(`${PLACE}.tenant`, tenant);
  if (meta !== undefined) checkFunction(`${PLACE}.meta`, meta);

  return new Batch(new Source(items), {
    plan,
    concurrency,
    maxStall,
    schedule: executor.schedule,
    fn: fn as (item: Item, context: AttemptContext) => Awaited<T> | Fallback,
    ordered,
    signal,
    optionsFor: (item) => {
      const options = {
        signal,
        key: key?.(item),
        meta: meta ? meta(item) : item,
        cost: cost?.(item),
        tenant: tenant?.(item),
      };
      return key || cost || tenant ? checkCallOptions(PLACE, options) : options;
    },
  });
}
