import type {
  GiveUpEvent,
  HedgeEvent,
  Observer,
  RetryEvent,
  StopReason,
  SuccessEvent,
} from './events';

/** What has happened under one name. */
export interface RetryCounts {
  /** Executions that have ended. */
  executions: number;
  /** The attempts of those executions. */
  attempts: number;
  /** Retries granted, counted as their delay begins. */
  retries: number;
  /** Second copies started of slow attempts. */
  hedges: number;
  successes: number;
  /** The successes that needed a retry. */
  recovered: number;
  failures: number;
  /** The failures, by stop reason. */
  failuresByReason: Partial<Record<StopReason, number>>;
  /** The sum of the granted retries' delays, in milliseconds. */
  timeWaited: number;
}

/**
 * An observer that counts. Its memory grows with the names it meets, and not with calls.
 *
 * @example
 * const stats = new RetryStats();
 * await new Executor().withName('db').withObserver(stats).execute(fn);
 * stats.snapshot().db?.recovered;
 */
export class RetryStats implements Observer {
  readonly #byName = new Map<string, RetryCounts>();

  /** Counts a retry. */
  onRetry({ name, delay }: RetryEvent): void {
    const counts = this.#countsFor(name);
    counts.retries++;
    counts.timeWaited += delay;
  }

  /** Counts a hedge. */
  onHedge({ name }: HedgeEvent): void {
    this.#countsFor(name).hedges++;
  }

  /** Counts a success. */
  onSuccess({ name, attempts }: SuccessEvent): void {
    const counts = this.#ended(name, attempts);
    counts.successes++;
    if (attempts > 1) counts.recovered++;
  }

  /** Counts a failure. */
  onGiveUp({ name, attempts, stopReason }: GiveUpEvent): void {
    const counts = this.#ended(name, attempts);
    counts.failures++;
    counts.failuresByReason[stopReason] = (counts.failuresByReason[stopReason] ?? 0) + 1;
  }

  /** A copy of the counts so far, by executor name. Unnamed executors are under `'default'`. */
  snapshot(): Record<string, RetryCounts> {
    return Object.fromEntries(
      Array.from(this.#byName, ([name, counts]) => [
        name,
        { ...counts, failuresByReason: { ...counts.failuresByReason } },
      ]),
    );
  }

  #ended(name: string | undefined, attempts: number): RetryCounts {
    const counts = this.#countsFor(name);
    counts.executions++;
    counts.attempts += attempts;
    return counts;
  }

  #countsFor(name = 'default'): RetryCounts {
    let counts = this.#byName.get(name);
    if (!counts) {
      counts = {
        executions: 0,
        attempts: 0,
        retries: 0,
        hedges: 0,
        successes: 0,
        recovered: 0,
        failures: 0,
        failuresByReason: {},
        timeWaited: 0,
      };
      this.#byName.set(name, counts);
    }
    return counts;
  }
}
