import { checkFinite, checkFraction, checkOptions } from '../check';
import { Alarm } from '../engine/alarm';
import type { Next, Runnable, Runner } from '../engine/runner';
import { notify } from '../observe/events';
import type { GuardName, Mechanism } from './gate';
import { Guard } from './guard';
import { HedgeRace } from './hedge-race';
import { LatencyHistogram } from './latency-histogram';

/** The options of a `Hedge`. */
export interface HedgeOptions {
  /** Milliseconds after which an attempt is copied. Default: learned from recent attempts. */
  readonly after?: number | undefined;
  /** The largest share of attempts that is copied, from 0 to 1. Default 0.05. */
  readonly ratio?: number | undefined;
}

/** How many hedges can be saved up for a burst of slow attempts. */
const BURST = 10;

/** The learned delay aims below the ratio, so that the slowest attempts still find some left. */
const AIM = 0.7;

/**
 * Starts a second copy of an attempt that is slow, and takes the first to succeed. Give it only
 * work that may run twice. Share one among the executors that make the same kind of call.
 *
 * @example new Executor().withHedge(new Hedge())
 */
export class Hedge extends Guard {
  readonly #after: number | undefined;
  readonly #ratio: number;
  readonly #latencies: LatencyHistogram;
  /** How many hedges may start now. Each attempt adds `ratio`. */
  #allowance: number;
  #running = 0;

  constructor(options: HedgeOptions = {}) {
    super();
    const { after, ratio = 0.05 } = checkOptions('Hedge: options', options, ['after', 'ratio']);
    this.#after = after === undefined ? undefined : checkFinite('Hedge: after', after);
    this.#ratio = checkFraction('Hedge: ratio', ratio);
    this.#latencies = new LatencyHistogram(ratio * AIM);
    this.#allowance = ratio && BURST;
  }

  /** @internal */
  mechanismAs(name: GuardName): Mechanism | undefined {
    return name === 'Hedge' ? this.#runner : undefined;
  }

  /** @internal */
  isHoldingBack(): boolean {
    return this.#running > 0;
  }

  readonly #runner: Runner = {
    run: <A extends Runnable<A>, R>(first: A, next: Next<A, R>, copy = () => first.copy()) => {
      let startedAt = 0;
      let alarm: Alarm | undefined;
      let race: HedgeRace<A> | undefined;

      const onStart = (): void => {
        startedAt = performance.now();
        this.#running++;
        this.#allowance = Math.min(this.#allowance + this.#ratio, BURST);
        // Nobody could catch what a timer throws, so that is reported as a listener's fault is.
        alarm = new Alarm(this.#after ?? this.#latencies.quantile, () =>
          notify([first], () => void (race = this.#race(first, copy))),
        );
      };
      const onEnd: Next<A, R> = () => {
        if (!alarm) return next(first);
        alarm.stop();
        this.#running--;
        const { outcome } = first;
        // A quick failure says nothing of how long a success takes.
        const telling = outcome?.type !== 'failed' || outcome.kind === 'timeout';
        if (telling && this.#after === undefined) {
          this.#latencies.add(performance.now() - startedAt);
        }
        return race ? race.finish(next) : next(first);
      };
      return first.start(first.admit(), onEnd, onStart);
    },
  };

  #race<A extends Runnable<A>>(first: A, copy: () => A | undefined): HedgeRace<A> | undefined {
    const second = this.#allowance >= 1 && !first.outcome && copy();
    if (!second) return undefined;
    // Taken now, since a gate may answer later, and given back if the copy never starts.
    this.#allowance--;
    return new HedgeRace(first, second, () => this.#allowance++);
  }
}
