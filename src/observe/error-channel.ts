import { checkFunction } from '../check';
import { Queue } from '../queue';
import { type CallLabels, notify } from './events';

/** Where an error on the channel came from. */
export interface ErrorEvent extends CallLabels {
  /** The attempt that failed, from 1. */
  readonly attempt: number;
}

type Subscriber = (error: unknown, event: ErrorEvent) => unknown;

/** Carries the error of every failed attempt to every reader, and never blocks an execution. */
export class ErrorChannel implements AsyncIterable<unknown> {
  /** How many errors full buffers have dropped. */
  dropped = 0;
  readonly #capacity: number;
  /** Each reader's subscriber, under the function that ends its reading. */
  readonly #readers = new Map<() => void, Subscriber>();
  readonly #backlog = new Queue<unknown>();
  #closed = false;

  /** @internal */
  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** @internal */
  publish(error: unknown, event: ErrorEvent): void {
    if (this.#closed) return;
    if (!this.#readers.size) this.#hold(this.#backlog, error);
    notify([...this.#readers.values()], (subscriber) => subscriber(error, event));
  }

  /** Calls `subscriber` with each error from now on. Returns the function that unsubscribes. */
  subscribe(subscriber: (error: unknown, event: ErrorEvent) => unknown): () => void {
    return this.#read(checkFunction('subscribe', subscriber));
  }

  /** Takes the errors that arrived while nobody was reading, oldest first. */
  drain(): unknown[] {
    return Array.from({ length: this.#backlog.size }, () => this.#backlog.shift());
  }

  /** Carries no more errors, and ends each iterator after what it holds. */
  close(): void {
    this.#closed = true;
    for (const end of this.#readers.keys()) end();
  }

  /** Yields the buffered errors, and then each new one until the channel closes. */
  [Symbol.asyncIterator](): AsyncIterator<unknown> {
    const held = new Queue<unknown>();
    for (const error of this.drain()) held.push(error);
    const waiting = new Queue<(result: IteratorResult<unknown>) => void>();
    let ended = false;
    const deliver = (): void => {
      while (waiting.size && (held.size || ended)) {
        waiting.shift()?.({ done: !held.size, value: held.shift() });
      }
    };
    const end = this.#read(
      (error) => {
        this.#hold(held, error);
        deliver();
      },
      () => {
        ended = true;
        deliver();
      },
    );
    if (this.#closed) end();

    return {
      next: () =>
        new Promise((resolve) => {
          waiting.push(resolve);
          deliver();
        }),
      return: () => {
        end();
        // What the last reader leaves unread is kept for the next one.
        while (held.size) {
          const error = held.shift();
          if (!this.#readers.size) this.#hold(this.#backlog, error);
        }
        return Promise.resolve({ done: true, value: undefined });
      },
    };
  }

  #read(subscriber: Subscriber, onEnd?: () => void): () => void {
    const end = (): void => {
      this.#readers.delete(end);
      onEnd?.();
    };
    this.#readers.set(end, subscriber);
    return end;
  }

  #hold(buffer: Queue<unknown>, error: unknown): void {
    buffer.push(error);
    if (buffer.size > this.#capacity) {
      buffer.shift();
      this.dropped++;
    }
  }
}
