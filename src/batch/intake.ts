import {
  type CheckedOptions,
  type GiveUp,
  NO_OPTIONS,
  type Settled,
  stop,
} from '../engine/doors/calls';
import { Cutoff, type Plan, type Schedule } from '../engine/doors/plans';
import { chainOf } from '../guards/gate-chain';
import { isThenable } from '../maybe-async';
import { BatchWindow, LARGEST_WINDOW, USUAL_WINDOW } from './batch-window';
import type { Breather } from './breather';
import { type Entry, ItemCall, type ItemOwner } from './item-call';
import type { Lane } from './lane';
import { Lanes } from './lanes';
import { type GatedBatch, PatientGates } from './patient-gates';
import { type BatchSnapshot, Progress } from './progress';
import type { Source } from './source';

export interface IntakeSettings<Item, T> extends Pick<
  ItemOwner<Item, T>,
  'plan' | 'schedule' | 'fn'
> {
  readonly concurrency: number | undefined;
  readonly maxStall: number;
  readonly optionsFor: (item: Item) => CheckedOptions;
}

/** Where items go as they are pulled, and as they end. */
export interface Outlet<Item, T> {
  readonly breather: Breather;
  onPull(entry: Entry<Item, T>): void;
  onEnd(entry: Entry<Item, T>, settled: Settled<T>): void;
  /** Fills the intake, and hands over what is ready. */
  goOn(): void;
  stop(why: GiveUp): void;
}

/** An item needs a signal of its own. Unless something may cut it short, it needs no race. */
class SignalOnly extends Cutoff {
  override race<V>(promise: Promise<V>): Promise<V> {
    return promise;
  }
}

const neverRan = ({ reason, error }: GiveUp): Settled<never> => ({
  ok: false,
  error,
  stopReason: reason,
  attempts: 0,
  elapsed: 0,
  queued: 0,
  errors: [],
});

/** Pulls a batch's items, and begins each when there is room for it. */
export class Intake<Item, T> implements ItemOwner<Item, T>, GatedBatch {
  readonly plan: Plan;
  readonly schedule: Schedule;
  readonly fn: ItemOwner<Item, T>['fn'];
  readonly progress: Progress;
  readonly window: BatchWindow;
  readonly gates: PatientGates | undefined;
  /** Why it begins no more items. */
  stopped: GiveUp | undefined = undefined;
  /** What the source has thrown. */
  failure: GiveUp | undefined = undefined;
  readonly lanes: Lanes<Entry<Item, T>>;
  private source: 'idle' | 'pulling' | 'ended' | 'closed' = 'idle';
  private isFilling = false;
  private isScheduled = false;

  constructor(
    private readonly items: Source<Item>,
    private readonly outlet: Outlet<Item, T>,
    private readonly settings: IntakeSettings<Item, T>,
  ) {
    const { plan, concurrency, maxStall } = settings;
    const isKeyed = chainOf(plan).keyedGates.length > 0;
    this.window = new BatchWindow(
      concurrency ??
        (chainOf(plan).links.some(({ name }) => name === 'Throttle') ? undefined : USUAL_WINDOW),
    );
    this.lanes = new Lanes(this.window, isKeyed, isKeyed && items.size ? Infinity : LARGEST_WINDOW);
    this.progress = new Progress(items.size);
    this.plan = {
      ...plan,
      Cutoff: plan.Cutoff ?? SignalOnly,
    };
    this.gates = plan.gate && new PatientGates(plan, this, maxStall);
    this.schedule = settings.schedule;
    this.fn = settings.fn;
  }

  get isPulling(): boolean {
    return this.source === 'pulling';
  }

  get hasEnded(): boolean {
    return this.source === 'ended';
  }

  /** It rests only if no key's items are getting through. */
  snapshot(): BatchSnapshot {
    const open = [...this.lanes].filter(({ open }) => open);
    const isResting = open.length && open.every(({ rest }) => rest.size);
    const until = open.reduce((soonest, { restsUntil }) => Math.min(soonest, restsUntil), Infinity);
    return this.progress.snapshot(
      isResting ? Math.max(Math.ceil(until - performance.now()), 1) : 0,
    );
  }

  fill(): void {
    if (this.isFilling) return;
    this.isFilling = true;
    while (this.source !== 'closed' && this.takeStep());
    this.isFilling = false;
  }

  /** The reader waits for this item, which must not in turn wait for the reader to make room. */
  hurry({ lane }: Entry<Item, T>): void {
    if (!this.isFilling && lane.backlog.size) this.begin(this.lanes.takeFirst(lane));
  }

  onHandOver({ isScout }: Entry<Item, T>): void {
    if (!isScout) this.window.size--;
    this.fill();
  }

  stop(why: GiveUp): void {
    this.stopped ??= why;
    this.lanes.drain();
    if (this.source === 'idle') this.source = 'ended';
  }

  giveUpPull(): void {
    if (this.isPulling) this.source = 'ended';
  }

  close(): void {
    this.source = 'closed';
  }

  onFirstAttempt({ lane, isScout }: Entry<Item, T>): void {
    lane.unstarted--;
    this.window.onStart();
    if (isScout) lane.scout = 'none';
    if (this.plan.gate) this.onChange(lane);
  }

  /** An attempt's own function goes first, so that items start in order. */
  onChange(lane: Lane): void {
    this.lanes.reconsider(lane as Lane<Entry<Item, T>>);
    if (this.isScheduled) return;
    this.isScheduled = true;
    void Promise.resolve().then(() => {
      this.isScheduled = false;
      this.outlet.goOn();
    });
  }

  onStall(why: GiveUp): void {
    this.outlet.stop(why);
  }

  /** Begins or pulls one item, and gives whether it could. */
  private takeStep(): boolean {
    const { lanes, source } = this;
    if (lanes.mayHaveOne) {
      if (!this.outlet.breather.step()) return false;
      const entry = lanes.take(source !== 'ended');
      if (entry) return (this.begin(entry), true);
    }
    if (source !== 'idle' || !lanes.wantsMore || !this.outlet.breather.step()) return false;
    this.pull();
    return true;
  }

  private pull(): void {
    this.source = 'pulling';
    try {
      const pull = this.items.next();
      if (isThenable(pull)) void pull.then(this.receiveLater, this.failLater);
      else this.receive(pull);
    } catch (error) {
      this.fail(error);
    }
  }

  private readonly receiveLater = (pull: IteratorResult<Item>): void => {
    try {
      this.receive(pull);
    } catch (error) {
      this.fail(error);
    }
    this.outlet.goOn();
  };

  private readonly failLater = (error: unknown): void => {
    this.fail(error);
    this.outlet.goOn();
  };

  private receive(pull: IteratorResult<Item>): void {
    if (pull.done) this.items.ended();
    if (this.source === 'closed') return;
    this.source = pull.done || this.stopped ? 'ended' : 'idle';
    if (!pull.done) this.enter(pull.value);
  }

  /** The items that have been pulled still run. */
  private fail(error: unknown): void {
    this.items.ended();
    if (this.source !== 'closed') this.source = 'ended';
    if (!this.stopped) this.failure = stop('fault', error);
  }

  private enter(item: Item): void {
    let options = NO_OPTIONS;
    let fault: GiveUp | undefined;
    try {
      options = this.settings.optionsFor(item);
    } catch (error) {
      fault = stop('fault', error);
    }
    const index = this.progress.onPull();
    const lane = this.lanes.laneOf(options.key);
    const entry = {
      item,
      index,
      options,
      lane,
      isScout: false,
      place: undefined,
      call: undefined,
      end: undefined,
    };
    this.outlet.onPull(entry);
    if (fault) this.begin(entry, fault);
    else if (this.lanes.admit(entry)) this.begin(entry);
  }

  private begin(entry: Entry<Item, T>, obstacle = this.stopped): void {
    if (!entry.isScout) this.window.size++;
    if (obstacle) return this.end(entry, neverRan(obstacle));
    const call = (entry.call = new ItemCall(this, entry));
    const onEnd = (settled: Settled<T>): void => {
      this.leave(call);
      this.end(entry, settled);
      this.outlet.goOn();
    };
    entry.lane.open++;
    entry.lane.unstarted++;
    try {
      void call.settle(this.plan.runner, onEnd);
    } catch (error) {
      void Promise.resolve(neverRan(stop('fault', error))).then(onEnd);
    }
  }

  private leave(call: ItemCall<Item, T>): void {
    const { lane, isScout } = call.entry;
    call.setRunning(false);
    lane.open--;
    if (call.hasStarted) this.window.onEnd();
    else lane.unstarted--;
    if (isScout && !call.hasStarted) lane.scout = 'none';
    this.lanes.reconsider(lane);
  }

  private end(entry: Entry<Item, T>, settled: Settled<T>): void {
    this.progress.onEnd(settled.ok);
    this.outlet.onEnd(entry, settled);
  }
}
