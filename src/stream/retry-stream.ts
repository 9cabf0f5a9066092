import { badInput, checkFunction, checkOptions } from '../check';
import { CALL_KEYS, type CallOptions, checkCallOptions } from '../engine/doors/calls';
import { checkNoPolling, resumablePlanOf, withCallDeadline } from '../engine/doors/plans';
import type { Runner } from '../engine/doors/runners';
import type { Executor } from '../executor';
import { checkKeys } from '../failover/key-call';
import { Rounds } from '../failover/rounds';
import { Cursor, type StreamSource } from './cursor';
import { streamOf } from './items';
import { StreamKey } from './stream-key';

/** The options of `retryStream`. */
export interface StreamOptions<Key extends string = string> extends CallOptions {
  /** Services to try in turn, as `failover` does: until the first item, and after it too if there is a `resume`. */
  readonly keys?: readonly Key[] | undefined;
}

const PLACE = 'retryStream: options';

/**
 * An async iterable that outlives its source's failures, and gives each item once, in order.
 * Progress resets the retry count, time limits bound the wait for each item, and leaving the loop
 * closes the source.
 *
 * @example
 * const rows = retryStream(executor, { open: () => scan(0), resume: (last) => scan(last.id) });
 * for await (const row of rows) save(row);
 */
export function retryStream<T, const Key extends string>(
  executor: Executor,
  source: StreamSource<T, Key>,
  options: StreamOptions<Key> & { readonly keys: readonly Key[] },
): AsyncGenerator<T, void, undefined>;
export function retryStream<T>(
  executor: Executor,
  source: StreamSource<T>,
  options?: StreamOptions,
): AsyncGenerator<T, void, undefined>;
export function retryStream<T>(
  executor: Executor,
  source: StreamSource<T>,
  options?: StreamOptions,
): AsyncGenerator<T, void, undefined> {
  const own = resumablePlanOf('retryStream: executor', executor);
  // Retrying an item for its value would drop it.
  checkNoPolling('retryStream: executor', own);
  const { open, resume, ...rest } = Object(source) as Record<string, unknown>;
  checkFunction('retryStream: open', open);
  if (resume !== undefined) checkFunction('retryStream: resume', resume);
  // An instance of a class may hold what it likes, but in a literal another key is a misspelling.
  if (Object.hasOwn(source, 'open')) checkOptions('retryStream: source', rest, ['open', 'resume']);
  const checked = checkCallOptions(PLACE, options, [...CALL_KEYS, 'keys']);
  const policy = withCallDeadline(own, checked.deadline);
  const cursor = new Cursor(policy, executor.schedule, source, checked);
  if (options?.keys !== undefined) {
    if (checked.key !== undefined) badInput(`${PLACE}.key`, 'nothing beside keys', checked.key);
    const keys = checkKeys(`${PLACE}.keys`, options.keys);
    const calls = keys.map(
      (key) => new StreamKey(cursor, { ...cursor.options, key }, keys.length > 1),
    );
    cursor.runner = new Rounds(policy, calls, cursor).round as Runner;
  }
  return streamOf(cursor);
}
