import {
  type AttemptContext,
  type Call,
  type CheckedOptions,
  recover,
  run,
} from '../engine/doors/calls';
import { hasTimeLimit, isTimed, type Policy, type Schedule } from '../engine/doors/plans';
import { Scope } from '../signals/scope';
import type { Failure } from '../errors/failure';
import { kindOf } from '../errors/kind';
import { replyOf } from '../errors/reply';
import type { StoppedBy } from '../observe/events';
import { END } from '../open-iterator';
import { Connection, type Items } from './connection';

/** Where a stream's items come from. The context's signal lasts as long as what is opened. */
export interface StreamSource<T> {
  /** Starts from the beginning. It is called until an item has arrived. */
  open(context: AttemptContext): Items<T>;
  /** Starts from the item after `lastItem`. Without it, a failure after the first item is final. */
  resume?: ((lastItem: T, context: AttemptContext) => Items<T>) | undefined;
}

/** A source that stayed open this long was healthy, though it had nothing to say. */
const HEALTHY_AFTER = 10_000;

/** A failure of a source that was healthy. It starts an execution of its own. */
export class Cut {
  constructor(readonly thrown: unknown) {}
}

type Read<T> = IteratorResult<T> | Cut;

/**
 * How far a stream has got, and the call that reads its next item. Each item has an execution of
 * its own, so progress resets both the count and the clock.
 */
export class Cursor<T> implements Call<Read<T>> {
  readonly options: CheckedOptions & { readonly signal: AbortSignal };
  readonly mayRestart = true;
  /** Follows the caller's signal, and also aborts when the reader leaves during a read. */
  private readonly scope: Scope;
  private connection: Connection<T> | undefined = undefined;
  private last: { readonly item: T } | undefined = undefined;
  private reading = false;
  private interrupted = false;
  /** Whether the present read has no execution yet, as nothing limits it. */
  private unwatched = false;
  /** When the wait for the present item began, if anything has needed that. */
  private waitingSince: number | undefined = undefined;

  constructor(
    readonly policy: Policy,
    readonly schedule: Schedule,
    private readonly source: StreamSource<T>,
    options: CheckedOptions,
  ) {
    this.scope = new Scope(options.signal);
    this.options = { ...options, signal: this.scope.signal };
  }

  get isUnderWay(): boolean {
    return !!this.connection;
  }

  /** Starts reading the next item. `cutBy` takes whatever that throws. */
  read(): Promise<Read<T>> {
    const { connection, options, policy } = this;
    this.reading = true;
    this.unwatched = !!connection && !hasTimeLimit(policy) && !options.signal.aborted;
    this.waitingSince = !this.unwatched && isTimed(policy) ? performance.now() : undefined;
    return connection && this.unwatched
      ? connection.next()
      : run(this, undefined, this.waitingSince);
  }

  /** What a read that threw amounts to. */
  cutBy(thrown: unknown): Read<T> {
    if (this.interrupted) return END;
    if (this.unwatched) return new Cut(thrown);
    throw thrown;
  }

  /** A cut starts a new count, but not a new clock: the wait for an item goes on. */
  async recover({ thrown }: Cut): Promise<Read<T>> {
    this.unwatched = false;
    this.waitingSince ??= performance.now();
    try {
      return await recover(this, thrown, this.waitingSince);
    } catch (error) {
      return this.cutBy(error);
    }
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
    const connection = (this.connection = new Connection(this.options.signal, context.timeLeft));
    const open = (own: AttemptContext): Items<T> =>
      last && source.resume ? source.resume(last.item, own) : source.open(own);
    return connection.open(open, context).catch((thrown: unknown) => {
      const lasted = performance.now() - connection.openedAt >= HEALTHY_AFTER;
      // A timeout or a failing status shows that the source never really was open.
      if (lasted && kindOf(thrown) === 'unknown' && !replyOf(thrown)) {
        return new Cut(thrown);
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

  private drop(error: unknown): void {
    this.connection?.drop(error);
    this.connection = undefined;
  }
}
