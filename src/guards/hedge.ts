import { checkFinite, checkFraction, checkOptions } from '../check';
import { Alarm } from '../engine/alarm';
import { Attempt, type Next } from '../engine/attempt';
import type { Runner } from '../engine/call';
import type { GiveUp } from '../engine/outcome';
import { Scope } from '../engine/scope';
import { TIMEOUT } from '../errors/states';
import { andThen, type MaybeAsync } from '../maybe-async';
import { notify } from '../observe/events';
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
export class Hedge {
  readonly #after: number | undefined;
  readonly #ratio: number;
  readonly #latencies: LatencyHistogram;
  /** How many hedges may start now. Each attempt adds `ratio`. */
  #allowance: number;
  #running = 0;

  constructor(options: HedgeOptions = {}) {
    const { after, ratio = 0.05 } = checkOptions('Hedge: options', options, ['after', 'ratio']);
    this.#after = after === undefined ? undefined : checkFinite('Hedge: after', after);
    this.#ratio = checkFraction('Hedge: ratio', ratio);
    this.#latencies = new LatencyHistogram(ratio * AIM);
    this.#allowance = ratio && BURST;
  }

  /** @internal */
  partAs(role: string): Runner | undefined {
    return role === 'Hedge' ? this.#runner : undefined;
  }

  /** @internal */
  isHoldingBack(): boolean {
    return this.#running > 0;
  }

  readonly #runner: Runner = {
    run: (first, next) =>
      first.call.runsAlone || first.call.policy.atMostOnce
        ? first.run(next)
        : andThen(first.admit(), (answer) => {
            const refusal = answer ?? first.execution.interruption();
            return refusal ? next(first.end(refusal)) : this.#start(first, next);
          }),
  };

  #start<T, R>(first: Attempt<T>, next: Next<T, R>): MaybeAsync<R> {
    const startedAt = performance.now();
    let race: HedgeRace<T> | undefined;
    // Nobody could catch what a timer throws, so that is reported as a listener's fault is.
    const alarm = new Alarm(this.#after ?? this.#latencies.quantile, () =>
      notify([first], () => void (race = this.#copy(first))),
    );
    this.#running++;
    this.#allowance = Math.min(this.#allowance + this.#ratio, BURST);
    first.scope = new Scope(first.call.signal);

    return first.start(undefined, () => {
      const { outcome } = first;
      alarm.stop();
      this.#running--;
      // A quick failure says nothing of how long a success takes.
      const telling = outcome?.type !== 'failed' || outcome.category === TIMEOUT;
      if (telling && this.#after === undefined) this.#latencies.add(performance.now() - startedAt);
      race?.hear(first);
      return race ? race.result.then(next) : next(first);
    });
  }

  #copy<T>(first: Attempt<T>): HedgeRace<T> | undefined {
    const { execution, call, number } = first;
    if (this.#allowance < 1 || first.outcome) return undefined;
    const second = new Attempt(execution, call.alternative?.() ?? call, number, true);
    // No gate makes a hedge wait, so this is synchronous.
    const refusal = second.admit() as GiveUp | undefined;
    if (refusal) return void second.end(refusal);

    const race = new HedgeRace(first, second);
    this.#allowance--;
    second.scope = new Scope(call.signal);
    void second.start(undefined, () => race.hear(second));
    execution.announce('onHedge', { attempt: number }, second.call);
    return race;
  }
}
