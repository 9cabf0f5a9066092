import { checkFunction } from '../../check';
import { Guard, type GuardName, type Mechanism } from '../guard';
import { Circuit, type CircuitOverride, type CircuitState, type StateListener } from './circuit';
import { type CircuitBreakerOptions, DEFAULT_SETTINGS, settingsFrom } from './settings';

/** A circuit breaker at one moment. */
export interface CircuitBreakerSnapshot {
  readonly state: CircuitState;
  /** Set by `isolate()` and `disable()`, until `reset()`. */
  readonly override: CircuitOverride | undefined;
  /** How many results it remembers, and how many of those are failures. */
  readonly calls: number;
  readonly failures: number;
  /** Milliseconds until it is worth asking again, or 0 if an attempt may start now. */
  readonly retryAfter: number;
}

/**
 * Stops attempts from running while too many of the latest have failed, and lets a few probes
 * through after `resetAfter`. Share one among all executors that call the same service. It holds no
 * timer, so it turns half-open when it is next used or read.
 *
 * @example new Executor().withCircuitBreaker(new CircuitBreaker({ resetAfter: 30_000 }))
 */
export class CircuitBreaker extends Guard {
  readonly #circuit: Circuit;

  constructor(options: CircuitBreakerOptions = {}) {
    super();
    this.#circuit = new Circuit(settingsFrom('CircuitBreaker', options, DEFAULT_SETTINGS));
  }

  /** The state now. */
  get state(): CircuitState {
    return this.#circuit.state;
  }

  /** Its state, and the results that it remembers. */
  snapshot(): CircuitBreakerSnapshot {
    const { state, override, recent, retryAfter } = this.#circuit;
    return { state, override, calls: recent.calls, failures: recent.failures, retryAfter };
  }

  /**
   * Changes the options that it names, and keeps the state. A smaller `window` keeps the latest results.
   *
   * @throws TypeError or RangeError if an option is bad, and then nothing changes.
   */
  configure(options: CircuitBreakerOptions): void {
    const settings = settingsFrom('configure', options, this.#circuit.settings);
    if (settings === this.#circuit.settings) return;
    this.changes++;
    this.#circuit.configure(settings);
  }

  /** Calls `listener` on each change of state. Returns the function that removes it. */
  onStateChange(listener: (state: CircuitState, previous: CircuitState) => unknown): () => void {
    checkFunction('onStateChange', listener);
    const circuit = this.#circuit;
    const own: StateListener = (state, previous) => listener(state, previous);
    circuit.listeners = [...(circuit.listeners ?? []), own];
    return () => void (circuit.listeners = circuit.listeners?.filter((other) => other !== own));
  }

  /** Opens the breaker, and keeps it open until `reset()`. */
  isolate(): void {
    this.#circuit.setOverride('isolated');
  }

  /** Closes the breaker, and lets everything through uncounted until `reset()`. */
  disable(): void {
    this.#circuit.setOverride('disabled');
  }

  /** Closes the breaker, ends `isolate()` or `disable()`, and forgets every attempt so far. */
  reset(): void {
    this.#circuit.setOverride(undefined);
  }

  /** @internal */
  mechanismAs(name: GuardName): Mechanism | undefined {
    return name === 'CircuitBreaker' ? this.#circuit : undefined;
  }

  /** @internal */
  isHoldingBack(): boolean {
    const circuit = this.#circuit;
    return !!circuit.override || circuit.recent.failures > 0 || circuit.closedFor() > 0;
  }
}
