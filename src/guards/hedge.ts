import { checkFinite, checkFraction, checkOptions } from '../check';
import { TimeLimit } from '../signals/time-limit';
import { type Runner, runOnce } from '../engine/doors/runners';
import { Guard, type GuardName, type Mechanism } from './guard';
import { race } from './hedge-race';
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

  readonly #runner: Runner = async (execution, first, options) => {
    let startedAt = 0;
    let alarm: TimeLimit | undefined;
    let racing: Promise<typeof first> | undefined;

    const startCopy = (): void => {
      if (this.#allowance < 1 || first.outcome || execution.policy.atMostOnce) return;
      const call = options?.copyTo?.() ?? first.call;
      // Taken now, since a gate may answer later, and given back if the copy never starts.
      this.#allowance--;
      racing = race(execution, first, firstRun, call, () => this.#allowance++);
    };
    const onStart = (): void => {
      startedAt = performance.now();
      this.#running++;
      this.#allowance = Math.min(this.#allowance + this.#ratio, BURST);
      alarm = new TimeLimit(this.#after ?? this.#latencies.quantile, startCopy);
    };
    const firstRun = runOnce(execution, first, { onStart });
    const { outcome } = await firstRun;
    if (!alarm) return first;

    alarm.stop();
    this.#running--;
    // A quick failure says nothing of how long a success takes.
    const telling = outcome?.type !== 'failed' || outcome.kind === 'timeout';
    if (telling && this.#after === undefined) this.#latencies.add(performance.now() - startedAt);
    return racing ?? first;
  };
}
