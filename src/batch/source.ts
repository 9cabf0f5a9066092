import { badInput } from '../check';
import { isThenable, type MaybeAsync } from '../maybe-async';
import { asyncIteratorOf } from '../open-iterator';

/** A batch's items, pulled one at a time. A source that is not async costs no promise. */
export class Source<Item> {
  private readonly iterator: Iterator<Item> | AsyncIterator<Item>;
  private isOpen = true;
  /** How many items it has, if it is an array, a set or the like. */
  readonly size: number | undefined;

  /** The iterator is taken at once, since some sources drop what comes before that. */
  constructor(items: Iterable<Item> | AsyncIterable<Item>) {
    const methods = Object(items) as Partial<Iterable<Item> & Record<'length' | 'size', unknown>>;
    const lazy = asyncIteratorOf<Item>(items);
    const size = methods.length ?? methods.size;
    this.size = !lazy && typeof size === 'number' ? size : undefined;
    this.iterator =
      lazy ??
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
