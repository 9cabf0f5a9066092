import { badInput } from '../check';
import { AttemptContext } from '../engine/doors/calls';
import type { GuardResult } from '../engine/doors/gates';
import { Alarm } from '../signals/alarm';
import { ignore } from '../close-unread';
import { asyncIteratorOf, END } from '../open-iterator';
import { Scope } from '../signals/scope';
import { headersOn } from '../errors/reply';
import type { MaybeAsync } from '../maybe-async';

/** What `open` and `resume` give: anything that `for await` takes, or a promise of it. */
export type Items<T> = MaybeAsync<AsyncIterable<T> | Iterable<MaybeAsync<T>>>;

async function* awaitEach<T>(items: Iterable<MaybeAsync<T>>): AsyncGenerator<T> {
  for (const item of items) yield await item;
}

function iteratorOf<T>(items: Awaited<Items<T>>): AsyncIterator<T> {
  const isSync = Symbol.iterator in Object(items);
  return (
    asyncIteratorOf<T>(items) ??
    (isSync
      ? awaitEach(items as Iterable<T>)
      : badInput('retryStream', 'an iterable from open and resume', items))
  );
}

/** What `open` and `resume` are given. */
export type StreamContext<Key = string | undefined> = AttemptContext & {
  /** The one of `keys` that is being tried, or else the stream's `key`. */
  readonly key: Key;
};

/** One opening of a stream's source. Its signal outlives the attempt that opened it. */
export class Connection<T> {
  /** When the source handed over its iterable, and how many items have been taken from it. */
  openedAt = Infinity;
  items = 0;
  private readonly scope: Scope;
  private iterator: AsyncIterator<T> | undefined = undefined;
  private dropped = false;
  private endRead: ((end: typeof END) => void) | undefined = undefined;
  private place:
    { readonly free: (result: GuardResult) => void; readonly watch: Alarm } | undefined = undefined;

  /** `timeLeft` is that of the attempt that opens it. */
  constructor(
    readonly key: string | undefined,
    private readonly signal: AbortSignal | undefined,
    timeLeft: number,
  ) {
    this.scope = new Scope(signal, performance.now() + timeLeft);
  }

  /** Opens the source, and reads its first item. */
  open(
    source: (context: StreamContext) => Items<T>,
    context: AttemptContext,
  ): Promise<IteratorResult<T>> {
    const { attempt, lastError, permit } = context;
    const own = new AttemptContext(attempt, lastError, false, undefined, this.scope, permit);
    return this.untilDropped(this.firstItem(source, Object.assign(own, { key: this.key })));
  }

  /** Takes over a source that is open already. */
  attach(items: Awaited<Items<T>>): void {
    this.iterator = iteratorOf(items);
    this.openedAt = performance.now();
  }

  /** Resolves once it no longer needs its place in a throttle. An abort ends that, even if nobody reads. */
  keepPlace(): Promise<GuardResult> {
    return new Promise((free) => {
      this.place = {
        free,
        watch: new Alarm(Infinity, () => free('success'), { signal: this.signal }),
      };
    });
  }

  /** `result` is what the guards hear of the whole connection. */
  freePlace(result: GuardResult = 'success'): void {
    this.place?.watch.stop();
    this.place?.free(result);
  }

  next(): Promise<IteratorResult<T>> {
    return this.untilDropped((this.iterator as AsyncIterator<T>).next());
  }

  /** Closes a source that has failed or is stuck, and ends its read. It neither waits nor throws. */
  drop(error: unknown): void {
    this.dropped = true;
    this.endRead?.(END);
    this.scope.abort(error);
    this.freePlace();
    this.close().catch(ignore);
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
      await this.iterator?.return?.();
    } finally {
      this.scope.close();
      this.freePlace();
    }
  }

  private async firstItem(
    source: (context: StreamContext) => Items<T>,
    context: StreamContext,
  ): Promise<IteratorResult<T>> {
    const items = await source(context);
    this.attach(items);
    // A source that opens after it was given up must still be closed.
    if (this.dropped) this.drop(undefined);
    if (this.dropped) return END;
    const { done, value } = (await this.iterator?.next()) as { done?: false; value: T };
    // A throttle looks for the service's quota on what an attempt gives.
    const read = {
      done,
      value,
      get headers() {
        return headersOn(items) ?? headersOn(value);
      },
    };
    return read as IteratorResult<T>;
  }

  private untilDropped(read: MaybeAsync<IteratorResult<T>>): Promise<IteratorResult<T>> {
    return new Promise((resolve, reject) => {
      this.endRead = resolve;
      Promise.resolve(read).then(resolve, reject);
    });
  }
}
