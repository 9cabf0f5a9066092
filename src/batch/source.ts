import { badInput } from '../check';
import { isThenable, type MaybeAsync } from '../maybe-async';

/** A batch's items, pulled one at a time. A source that is not async costs no promise. */
export class Source<Item> {
  private readonly iterator: Iterator<Item> | AsyncIterator<Item>;
  private isOpen = true;

  /** The iterator is taken at once, since some sources drop what comes before that. */
  constructor(items: Iterable<Item> | AsyncIterable<Item>) {
    const methods = Object(items) as Partial<Iterable<Item> & AsyncIterable<Item>>;
    this.iterator =
      methods[Symbol.asyncIterator]?.() ??
      methods[Symbol.iterator]?.() ??
      badInput('retryEach: items', 'an iterable or an async iterable', items);
  }

  next(): MaybeAsync<IteratorResult<Item>> {
    return this.iterator.next();
  }

  /** It has ended or failed, and so needs no closing. */
  ended(): void {
    this.isOpen = false;
  }

  async close(): Promise<void> {
    if (!this.isOpen) return;
    this.isOpen = false;
    const closing = this.iterator.return?.();
    if (isThenable(closing)) await closing;
  }
}
