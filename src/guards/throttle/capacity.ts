import type { Cost, GateRequest, Permit } from '../../engine/doors/gates';
import type { HeldBy } from '../../observe/events';
import { readClock } from '../../signals/clock';
import { ConcurrencyCap } from './concurrency-cap';
import { LatencyLimit } from './latency/latency-limit';
import {
  type Blockage,
  type Demand,
  type Figures,
  type Limit,
  type Load,
  type Preference,
  type Rate,
  TIMER_SLACK,
} from './limit';
import { QuotaLimit } from './quotas/quota-limit';
import { RateCaps } from './rate-caps';
import { RefusalLimit } from './refusals/refusal-limit';
import { ratesOf, type Settings } from './settings';
import { Slot, type SlotOwner } from './slot';
import type { SharedLimit, StoreHost } from './store';

/** Where a first burst starts from, as TCP's initial window does. */
const FIRST_BURST = 10;

/** Whoever gives a cap knows that a burst of that size is welcome. */
function firstBurst(concurrency: number, rates: readonly Rate[]): number {
  if (concurrency < Infinity) return concurrency;
  const bursts = rates.flatMap(({ rate, burst = rate, unit }) =>
    unit === 'requests' ? burst : [],
  );
  return bursts.length ? Math.max(Math.min(...bursts), FIRST_BURST) : FIRST_BURST;
}

/** What a store needs to know of the attempts that wait. */
interface Line {
  readonly size: number;
  next(preference: Preference | undefined): { readonly request: Demand } | undefined;
  peek(count: number): Demand[];
}

/** The most turns that a store is asked for at once. */
const LARGEST_QUESTION = 500;

/** The learned concurrency grows by about this factor while a store's answer is on its way. */
const GROWTH_WHILE_ASKING = 1.03;

interface Learned {
  readonly latency: LatencyLimit;
  readonly refusals: RefusalLimit;
  readonly quotas: QuotaLimit;
}

function longestWait(limits: readonly Limit[], demand: Demand, now: number, load: Load): number {
  let wait = 0;
  for (const limit of limits) wait = Math.max(wait, limit.waitFor(demand, now, load));
  return wait;
}

/** All of a throttle's limits as one: those that it was given, and those that it learns. */
export class Capacity implements Load, SlotOwner, StoreHost {
  running = 0;
  awaited = 0;
  /** By the user. */
  isPaused = false;
  settings!: Settings;
  rates: readonly Rate[] = [];
  private turns = 0;
  private readonly concurrencyCap = new ConcurrencyCap(this);
  readonly rateCaps = new RateCaps();
  private learned: Learned | undefined = undefined;
  shared: SharedLimit | undefined = undefined;
  /** All but the shared one, and all. */
  private own: readonly Limit[] = [];
  limits: readonly Limit[] = [];

  constructor(
    settings: Settings,
    private readonly line: Line,
    readonly onRoom: () => void,
  ) {
    this.configure(settings);
  }

  configure(settings: Settings): void {
    const { concurrency, learn, store } = settings;
    if (store !== this.settings?.store) this.shared = store?.limitFor(this);
    this.settings = settings;
    this.rates = ratesOf(settings);
    this.concurrencyCap.set(concurrency);
    this.rateCaps.set(this.rates);
    this.learned = learn ? (this.learned ?? this.freshLearners()) : undefined;
    this.learned?.latency.welcome(firstBurst(concurrency, this.rates), readClock());
    // A cap that was not given costs nothing.
    this.own = [
      ...(concurrency < Infinity ? [this.concurrencyCap] : []),
      ...(this.rates.length ? [this.rateCaps] : []),
      ...(Object.values(this.learned ?? {}) as Limit[]),
    ];
    this.limits = this.shared ? [this.shared, ...this.own] : this.own;
  }

  forget(): void {
    this.shared?.forget();
    this.relearn();
  }

  relearn(): void {
    this.learned = undefined;
    this.configure(this.settings);
  }

  /** How long until an attempt may start, unless one ends first. `Infinity` means that one must. */
  waitFor(demand: Demand, now: number): number {
    if (this.isPaused) return Infinity;
    return (
      longestWait(this.own, demand, now, this) || (this.shared?.waitFor(demand, now, this) ?? 0)
    );
  }

  /** Which limit holds the attempt back for longest. The store is asked last. */
  heldBy(demand: Demand, now: number): HeldBy | undefined {
    if (this.isPaused) return 'paused';
    const wait = longestWait(this.own, demand, now, this);
    const own = wait
      ? this.own.find((limit) => limit.waitFor(demand, now, this) === wait)
      : undefined;
    return own?.name ?? (this.shared?.waitFor(demand, now, this) ? 'store' : undefined);
  }

  /** Whether all that holds the attempt back is that the store has yet to answer. */
  needsAnswer(demand: Demand, now: number): boolean {
    return (
      !this.isPaused &&
      this.shared?.waitFor(demand, now, this) === Infinity &&
      !longestWait(this.own, demand, now, this)
    );
  }

  /** A limit that was given keeps the line in strict order. */
  get isAllLearned(): boolean {
    return this.settings.concurrency === Infinity && !this.rates.length;
  }

  /** Whether no limit has been given or met, so that at most the first ramp holds the attempt back. */
  isOnlyRamping(demand: Demand, now: number): boolean {
    if (!this.learned || !this.isAllLearned || this.shared || this.isPaused) return false;
    const { latency, refusals, quotas } = this.learned;
    const hasMetLimit = latency.isTroubled(now) || refusals.figures().rate !== undefined;
    return !hasMetLimit && !longestWait([refusals, quotas], demand, now, this);
  }

  get waiting(): number {
    return this.line.size;
  }

  /** A turn that is granted and cannot start is lost, so this counts only what the other limits allow. */
  ready(): Demand[] {
    const now = readClock();
    const preference = this.preference(now);
    const first = this.line.next(preference)?.request;
    if (!first || !this.needsAnswer(first, now)) return [];
    if (preference) return [first];
    const { concurrency } = this.figures(now);
    const pace = this.learned?.refusals.figures().rate ?? Infinity;
    const places = Math.min(
      GROWTH_WHILE_ASKING * concurrency - this.awaited,
      this.settings.concurrency - this.running,
    );
    const count = Math.min(places, pace * TIMER_SLACK, LARGEST_QUESTION);
    return this.line.peek(Math.max(Math.floor(count), 1));
  }

  ownPause(): number {
    return this.learned?.refusals.blockage(readClock())?.pausedFor ?? 0;
  }

  take(request: GateRequest, now: number, overtook: boolean): Permit {
    this.running++;
    return new Slot(this, request, ++this.turns, now, ++this.awaited, overtook);
  }

  /** The tightest of each. */
  figures(now: number): { [K in keyof Figures]-?: NonNullable<Figures[K]> } {
    const all = this.limits.map((limit) => limit.figures(now));
    return {
      concurrency: Math.min(...all.map(({ concurrency = Infinity }) => concurrency)),
      rate: Math.min(...all.map(({ rate = Infinity }) => rate)),
      quotas: all.flatMap(({ quotas = [] }) => quotas),
      timeNeeded: Math.max(0, ...all.map(({ timeNeeded = 0 }) => timeNeeded)),
    };
  }

  /** The worst of each. */
  blockage(now: number): Blockage | undefined {
    let worst: Blockage | undefined;
    for (const limit of this.isPaused ? [] : this.limits) {
      const blockage = limit.blockage?.(now);
      if (!blockage) continue;
      worst = {
        pausedFor: Math.max(blockage.pausedFor, worst?.pausedFor ?? 0),
        stalledSince: Math.min(blockage.stalledSince, worst?.stalledSince ?? Infinity),
        lastError: blockage.lastError ?? worst?.lastError,
      };
    }
    return worst;
  }

  /** For how many milliseconds a cost uses up the scarcest limit. Where none counts it, each call is 1. */
  shareOf(cost: Cost | undefined): number {
    return Math.max(this.rateCaps.shareOf(cost), this.learned?.quotas.shareOf(cost) ?? 0) || 1;
  }

  preference(now: number): Preference | undefined {
    let preference;
    for (const limit of this.limits) preference ??= limit.preference?.(now);
    return preference;
  }

  /** Whether what it has learned would hold a call back. */
  isSpent(now: number): boolean {
    const demand = { cost: undefined, isRetry: false, priority: Infinity, history: {} };
    return longestWait(Object.values(this.learned ?? {}), demand, now, this) > 0;
  }

  get countsStarts(): boolean {
    return !!(this.rates.length || this.shared);
  }

  /** An open stream is still awaited, and an abandoned run is not. */
  vacate(goesOn: Promise<unknown> | undefined, isAwaited: boolean): void {
    if (!goesOn || !isAwaited) this.awaited--;
    if (!goesOn) return this.release();
    const settled = (): void => this.free(isAwaited);
    goesOn.then(settled, settled);
  }

  /** Work that had gone on after its attempt has ended. */
  free(wasAwaited: boolean): void {
    if (wasAwaited) this.awaited--;
    this.release();
    this.onRoom();
  }

  private release(): void {
    this.running--;
    this.shared?.onLeave();
  }

  private freshLearners(): Learned {
    const canWait = (): boolean => this.settings.maxQueue > 0;
    return {
      latency: new LatencyLimit(canWait),
      quotas: new QuotaLimit(this),
      refusals: new RefusalLimit(this),
    };
  }
}
