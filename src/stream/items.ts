import { type Cursor, Cut } from './cursor';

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
export function streamOf<T>(cursor: Cursor<T>): Stream<T> {
  const stream = itemsOf(cursor);
  const [end, fail] = [stream.return.bind(stream), stream.throw.bind(stream)];
  stream.return = (value) => (cursor.interrupt(), end(value));
  stream.throw = (error) => (cursor.interrupt(), fail(error));
  return stream;
}
