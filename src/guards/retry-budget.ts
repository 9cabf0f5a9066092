import { checkFraction, checkOptions, checkPositive, checkWhole } from '../check';
import { type Gate, type Permit, rejection, type Reservation } from '../engine/doors/gates';
import { readClock } from '../signals/clock';
import { Guard, type GuardName, type Mechanism } from './guard';
import { FREE_PASS } from './permits';

/** The options of a `RetryBudget`. */
export interface RetryBudgetOptions {
  /** Retries allowed for each execution, from 0 to 1. Default 0.1. */
  readonly ratio?: number | undefined;
  /** Retries allowed in a window however little traffic there is. Default 10. */
  readonly minRetries?: number | undefined;
  /** How far back the budget looks, in milliseconds. Default 10,000. */
  readonly window?: number | undefined;
}

/** A budget at one moment. */
export interface RetryBudgetSnapshot {
  /** Those that began within the window. */
  readonly executions: number;
  /** Those within the window that are running or have failed. */
  readonly retries: number;
  /** How many more it would allow now. */
  readonly retriesLeft: number;
}

interface Totals {
  executions: number;
  retries: number;
  /** Whether a retry was refused. */
  ranDry: boolean;
}

interface Bucket extends Totals {
  /** Which slice of time the counts belong to. */
  slice: number;
}

const SLICES = 10;

/** A budget that has run dry holds this many of the latest slices to the ratio too. */
const RECENT_SLICES = 2;

/**
 * Caps retries at a share of the traffic: within the window, all executors that share the budget
 * make at most `minRetries + ratio × executions` retries that are running or have failed. One that
 * succeeds is refunded, and first attempts always run.
 *
 * @example new Executor().withRetries(3).withBudget(new RetryBudget({ ratio: 0.2 }))
 */
export class RetryBudget extends Guard {
  readonly #window: number;
  readonly #ratio: number;
  readonly #minRetries: number;
  /** The window's slices, and one more for the slice that is partly out of it. */
  readonly #buckets: Bucket[] = [];

  constructor(options: RetryBudgetOptions = {}) {
    super();
    checkOptions('RetryBudget: options', options, ['ratio', 'minRetries', 'window']);
    const { ratio = 0.1, minRetries = 10, window = 10_000 } = options;
    this.#ratio = checkFraction('RetryBudget: ratio', ratio);
    this.#minRetries = checkWhole('RetryBudget: minRetries', minRetries, 0);
    this.#window = checkPositive('RetryBudget: window', window);
  }

  /** What it has counted, and what is left. */
  snapshot(): RetryBudgetSnapshot {
    const current = this.#current();
    const { executions, retries } = this.#totals(current, SLICES);
    return { executions, retries, retriesLeft: this.#retriesLeft(current) };
  }

  /** Forgets every execution and retry so far. */
  reset(): void {
    this.#buckets.length = 0;
  }

  /** @internal */
  mechanismAs(name: GuardName): Mechanism | undefined {
    return name === 'RetryBudget' ? this.#gate : undefined;
  }

  /** @internal */
  isHoldingBack(): boolean {
    const { retries, retriesLeft } = this.snapshot();
    return retries > 0 && !retriesLeft;
  }

  readonly #countsExecution: Permit = {
    ...FREE_PASS,
    start: () => void this.#current().executions++,
  };

  readonly #gate: Gate = {
    acquire: ({ isNew }) => (isNew ? this.#countsExecution : FREE_PASS),
    reserve: ({ isNew, lastError }) => {
      const current = this.#current();
      // The recovery of a stream is an execution, though its first attempt passed no gate.
      if (isNew) current.executions++;
      if (this.#retriesLeft(current)) return this.#withdraw(current);
      current.ranDry = true;
      return rejection('budget', lastError, this.#window);
    },
  };

  #withdraw(bucket: Bucket): Reservation {
    bucket.retries++;
    return { type: 'reservation', refund: () => void bucket.retries-- };
  }

  /** In a long outage, the retries of its first second would otherwise all be freed at once. */
  #retriesLeft(current: Bucket): number {
    const whole = this.#totals(current, SLICES);
    const room = this.#roomIn(whole);
    return whole.ranDry ? Math.min(room, this.#roomIn(this.#totals(current, RECENT_SLICES))) : room;
  }

  #roomIn({ executions, retries }: Totals): number {
    return Math.max(Math.floor(this.#minRetries + this.#ratio * executions) - retries, 0);
  }

  #totals(current: Bucket, slices: number): Totals {
    const totals = { executions: 0, retries: 0, ranDry: false };
    this.#buckets.forEach((bucket) => {
      // The slice that is partly out of the span errs on the safe side: only its retries count.
      const age = current.slice - bucket.slice;
      if (age < 0) return;
      if (age < slices) totals.executions += bucket.executions;
      if (age <= slices) totals.retries += bucket.retries;
      if (age <= slices) totals.ranDry ||= bucket.ranDry;
    });
    return totals;
  }

  #current(): Bucket {
    const slice = Math.floor((readClock() * SLICES) / this.#window);
    const index = slice % (SLICES + 1);
    const bucket = this.#buckets[index];
    if (bucket?.slice === slice) return bucket;
    return (this.#buckets[index] = { slice, executions: 0, retries: 0, ranDry: false });
  }
}
