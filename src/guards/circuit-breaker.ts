import { askBackoff, type Backoff, checkBackoff } from '../backoff/backoff';
import { constant } from '../backoff/strategies';
import {
  badNumber,
  checkFraction,
  checkFunction,
  checkOptions,
  checkPositive,
  checkWhole,
} from '../check';
import {
  type Gate,
  type GateRequest,
  type GuardResult,
  type Permit,
  type Rejection,
  rejection,
  type Report,
} from '../engine/doors/gates';
import { CircuitOpenError } from '../errors/circuit-open-error';
import { notify } from '../observe/events';
import { readClock } from '../signals/clock';
import { Guard, type GuardName, type Mechanism } from './guard';
import { OPEN } from './outlook';

/** The options of a `CircuitBreaker`. */
export interface CircuitBreakerOptions {
  /** The share of failures that opens it, above 0 and up to 1. Default 0.5. */
  readonly failureRate?: number | undefined;
  /** How many of the latest attempts are judged. Default 100. */
  readonly window?: number | undefined;
  /** How many attempts it must have seen before it can open; at most `window`. Default 10. */
  readonly minimumCalls?: number | undefined;
  /**
   * Milliseconds it stays open before it lets probes through. Default 10,000. A `Backoff` is asked
   * as it opens and again after each failed probe, and its `null` keeps the last wait.
   */
  readonly resetAfter?: number | Backoff | undefined;
  /** How many attempts it admits while half-open. All must pass to close it. Default 1. */
  readonly probes?: number | undefined;
}

/** `'closed'` lets everything run, `'open'` nothing, and `'half-open'` only the probes. */
export type CircuitState = 'closed' | 'open' | 'half-open';

/** Leave to run one attempt. It is void once the state has changed. */
interface Ticket extends Permit {
  readonly epoch: number;
  readonly issuedAt: number;
}

type StateListener = (state: CircuitState, previous: CircuitState) => unknown;

const isFailure = (result: GuardResult): boolean => result === 'failure' || result === 'throttled';

const DEFAULT_RESET_AFTER = 10_000;

const OPTION_KEYS = ['failureRate', 'window', 'minimumCalls', 'resetAfter', 'probes'];

/**
 * Stops attempts from running while too many of the latest have failed, and lets a few probes
 * through after `resetAfter`. Share one among all executors that call the same service. It holds no
 * timer, so it turns half-open when it is next used or read.
 *
 * @example new Executor().withCircuitBreaker(new CircuitBreaker({ resetAfter: 30_000 }))
 */
export class CircuitBreaker extends Guard {
  readonly #failureRate: number;
  readonly #minimumCalls: number;
  readonly #backoff: Backoff;
  readonly #probes: number;
  readonly #listeners = new Set<{ readonly listener: StateListener }>();

  #state: CircuitState = 'closed';
  /** Stands for the present state. While closed, every attempt shares it as its ticket. */
  #period: Ticket = this.#issue(0, 0);
  #isolated = false;
  /** How often it has opened since it was last closed, and for how long it did the last time. */
  #openings = 0;
  #resetAfter = DEFAULT_RESET_AFTER;

  /** A ring of the latest attempts: 1 for a failure. */
  readonly #window: Uint8Array;
  #calls = 0;
  #failures = 0;

  /** Oldest first. */
  readonly #runningProbes = new Set<Ticket>();
  #passedProbes = 0;

  constructor(options: CircuitBreakerOptions = {}) {
    super();
    checkOptions('CircuitBreaker: options', options, OPTION_KEYS);
    const { failureRate = 0.5, window = 100, minimumCalls = 10 } = options;
    const { resetAfter = DEFAULT_RESET_AFTER, probes = 1 } = options;
    this.#failureRate = checkFraction('CircuitBreaker: failureRate', failureRate);
    checkPositive('CircuitBreaker: failureRate', failureRate);
    this.#window = new Uint8Array(checkWhole('CircuitBreaker: window', window, 1));
    this.#minimumCalls = checkWhole('CircuitBreaker: minimumCalls', minimumCalls, 1);
    if (minimumCalls > window) {
      badNumber('CircuitBreaker: minimumCalls', `at most window (${window})`, minimumCalls);
    }
    this.#backoff =
      typeof resetAfter === 'object'
        ? checkBackoff('CircuitBreaker: resetAfter', resetAfter)
        : constant(checkPositive('CircuitBreaker: resetAfter', resetAfter));
    this.#probes = checkWhole('CircuitBreaker: probes', probes, 1);
  }

  /** The state now. */
  get state(): CircuitState {
    if (this.#state === 'open' && !this.#isolated && this.#timeLeft(this.#period) <= 0) {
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
    this.#open(undefined);
  }

  /** Closes the breaker, and forgets every attempt so far. */
  reset(): void {
    this.#isolated = false;
    this.#enter('closed');
  }

  /** @internal */
  mechanismAs(name: GuardName): Mechanism | undefined {
    return name === 'CircuitBreaker' ? this.#gate : undefined;
  }

  /** @internal */
  isHoldingBack(): boolean {
    return this.#closedFor() > 0;
  }

  readonly #gate: Gate = {
    outlook: (request, delay) => {
      if (this.#state === 'closed') return OPEN;
      const closedFor = this.#closedFor();
      const probing = this.#state === 'half-open';
      // A running probe may close the breaker at any moment, so it rules out only the present.
      const isSure = closedFor > delay && !(probing && delay);
      return {
        closedFor,
        backlog: 0,
        probing,
        reject: isSure ? () => this.#reject(request) : undefined,
      };
    },
    acquire: (request) => {
      if (this.#state === 'closed') return this.#period;
      if (request.hedged || this.#closedFor() > 0) return this.#reject(request);
      const probe = this.#issue(this.#period.epoch, readClock());
      this.#runningProbes.add(probe);
      return probe;
    },
  };

  /** How long until an attempt may start, unless a probe ends first. */
  #closedFor(): number {
    const { state } = this;
    if (state === 'closed') return 0;
    if (state === 'open') {
      return this.#isolated ? Infinity : Math.max(this.#timeLeft(this.#period), 1e-3);
    }

    for (const probe of this.#runningProbes) {
      const timeLeft = this.#timeLeft(probe);
      const full = this.#runningProbes.size + this.#passedProbes >= this.#probes;
      if (timeLeft > 0) return full ? timeLeft : 0;
      this.#runningProbes.delete(probe);
    }
    return 0;
  }

  #reject({ lastError: cause }: GateRequest): Rejection {
    const retryAfter = Math.ceil(this.#isolated ? this.#resetAfter : this.#closedFor());
    const error = new CircuitOpenError(retryAfter, cause === undefined ? undefined : { cause });
    return rejection('circuit-open', error, this.#state === 'open' ? retryAfter : 0);
  }

  #issue(epoch: number, issuedAt: number): Ticket {
    const ticket: Ticket = {
      type: 'permit',
      epoch,
      issuedAt,
      isValid: () => epoch === this.#period.epoch,
      release: (report, advice) => {
        const { result, finalResult, goesOn } = report;
        const record = (result: GuardResult): void =>
          this.#record(ticket, result, report, advice?.diagnosis);
        if (finalResult) void finalResult.then(record);
        else record(result);
        if (result === 'success') {
          void goesOn?.then(
            (last) =>
              isFailure(last) && ticket === this.#period && this.#takeBackSuccess(undefined),
          );
        }
      },
    };
    return ticket;
  }

  #record(
    ticket: Ticket,
    result: GuardResult,
    { outcome }: Report,
    diagnosis: string | undefined,
  ): void {
    if (ticket.epoch !== this.#period.epoch) return;
    const error = outcome?.type === 'failed' ? outcome.error : undefined;
    const counted = isFailure(result) && diagnosis === 'limit' ? 'ignored' : result;
    if (isFailure(result) && diagnosis === 'outage') this.#open(error);
    else if (this.#state === 'half-open') this.#recordProbe(ticket, counted, error);
    else if (counted !== 'ignored') this.#recordCall(isFailure(counted) ? 1 : 0, error);
  }

  #recordCall(failed: number, error: unknown): void {
    const window = this.#window;
    const index = this.#calls % window.length;
    const evicted = this.#calls < window.length ? 0 : (window[index] ?? 0);
    window[index] = failed;
    this.#failures += failed - evicted;
    this.#calls++;
    this.#judge(error);
  }

  /** A stream that is cut has already been counted as a success. */
  #takeBackSuccess(error: unknown): void {
    const index = this.#window.subarray(0, this.#calls).indexOf(0);
    if (index < 0) return this.#recordCall(1, error);
    this.#window[index] = 1;
    this.#failures++;
    this.#judge(error);
  }

  #judge(error: unknown): void {
    const judged = Math.min(this.#calls, this.#window.length);
    if (judged >= this.#minimumCalls && this.#failures / judged >= this.#failureRate) {
      this.#open(error);
    }
  }

  /** An overdue probe still counts, or a slow but healthy service could never close the breaker. */
  #recordProbe(probe: Ticket, result: GuardResult, error: unknown): void {
    this.#runningProbes.delete(probe);
    if (isFailure(result)) this.#open(error);
    else if (result === 'success' && ++this.#passedProbes >= this.#probes) this.#enter('closed');
  }

  #open(error: unknown): void {
    const lastDelay = this.#openings ? this.#resetAfter : 0;
    const context = { retryCount: ++this.#openings, lastDelay, error, random: Math.random };
    // A backoff at fault is reported as a listener is, since no one call is to blame.
    notify([this.#backoff], (backoff) => {
      this.#resetAfter = askBackoff(backoff, context) ?? this.#resetAfter;
    });
    this.#enter('open');
  }

  #timeLeft({ issuedAt }: Ticket): number {
    // A clock that has gone back, as under new fake timers, is not waited for.
    const age = readClock() - issuedAt;
    return age < 0 ? 0 : this.#resetAfter - age;
  }

  #enter(state: CircuitState): void {
    const previous = this.#state;
    this.#state = state;
    this.#period = this.#issue(this.#period.epoch + 1, readClock());
    if (state === 'closed') this.#openings = 0;
    this.#calls = this.#failures = this.#passedProbes = 0;
    this.#runningProbes.clear();
    if (state !== previous) {
      notify([...this.#listeners], ({ listener }) => listener(state, previous));
    }
  }
}
