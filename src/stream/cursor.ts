import { Attempt } from '../engine/attempt';
import type { AttemptContext } from '../engine/attempt-context';
import type { Call } from '../engine/call';
import type { CallOptions, Cost } from '../engine/call-options';
import { Execution } from '../engine/execution';
import { nextSerial } from '../engine/inner-warnings';
import { carryOn, firstAttemptOf } from '../engine/loop';
import { hasTimeLimit, type Policy } from '../engine/policy';
import { Scope } from '../engine/scope';
import type { Failure } from '../errors/failure';
import { kindOf } from '../errors/kind';
import { replyOf } from '../errors/reply';
import type { MaybeAsync } from '../maybe-async';
import type { StoppedBy } from '../observe/events';
import { Connection, END, type Items } from './connection';

/** Where a stream's items come from. The context's signal lasts as long as what is opened. */
export interface StreamSource<T> {
  /** Starts from the beginning. It is called until an item has arrived. */
  open(context: AttemptContext): Items<T>;
  /** Starts from the item after `lastItem`. Without it, a failure after the first item is final. */
  resume?: ((lastItem: T, context: AttemptContext) => Items<T>) | undefined;
}

/** A source that stayed open this long was healthy, though it had nothing to say. */
const HEALTHY_AFTER = 10_000;

/** Such a source has been cut. Its opening counts as a success, and the cut as a new failure. */
class QuietCut {
  constructor(readonly thrown: unknown) {}
}

type Read<T> = IteratorResult<T> | QuietCut;

/**
 * How far a stream has got, and the call that reads its next item. Each item has an execution of
 * its own, so progress resets both the count and the clock.
 */
export class Cursor<T> implements Call<Read<T>> {
  readonly key: string | undefined;
  readonly meta: unknown;
  readonly cost: Cost | undefined;
  readonly mayRestart = true;
  /** Follows the caller's signal, and also aborts when the reader leaves during a read. */
  private readonly scope: Scope;
  private connection: Connection<T> | undefined = undefined;
  private last: { readonly item: T } | undefined = undefined;
  private reading = false;
  private interrupted = false;
  /** Whether the present read's execution is yet to be made, as nothing limits the read. */
  private unwatched = false;

  constructor(
    readonly policy: Policy,
    private readonly source: StreamSource<T>,
    private readonly options: CallOptions,
  ) {
    this.key = options.key;
    this.meta = options.meta;
    this.cost = options.cost;
    this.scope = new Scope(options.signal ?? undefined);
  }

  get signal(): AbortSignal {
    return this.scope.signal;
  }

  /** Starts reading the next item. `recover` takes whatever that throws. */
  read(): MaybeAsync<IteratorResult<T>> {
    const { connection, policy } = this;
    const aborted = this.interrupted || !!this.options.signal?.aborted;
    this.reading = true;
    this.unwatched = !!connection && !hasTimeLimit(policy) && !aborted;
    if (connection && this.unwatched) return connection.next();

    const attempt = new Attempt(new Execution<Read<T>>(this));
    // Reading from an open source is no new call to a gate or an observer, unless it fails.
    return attempt.start(connection ? undefined : attempt.admit(), () =>
      connection && attempt.outcome?.type === 'done'
        ? (attempt.value as IteratorResult<T>)
        : this.throughQuietCuts(carryOn(attempt), attempt.execution),
    );
  }

  async recover(thrown: unknown): Promise<IteratorResult<T>> {
    if (this.interrupted) return END;
    if (!this.unwatched) throw thrown;
    const attempt = firstAttemptOf<Read<T>>(this, nextSerial());
    return this.throughQuietCuts(carryOn(attempt.receiveThrown(thrown)), attempt.execution);
  }

  advance(item: T): T {
    this.reading = false;
    this.last = { item };
    return item;
  }

  /** The source has given its last item. */
  async finish(): Promise<void> {
    const { connection } = this;
    this.connection = undefined;
    await connection?.close();
  }

  /** The reader wants no more, so a read or a wait that is going on must end now. */
  interrupt(): void {
    if (!this.reading) return;
    this.interrupted = true;
    this.scope.abort(undefined);
    this.drop(undefined);
  }

  async leave(): Promise<void> {
    try {
      // A source whose read has failed may be stuck.
      if (this.reading) this.drop(undefined);
      else await this.connection?.leave();
    } finally {
      this.scope.close();
    }
  }

  readonly send = (context: AttemptContext): Promise<Read<T>> => {
    if (this.connection) return this.connection.next();
    const { source, last } = this;
    const connection = (this.connection = new Connection(this.signal, context.timeLeft));
    const open = (own: AttemptContext): Items<T> =>
      last && source.resume ? source.resume(last.item, own) : source.open(own);
    return connection.open(open, context).catch((thrown: unknown) => {
      const lasted = performance.now() - connection.openedAt >= HEALTHY_AFTER;
      // A timeout or a failing status shows that the source never really was open.
      if (lasted && kindOf(thrown) === 'unknown' && !replyOf(thrown)) {
        return new QuietCut(thrown);
      }
      throw thrown;
    });
  };

  onFailure({ error }: Failure): void {
    this.drop(error);
  }

  /** Without `resume`, opening the source again would repeat its items. */
  veto(): StoppedBy | undefined {
    return this.last && !this.source.resume ? 'spent-body' : undefined;
  }

  /** A quiet cut resets the count, but not the clock: the wait for an item goes on. */
  private async throughQuietCuts(
    reading: MaybeAsync<Read<T>>,
    { beganAt }: Execution<Read<T>>,
  ): Promise<IteratorResult<T>> {
    try {
      let read = await reading;
      while (read instanceof QuietCut) {
        const attempt = firstAttemptOf<Read<T>>(this, nextSerial(), beganAt);
        read = await carryOn(attempt.receiveThrown(read.thrown));
      }
      return read;
    } catch (error) {
      if (this.interrupted) return END;
      throw error;
    }
  }

  private drop(error: unknown): void {
    this.connection?.drop(error);
    this.connection = undefined;
  }
}
