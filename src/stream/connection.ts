import { refuse } from '../check';
import { AttemptContext } from '../engine/attempt-context';
import { Scope } from '../engine/scope';
import type { MaybeAsync } from '../maybe-async';

/** What `open` and `resume` give: anything that `for await` takes, or a promise of it. */
export type Items<T> = MaybeAsync<AsyncIterable<T> | Iterable<MaybeAsync<T>>>;

interface NodeStream {
  destroy?(): void;
}

async function* awaitEach<T>(items: Iterable<MaybeAsync<T>>): AsyncGenerator<T> {
  for (const item of items) yield await item;
}

/** One opening of a stream's source. Its signal outlives the attempt that opened it. */
export class Connection<T> {
  private readonly scope: Scope;
  private iterator: AsyncIterator<T> | undefined = undefined;
  private nodeStream: NodeStream | undefined = undefined;
  private dropped = false;

  constructor(signal: AbortSignal | undefined) {
    this.scope = new Scope(signal);
  }

  /** Opens the source, and reads its first item. */
  async open(
    source: (context: AttemptContext) => Items<T>,
    { attempt, lastError }: AttemptContext,
  ): Promise<IteratorResult<T>> {
    const items = await source(new AttemptContext(attempt, lastError, this.scope));
    const methods = Object(items) as Partial<AsyncIterable<T> & Iterable<T>>;
    if (!methods[Symbol.asyncIterator] && !methods[Symbol.iterator]) {
      refuse('retryStream', 'an iterable from open and resume', items);
    }
    if ('pipe' in methods) this.nodeStream = methods as NodeStream;
    this.iterator = methods[Symbol.asyncIterator]?.() ?? awaitEach(items as Iterable<T>);
    // A source that opens after its time limit has passed must still be closed.
    if (this.dropped) await this.close();
    return this.dropped ? { done: true, value: undefined } : this.next();
  }

  next(): Promise<IteratorResult<T>> {
    return (this.iterator as AsyncIterator<T>).next();
  }

  /** Closes a source that has failed. It may be stuck, so this neither waits nor throws. */
  drop(error: unknown): void {
    this.dropped = true;
    this.scope.abort(error);
    this.scope.close();
    this.close().catch(() => {});
  }

  /** Closes a source that the reader has left early, and then stops whatever it still has running. */
  async leave(): Promise<void> {
    try {
      await this.close();
    } finally {
      this.scope.abort(undefined);
    }
  }

  async close(): Promise<void> {
    try {
      // A Node stream's iterator closes nothing while it is unstarted, or stuck in a read.
      if (this.dropped) this.nodeStream?.destroy?.();
      await this.iterator?.return?.();
    } finally {
      this.scope.close();
    }
  }
}
