import { closeStream } from './close-unread';

export const END: IteratorReturnResult<undefined> = { done: true, value: undefined };

function readerOf<T>(stream: ReadableStream<T>): AsyncIterator<T> {
  const reader = stream.getReader();
  const end = (): typeof END => END;
  return {
    next: () => reader.read() as Promise<IteratorResult<T>>,
    return: () => reader.cancel().then(end, end),
  };
}

function destroying<T>(stream: AsyncIterable<T>): AsyncIterator<T> {
  const iterator = stream[Symbol.asyncIterator]();
  return {
    next: () => iterator.next(),
    return: async () => (closeStream(stream), (await iterator.return?.()) ?? END),
  };
}

/**
 * Gives the async iterator of `items`, if it has one. A stream's own closes nothing while it is
 * unstarted, or stuck in a read, so for a stream it gives one that closes at once.
 */
export function asyncIteratorOf<T>(items: unknown): AsyncIterator<T> | undefined {
  const methods = Object(items) as Partial<AsyncIterable<T> & ReadableStream<T>>;
  if (methods.getReader) return readerOf(items as ReadableStream<T>);
  if (!methods[Symbol.asyncIterator]) return undefined;
  return 'pipe' in methods
    ? destroying(items as AsyncIterable<T>)
    : methods[Symbol.asyncIterator]?.();
}
