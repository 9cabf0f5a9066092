import type { HeldBy } from '../../observe/events';
import { isInWorkers } from '../../signals/workers';
import { Guard, type GuardName, type Mechanism, type Remnant } from '../guard';
import { readClock } from '../../signals/clock';
import { Dispatcher } from './dispatcher';
import type { QuotaSnapshot } from './limit';
import { areSame, DEFAULT_SETTINGS, settingsFrom, type ThrottleOptions } from './settings';
import type { Slice } from './meter';
import { WorkersDispatcher } from './workers-dispatcher';

interface Counts extends Remnant {
  readonly slices: readonly Slice[];
}

/** A throttle at one moment. A limit that it has neither been given nor learned is `Infinity`. */
export interface ThrottleSnapshot {
  readonly running: number;
  readonly queued: number;
  /** How many attempts may run at once. */
  readonly concurrency: number;
  /** How many attempts may start in each `per`, which by default is a second. */
  readonly rate: number;
  /** Milliseconds left of the pause that the service asked for. */
  readonly pausedFor: number;
  /** What the next call is waiting for, if one is. */
  readonly heldBy: HeldBy | undefined;
  /** For each unit with a given limit or a stated quota, the one that has least left. */
  readonly quotas: Readonly<Record<string, QuotaSnapshot>>;
}

/**
 * One queue in front of one service, which gets calls through its rate limit or its overload. Share
 * one among all executors that call the service. It reads the server's hints through a classifier,
 * such as `httpErrors`, which the HTTP interfaces have built in.
 *
 * @example new Executor().withRetries(3).withClassifier(httpErrors).withThrottle(new Throttle())
 */
export class Throttle extends Guard {
  readonly #dispatcher: Dispatcher;

  constructor(options: ThrottleOptions = {}) {
    super();
    const settings = settingsFrom('Throttle', options, DEFAULT_SETTINGS);
    this.#dispatcher = isInWorkers ? new WorkersDispatcher(settings) : new Dispatcher(settings);
  }

  /**
   * Changes the options that it names, for waiting calls too. `Infinity` lifts a cap.
   *
   * @example throttle.configure({ rate: 20 })
   */
  configure(options: ThrottleOptions): void {
    const { capacity } = this.#dispatcher;
    const settings = settingsFrom('configure', options, capacity.settings);
    if (areSame(settings, capacity.settings)) return;
    this.changes++;
    capacity.configure(settings);
    this.#dispatcher.dispatch();
  }

  /** Holds every call until `resume()`, whatever `maxPause` says. Attempts in flight go on. */
  pause(): void {
    this.#dispatcher.capacity.isPaused = true;
  }

  /** Lets calls start again, after `pause()`. */
  resume(): void {
    this.#dispatcher.capacity.isPaused = false;
    this.#dispatcher.dispatch();
  }

  /** Forgets what it has learned, and lifts a pause that the service has asked for. The limits that it was given still hold. */
  reset(): void {
    this.#dispatcher.capacity.forget();
    this.#dispatcher.dispatch();
  }

  /** What it is doing, and what it has learned. */
  snapshot(): ThrottleSnapshot {
    const { capacity, line } = this.#dispatcher;
    const now = readClock();
    const { concurrency, rate, quotas } = capacity.figures(now);
    const leastLast = [...quotas].sort(([, a], [, b]) => b.remaining - a.remaining);
    return {
      running: capacity.running,
      queued: line.size,
      concurrency,
      rate: rate * capacity.settings.per,
      pausedFor: Math.ceil(capacity.blockage(now)?.pausedFor ?? 0),
      heldBy: this.#dispatcher.heldBy(now),
      quotas: Object.fromEntries(leastLast),
    };
  }

  /** @internal `snapshot().rate` for each second, whatever `per` is. */
  ratePerSecond(): number {
    return 1000 * this.#dispatcher.capacity.figures(readClock()).rate;
  }

  /** @internal Each hears how long every attempt that starts has waited. */
  get waitListeners(): Set<(waited: number) => void> {
    return this.#dispatcher.waitListeners;
  }

  /** @internal */
  mechanismAs(name: GuardName): Mechanism | undefined {
    return name === 'Throttle' ? this.#dispatcher : undefined;
  }

  /** @internal */
  isHoldingBack(): boolean {
    const { capacity, line } = this.#dispatcher;
    return !!(capacity.running || line.size) || capacity.isPaused || capacity.isSpent(readClock());
  }

  /** @internal */
  override remnant(): Counts | undefined {
    const { rateCaps } = this.#dispatcher.capacity;
    const until = rateCaps.countsUntil;
    return until > readClock() ? { until, slices: rateCaps.counted() } : undefined;
  }

  /** @internal */
  override inherit({ slices }: Counts): void {
    this.#dispatcher.capacity.rateCaps.count(slices);
  }
}
