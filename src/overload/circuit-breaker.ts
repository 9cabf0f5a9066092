import {
  checkFraction,
  checkFunction,
  checkOptions,
  checkPositive,
  checkWhole,
  refuseNumber,
} from '../check';
import { CircuitOpenError } from '../errors/circuit-open-error';
import { notify } from '../observe/events';

/** The options of a `CircuitBreaker`. */
export interface CircuitBreakerOptions {
  /** The share of failures that opens it, above 0 and up to 1. Default 0.5. */
  readonly failureRate?: number | undefined;
  /** How many of the latest attempts are judged. Default 100. */
  readonly window?: number | undefined;
  /** How many attempts it must have seen before it can open; at most `window`. Default 10. */
  readonly minimumCalls?: number | undefined;
  /** Milliseconds it stays open before it lets probes through. Default 10,000. */
  readonly resetAfter?: number | undefined;
  /** How many attempts it admits while half-open. All must succeed to close it. Default 1. */
  readonly probes?: number | undefined;
}

/** `'closed'` lets everything run, `'open'` nothing, and `'half-open'` only the probes. */
export type CircuitState = 'closed' | 'open' | 'half-open';

/** `'harmless'` is a failure that nobody would retry; `'abandoned'` says nothing at all. */
export type Outcome = 'success' | 'failure' | 'harmless' | 'abandoned';

/** Leave to run one attempt. It is void once the state has changed. */
export interface Ticket {
  readonly epoch: number;
  readonly issuedAt: number;
}

type StateListener = (state: CircuitState, previous: CircuitState) => unknown;

const OPTION_KEYS = ['failureRate', 'window', 'minimumCalls', 'resetAfter', 'probes'];

/**
 * Stops attempts from running while too many of the latest have failed, and lets a few probes
 * through after `resetAfter`. Share one among all executors that call the same service. It holds no
 * timer, so it turns half-open when it is next used or read.
 *
 * @example new Executor().withCircuitBreaker(new CircuitBreaker({ resetAfter: 30_000 }))
 */
export class CircuitBreaker {
  readonly #failureRate: number;
  readonly #minimumCalls: number;
  readonly #resetAfter: number;
  readonly #probes: number;
  readonly #listeners = new Set<{ readonly listener: StateListener }>();

  #state: CircuitState = 'closed';
  /** Stands for the present state. While closed, every attempt shares it as its ticket. */
  #term: Ticket = { epoch: 0, issuedAt: 0 };
  #isolated = false;

  /** A ring of the latest attempts: 1 for a failure. */
  readonly #window: Uint8Array;
  #calls = 0;
  #failures = 0;

  /** Oldest first. */
  readonly #runningProbes = new Set<Ticket>();
  #passedProbes = 0;

  constructor(options: CircuitBreakerOptions = {}) {
    checkOptions('CircuitBreaker: options', options, OPTION_KEYS);
    const { failureRate = 0.5, window = 100, minimumCalls = 10 } = options;
    const { resetAfter = 10_000, probes = 1 } = options;
    this.#failureRate = checkFraction('CircuitBreaker: failureRate', failureRate);
    checkPositive('CircuitBreaker: failureRate', failureRate);
    this.#window = new Uint8Array(checkWhole('CircuitBreaker: window', window, 1));
    this.#minimumCalls = checkWhole('CircuitBreaker: minimumCalls', minimumCalls, 1);
    if (minimumCalls > window) {
      refuseNumber('CircuitBreaker: minimumCalls', `at most window (${window})`, minimumCalls);
    }
    this.#resetAfter = checkPositive('CircuitBreaker: resetAfter', resetAfter);
    this.#probes = checkWhole('CircuitBreaker: probes', probes, 1);
  }

  /** The state now. */
  get state(): CircuitState {
    if (this.#state === 'open' && !this.#isolated && this.#timeLeft(this.#term) <= 0) {
      this.#enter('half-open');
    }
    return this.#state;
  }

  /** Calls `listener` on each change of state. Returns the function that removes it. */
  onStateChange(listener: (state: CircuitState, previous: CircuitState) => unknown): () => void {
    const entry = { listener: checkFunction('onStateChange', listener) };
    this.#listeners.add(entry);
    return () => void this.#listeners.delete(entry);
  }

  /** Opens the breaker, and keeps it open until `reset()`. */
  isolate(): void {
    this.#isolated = true;
    this.#enter('open');
  }

  /** Closes the breaker, and forgets every attempt so far. */
  reset(): void {
    this.#isolated = false;
    this.#enter('closed');
  }

  /** @internal Returns a ticket if an attempt may run now. */
  admit(): Ticket | undefined {
    const { state } = this;
    if (state !== 'half-open') return state === 'closed' ? this.#term : undefined;

    for (const probe of this.#runningProbes) {
      if (this.#timeLeft(probe) > 0) break;
      this.#runningProbes.delete(probe);
    }
    if (this.#runningProbes.size + this.#passedProbes >= this.#probes) return undefined;
    const probe = { epoch: this.#term.epoch, issuedAt: performance.now() };
    this.#runningProbes.add(probe);
    return probe;
  }

  /** @internal */
  record(ticket: Ticket, outcome: Outcome): void {
    if (ticket.epoch !== this.#term.epoch) return;
    if (this.#state === 'half-open') this.#recordProbe(ticket, outcome);
    else if (outcome !== 'abandoned') this.#recordCall(outcome === 'failure' ? 1 : 0);
  }

  /** @internal Whether a retry after `delay` is sure to be refused. */
  staysOpenFor(delay: number): boolean {
    return this.state === 'open' && (this.#isolated || this.#timeLeft(this.#term) > delay);
  }

  /** @internal */
  refusal(cause: unknown): CircuitOpenError {
    const [awaited = this.#term] = this.#runningProbes;
    const retryAfter = this.#isolated ? this.#resetAfter : this.#timeLeft(awaited);
    const options = cause === undefined ? undefined : { cause };
    return new CircuitOpenError(Math.max(Math.ceil(retryAfter), 0), options);
  }

  #recordCall(failed: number): void {
    const window = this.#window;
    const index = this.#calls % window.length;
    const evicted = this.#calls < window.length ? 0 : (window[index] ?? 0);
    window[index] = failed;
    this.#failures += failed - evicted;
    const judged = Math.min(++this.#calls, window.length);
    if (judged >= this.#minimumCalls && this.#failures / judged >= this.#failureRate) {
      this.#enter('open');
    }
  }

  /** An overdue probe still counts, or a slow but healthy service could never close the breaker. */
  #recordProbe(probe: Ticket, outcome: Outcome): void {
    this.#runningProbes.delete(probe);
    if (outcome === 'failure') this.#enter('open');
    else if (outcome === 'success' && ++this.#passedProbes >= this.#probes) this.#enter('closed');
  }

  #timeLeft({ issuedAt }: Ticket): number {
    return issuedAt + this.#resetAfter - performance.now();
  }

  #enter(state: CircuitState): void {
    const previous = this.#state;
    this.#state = state;
    this.#term = { epoch: this.#term.epoch + 1, issuedAt: performance.now() };
    this.#calls = this.#failures = this.#passedProbes = 0;
    this.#runningProbes.clear();
    if (state !== previous)
      notify([...this.#listeners], ({ listener }) => listener(state, previous));
  }
}
