import { reasonOf } from '../signals/abort-watch';
import { Alarm } from '../signals/alarm';
import { type GiveUp, type Settled, stop } from '../engine/doors/calls';
import type { Plan } from '../engine/doors/plans';
import { ignore } from '../close-unread';
import { Scope } from '../signals/scope';
import { END } from '../open-iterator';
import { Queue } from '../queue';
import { Breather } from './breather';
import { Intake, type IntakeSettings, type Outlet } from './intake';
import type { Entry, ItemEnd } from './item-call';
import type { BatchSnapshot } from './progress';
import type { Source } from './source';

export interface BatchSettings<Item, T> extends IntakeSettings<Item, T> {
  readonly ordered: boolean;
  readonly signal: AbortSignal | undefined;
}

/** What `retryEach` returns. */
export interface RunningBatch<End> extends AsyncIterableIterator<End> {
  /** How far it has got. */
  snapshot(): BatchSnapshot;
}

interface Reader<E> {
  readonly resolve: (result: IteratorResult<E>) => void;
  readonly reject: (reason: unknown) => void;
}

/** An item that is on its way as the batch stops must be reported, but a source may never give it. */
const PULL_PATIENCE = { aborted: 1000, other: 30_000 };

/** Hands over the items of one `retryEach`. It is no generator, whose `return` would wait behind a pending read. */
export class Batch<Item, T> implements RunningBatch<ItemEnd<Item, T>>, Outlet<Item, T> {
  readonly breather = new Breather(() => this.goOn());
  private readonly intake: Intake<Item, T>;
  /** Follows the executor's shutdown signal, and also ends every wait when the reader leaves. */
  private readonly waits: Scope;
  /** In the order pulled. Unless that is the order of handing over, an item moves to `ready` as it ends. */
  private readonly pulled = new Queue<Entry<Item, T>>();
  private readonly ready: Queue<Entry<Item, T>>;
  private readonly readers = new Queue<Reader<ItemEnd<Item, T>>>();
  private watch: Alarm | undefined = undefined;
  private isOver = false;

  constructor(
    private readonly items: Source<Item>,
    private readonly settings: BatchSettings<Item, T>,
  ) {
    this.waits = new Scope(settings.plan.shutdown);
    const plan: Plan = { ...settings.plan, shutdown: this.waits.signal };
    this.intake = new Intake(items, this, { ...settings, plan });
    this.ready = settings.ordered ? this.pulled : new Queue();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  snapshot(): BatchSnapshot {
    return this.intake.snapshot();
  }

  next(): Promise<IteratorResult<ItemEnd<Item, T>>> {
    const end = this.readers.size ? undefined : this.takeReady();
    if (end) return Promise.resolve({ done: false, value: end });
    return new Promise((resolve, reject) => {
      this.readers.push({ resolve, reject });
      const isFirst = !this.isOver && !this.watch;
      if (isFirst) {
        const interrupts = { signal: this.settings.signal, shutdown: this.waits.signal };
        const watch = new Alarm(Infinity, () => this.interrupt(), interrupts);
        this.watch ??= watch;
      }
      if (isFirst) this.goOn();
      else this.serve();
    });
  }

  /** The reader has left. What is running is aborted, and not waited for. */
  async return(): Promise<IteratorResult<ItemEnd<Item, T>>> {
    const isStuck = this.intake.isPulling;
    this.finish();
    this.waits.abort(undefined);
    for (let entry; (entry = this.ready.shift() ?? this.pulled.shift());) {
      entry.call?.drop(entry.end);
    }
    const closing = this.items.close();
    if (isStuck) closing.catch(ignore);
    else await closing;
    return END;
  }

  onPull(entry: Entry<Item, T>): void {
    entry.place = this.pulled.push(entry);
  }

  /** Adds the two fields one by one, since `Object.assign` or a spread would cost a tenth of an item. */
  onEnd(entry: Entry<Item, T>, settled: Settled<T>): void {
    if (this.isOver) return entry.call?.drop(settled);
    const end = settled as Settled<T> & { item: Item; index: number };
    end.item = entry.item;
    end.index = entry.index;
    entry.end = end;
    if (this.ready !== this.pulled && entry.place) this.ready.push(this.pulled.remove(entry.place));
  }

  goOn(): void {
    this.intake.fill();
    this.serve();
  }

  /** It begins no more items, and throws once it has handed over all that it has pulled. */
  stop(why: GiveUp): void {
    const { intake } = this;
    const { signal } = this.settings;
    intake.stop(why);
    this.items.close().catch(ignore);
    this.watch?.stop();
    const giveUp = (): void => (intake.giveUpPull(), this.goOn());
    const onAbort = (): void => (signal?.aborted ? this.stop(why) : giveUp());
    if (signal?.aborted) this.watch = new Alarm(PULL_PATIENCE.aborted, giveUp);
    else this.watch = new Alarm(PULL_PATIENCE.other, onAbort, { signal });
    this.goOn();
  }

  private takeReady(): ItemEnd<Item, T> | undefined {
    const entry = this.ready.first;
    if (entry && !entry.call && !entry.end) this.intake.hurry(entry);
    if (!entry?.end || !this.breather.step()) return undefined;
    this.ready.shift();
    this.intake.onHandOver(entry);
    return entry.end;
  }

  private serve(): void {
    for (let end; this.readers.size && (end = this.takeReady());) {
      this.readers.shift()?.resolve({ done: false, value: end });
    }
    const { failure, stopped = failure, hasEnded } = this.intake;
    if (
      !this.readers.size ||
      !(this.isOver || (hasEnded && !this.pulled.size && !this.ready.size))
    ) {
      return;
    }
    if (stopped && !this.isOver) this.readers.shift()?.reject((failure ?? stopped).error);
    this.finish();
  }

  /** The caller has aborted, or the executor is shutting down. */
  private interrupt(): void {
    const { signal } = this.settings;
    const isAbort = !!signal?.aborted;
    this.stop(
      stop(
        isAbort ? 'aborted' : 'shutdown',
        reasonOf(signal?.aborted ? signal : this.waits.signal),
      ),
    );
  }

  private finish(): void {
    this.isOver = true;
    this.intake.close();
    this.watch?.stop();
    this.breather.stop();
    this.waits.close();
    for (let reader; (reader = this.readers.shift());) reader.resolve(END);
  }
}
