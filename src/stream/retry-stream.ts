import { checkFunction, checkOptions } from '../check';
import { type CallOptions, checkCallOptions } from '../engine/doors/calls';
import { checkNoPolling, resumablePlanOf } from '../engine/doors/plans';
import type { Executor } from '../executor';
import { Cursor, Cut, type StreamSource } from './cursor';

type Stream<T> = AsyncGenerator<T, void, undefined>;

async function* itemsOf<T>(cursor: Cursor<T>): Stream<T> {
  try {
    for (;;) {
      let step;
      try {
        step = await cursor.read();
      } catch (thrown) {
        step = cursor.cutBy(thrown);
      }
      while (step instanceof Cut) step = await cursor.recover(step);
      if (step.done) return await cursor.finish();
      yield cursor.advance(step.value);
    }
  } finally {
    await cursor.leave();
  }
}

/** A generator would keep `return` and `throw` waiting behind a read, which may never end. */
function interruptible<T>(stream: Stream<T>, cursor: Cursor<T>): Stream<T> {
  const [end, fail] = [stream.return.bind(stream), stream.throw.bind(stream)];
  stream.return = (value) => (cursor.interrupt(), end(value));
  stream.throw = (error) => (cursor.interrupt(), fail(error));
  return stream;
}

/**
 * An async iterable that outlives its source's failures, and gives each item once, in order.
 * Progress resets the retry count, time limits bound the wait for each item, and leaving the loop
 * closes the source.
 *
 * @example
 * const rows = retryStream(executor, { open: () => scan(0), resume: (last) => scan(last.id) });
 * for await (const row of rows) save(row);
 */
export function retryStream<T>(
  executor: Executor,
  source: StreamSource<T>,
  options?: CallOptions,
): AsyncGenerator<T, void, undefined> {
  const policy = resumablePlanOf('retryStream: executor', executor);
  // Retrying an item for its value would drop it.
  checkNoPolling('retryStream: executor', policy);
  const { open, resume, ...rest } = Object(source) as Record<string, unknown>;
  checkFunction('retryStream: open', open);
  if (resume !== undefined) checkFunction('retryStream: resume', resume);
  // An instance of a class may hold what it likes, but in a literal another key is a misspelling.
  if (Object.hasOwn(source, 'open')) checkOptions('retryStream: source', rest, ['open', 'resume']);
  const cursor = new Cursor(
    policy,
    executor.schedule,
    source,
    checkCallOptions('retryStream: options', options),
  );
  return interruptible(itemsOf(cursor), cursor);
}
