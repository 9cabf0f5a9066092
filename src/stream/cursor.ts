import {
  type AttemptContext,
  type Call,
  type CheckedOptions,
  recover,
  run,
  type Run,
} from '../engine/doors/calls';
import { hasTimeLimit, isTimed, type Policy, type Schedule } from '../engine/doors/plans';
import type { GuardResult } from '../engine/doors/gates';
import type { Runner } from '../engine/doors/runners';
import { Scope } from '../signals/scope';
import type { Failure } from '../errors/failure';
import { kindOf } from '../errors/kind';
import { replyOf } from '../errors/reply';
import type { StoppedBy } from '../observe/events';
import { END } from '../open-iterator';
import { Connection, type Items, type StreamContext } from './connection';

/** Where a stream's items come from. The context's signal lasts as long as what is opened. */
export interface StreamSource<T, Key = string | undefined> {
  /** Starts from the beginning. It is called until an item has arrived. */
  open(context: StreamContext<Key>): Items<T>;
  /** Starts from the item after `lastItem`. Without it, a failure after the first item is final. */
  resume?: ((lastItem: T, context: StreamContext<Key>) => Items<T>) | undefined;
}

/** A source that stayed open this long was healthy, though it had nothing to say. */
const HEALTHY_AFTER = 10_000;

/** A connection that dies this soon, with this few items, has only said hello. */
const FLAP = { within: 1000, items: 2 };

/** After a few of those in a row, the next waits at least this long: 100 ms, doubling up to 5 s. */
const restAfter = (flaps: number): number =>
  flaps > 3 ? Math.min(100 * 2 ** (flaps - 4), 5000) : 0;

/** A failure of a source that was healthy. It starts an execution of its own. */
export class Cut {
  constructor(readonly thrown: unknown) {}
}

export type Read<T> = IteratorResult<T> | Cut;

/**
 * How far a stream has got, and the call that reads its next item. Each item has an execution of
 * its own, so progress resets both the count and the clock.
 */
export class Cursor<T> implements Call<Read<T>> {
  options: CheckedOptions;
  readonly mayRestart = true;
  /** Set for a stream with several keys. */
  runner: Runner | undefined = undefined;
  /** Follows the caller's signal, and also aborts when the reader leaves during a read. */
  private readonly scope: Scope;
  connection: Connection<T> | undefined = undefined;
  private flaps = 0;
  /** A cut that the next attempt is to fail with, so that its round moves on to another key. */
  private cut: Cut | undefined = undefined;
  protected last: { readonly item: T } | undefined = undefined;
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
    this.unwatched = !!connection && !hasTimeLimit(policy) && !options.signal?.aborted;
    this.waitingSince = !this.unwatched && isTimed(policy) ? performance.now() : undefined;
    return connection && this.unwatched
      ? connection.next()
      : run(this, this.runner, this.waitingSince);
  }

  /** What a read that threw amounts to. */
  cutBy(thrown: unknown): Read<T> {
    if (this.interrupted) return END;
    if (this.unwatched) return new Cut(thrown);
    throw thrown;
  }

  /** A cut starts a new count, but not a new clock: the wait for an item goes on. */
  async recover(cut: Cut): Promise<Read<T>> {
    this.unwatched = false;
    this.waitingSince ??= performance.now();
    this.cut = this.runner && cut;
    try {
      return await (this.runner
        ? run(this, this.runner, this.waitingSince)
        : recover(this, cut.thrown, this.waitingSince));
    } catch (error) {
      return this.cutBy(error);
    }
  }

  advance(item: T): T {
    this.reading = false;
    this.last = { item };
    if (this.connection) this.connection.items++;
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

  readonly send = (context: AttemptContext): Promise<Read<T>> =>
    this.sendTo(this.options.key, context);

  sendTo(key: string | undefined, context: AttemptContext): Promise<Read<T>> {
    const { source, last, cut } = this;
    this.cut = undefined;
    if (cut) return Promise.reject(cut.thrown);
    if (this.connection) return this.connection.next();
    const connection = (this.connection = new Connection(
      key,
      this.options.signal,
      context.timeLeft,
    ));
    const open = (own: StreamContext): Items<T> =>
      last && source.resume ? source.resume(last.item, own) : source.open(own);
    return connection.open(open, context).catch((thrown: unknown) => {
      const lasted = performance.now() - connection.openedAt >= HEALTHY_AFTER;
      // A timeout or a failing status shows that the source never really was open.
      if (lasted && kindOf(thrown) === 'unknown' && !replyOf(thrown)) {
        return new Cut(thrown);
      }
      throw thrown;
    });
  }

  goesOn(): Promise<GuardResult> | undefined {
    return this.connection?.keepPlace();
  }

  /** Gives the least delay before the source is opened again. */
  onFailure({ error }: Failure, run: Run<Read<T>>): number {
    const { connection } = this;
    const { items = 0, openedAt = 0 } = connection ?? {};
    const lasted = performance.now() - openedAt;
    // A subscription that has been healthy for long is cut now and then, with nothing wrong.
    if (this.policy.gate && (lasted < HEALTHY_AFTER || this.veto())) {
      connection?.freePlace(run.result);
    }
    this.drop(error);
    if (!items) return 0;
    this.flaps = items <= FLAP.items && lasted < FLAP.within ? this.flaps + 1 : 0;
    return restAfter(this.flaps);
  }

  /** Without `resume`, opening the source again would repeat its items. */
  veto(): StoppedBy | undefined {
    return this.last && !this.source.resume ? 'spent-body' : undefined;
  }

  drop(error: unknown): void {
    this.connection?.drop(error);
    this.connection = undefined;
  }
}
