import { reasonOf } from '../signals/abort-watch';
import { Alarm } from '../signals/alarm';
import { type CheckedOptions, type Settled, type Stop, stop } from '../engine/doors/calls';
import { Cutoff, type Plan, type Schedule } from '../engine/doors/plans';
import { ignore } from '../close-unread';
import { Scope } from '../signals/scope';
import { isThenable } from '../maybe-async';
import { type Place, Queue } from '../queue';
import type { BatchWindow } from './batch-window';
import { ItemCall, type ItemEnd, type ItemOwner } from './item-call';
import type { Source } from './source';

export interface BatchSettings<Item, T> extends Pick<
  ItemOwner<Item, T>,
  'plan' | 'schedule' | 'fn'
> {
  readonly ordered: boolean;
  readonly signal: AbortSignal | undefined;
  readonly optionsFor: (item: Item) => CheckedOptions;
}

/** One item, from when it is pulled until it is handed over. */
interface Entry<Item, T> {
  readonly item: Item;
  readonly index: number;
  call: ItemCall<Item, T> | undefined;
  end: ItemEnd<Item, T> | undefined;
}

interface Reader<E> {
  readonly resolve: (result: IteratorResult<E>) => void;
  readonly reject: (reason: unknown) => void;
}

const DONE: IteratorReturnResult<undefined> = { done: true, value: undefined };

/** An item that is on its way as the batch stops must be reported, but a source may never give it. */
const PULL_PATIENCE = 1000;

const neverRan = ({ reason, error }: Stop): Settled<never> => ({
  ok: false,
  error,
  stopReason: reason,
  attempts: 0,
  elapsed: 0,
  errors: [],
});

/** Adds the two fields one by one, since `Object.assign` or a spread would cost a tenth of an item. */
function itemEnd<Item, T>(settled: Settled<T>, entry: Entry<Item, T>): ItemEnd<Item, T> {
  const end = settled as Settled<T> & { item: Item; index: number };
  end.item = entry.item;
  end.index = entry.index;
  return end;
}

/** The items of one `retryEach`. It is no generator, whose `return` would wait behind a pending read. */
export class Batch<Item, T> implements AsyncIterableIterator<ItemEnd<Item, T>>, ItemOwner<Item, T> {
  readonly plan: Plan;
  readonly schedule: Schedule;
  readonly fn: ItemOwner<Item, T>['fn'];
  /** Follows the executor's shutdown signal, and also ends every wait when the reader leaves. */
  private readonly waits: Scope;
  /** In the order begun. Unless that is the order of handing over, an item moves to `ready` as it ends. */
  private readonly begun = new Queue<Entry<Item, T>>();
  private readonly ready: Queue<Entry<Item, T>>;
  private readonly readers = new Queue<Reader<ItemEnd<Item, T>>>();
  private pulled = 0;
  private source: 'idle' | 'pulling' | 'ended' = 'idle';
  /** Why it begins no more items, which it throws once all are handed over. */
  private stopped: Stop | undefined = undefined;
  private watch: Alarm | undefined = undefined;
  private isOver = false;

  constructor(
    private readonly items: Source<Item>,
    private readonly window: BatchWindow,
    private readonly settings: BatchSettings<Item, T>,
  ) {
    this.waits = new Scope(settings.plan.shutdown);
    this.plan = { ...settings.plan, Cutoff, shutdown: this.waits.signal };
    this.schedule = settings.schedule;
    this.fn = settings.fn;
    this.ready = settings.ordered ? this.begun : new Queue();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<ItemEnd<Item, T>>> {
    const end = this.readers.size ? undefined : this.takeReady();
    if (end) return Promise.resolve({ done: false, value: end });
    return new Promise((resolve, reject) => {
      this.readers.push({ resolve, reject });
      const interrupts = { signal: this.settings.signal, shutdown: this.plan.shutdown };
      if (!this.isOver) this.watch ??= new Alarm(Infinity, () => this.interrupt(), interrupts);
      this.fill();
      this.serve();
    });
  }

  /** The reader has left. What is running is aborted, and not waited for. */
  async return(): Promise<IteratorResult<ItemEnd<Item, T>>> {
    const isStuck = this.source === 'pulling';
    this.finish();
    this.waits.abort(undefined);
    for (let entry; (entry = this.ready.shift() ?? this.begun.shift());) {
      entry.call?.drop(entry.end);
    }
    const closing = this.items.close();
    if (isStuck) closing.catch(ignore);
    else await closing;
    return DONE;
  }

  onFirstAttempt(): void {
    this.window.onStart();
    // The attempt's own function goes first, so that items start in order.
    if (this.source === 'idle' && this.window.hasRoom) {
      void Promise.resolve().then(() => this.fill());
    }
  }

  private takeReady(): ItemEnd<Item, T> | undefined {
    const end = this.ready.first?.end;
    if (!end) return undefined;
    this.ready.shift();
    this.window.onHandOver();
    this.fill();
    return end;
  }

  private serve(): void {
    for (let end; this.readers.size && (end = this.takeReady());) {
      this.readers.shift()?.resolve({ done: false, value: end });
    }
    if (!this.readers.size || !(this.isOver || (this.source === 'ended' && !this.window.size))) {
      return;
    }
    if (this.stopped && !this.isOver) this.readers.shift()?.reject(this.stopped.error);
    this.finish();
  }

  private fill(): void {
    while (this.source === 'idle' && this.window.hasRoom) {
      this.source = 'pulling';
      try {
        const pull = this.items.next();
        if (isThenable(pull)) {
          return void pull.then(this.receiveLater).then(undefined, this.failLater);
        }
        this.receive(pull);
      } catch (error) {
        this.fail(error);
      }
    }
  }

  private readonly receiveLater = (pull: IteratorResult<Item>): void => {
    this.receive(pull);
    this.fill();
    this.serve();
  };

  private receive(pull: IteratorResult<Item>): void {
    if (pull.done) this.items.ended();
    else if (!this.isOver) this.begin(pull.value);
    this.source = pull.done || this.stopped || this.isOver ? 'ended' : 'idle';
  }

  private readonly failLater = (error: unknown): void => {
    this.fail(error);
    this.serve();
  };

  private fail(error: unknown): void {
    this.items.ended();
    this.source = 'ended';
    this.stopped ??= stop('fault', error);
  }

  private begin(item: Item): void {
    const entry: Entry<Item, T> = { item, index: this.pulled++, call: undefined, end: undefined };
    const place = this.begun.push(entry);
    this.window.onBegin();
    if (this.stopped) return this.end(place, neverRan(this.stopped));
    try {
      entry.call = new ItemCall(this, item, this.settings.optionsFor(item));
      void entry.call.settle(this.plan.runner, (settled) => this.end(place, settled));
    } catch (error) {
      void Promise.resolve().then(() => this.end(place, neverRan(stop('fault', error))));
    }
  }

  private end(place: Place<Entry<Item, T>>, settled: Settled<T>): void {
    const entry = place.value;
    if (this.isOver) return entry.call?.drop(settled);
    entry.end = itemEnd(settled, entry);
    this.window.onEnd(!!entry.call?.hasStarted);
    if (this.ready !== this.begun) this.ready.push(this.begun.remove(place));
    this.fill();
    this.serve();
  }

  /** The caller has aborted, or the executor is shutting down. */
  private interrupt(): void {
    const { signal } = this.settings;
    const shutdown = this.waits.signal;
    this.stopped ??= signal?.aborted
      ? stop('aborted', reasonOf(signal))
      : stop('shutdown', reasonOf(shutdown));
    this.items.close().catch(ignore);
    const endSource = (): void => {
      this.source = 'ended';
      this.serve();
    };
    if (this.source === 'pulling') this.watch = new Alarm(PULL_PATIENCE, endSource);
    else endSource();
  }

  private finish(): void {
    this.isOver = true;
    this.source = 'ended';
    this.watch?.stop();
    this.waits.close();
    for (let reader; (reader = this.readers.shift());) reader.resolve(DONE);
  }
}
