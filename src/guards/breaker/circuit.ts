import { askBackoff } from '../../backoff/backoff';
import {
  type Advice,
  type Gate,
  type GateRequest,
  type GuardResult,
  type Outlook,
  type Permit,
  type Rejection,
  rejection,
  type Report,
} from '../../engine/doors/gates';
import { CircuitOpenError } from '../../errors/circuit-open-error';
import { notify } from '../../observe/events';
import { readClock } from '../../signals/clock';
import { OPEN } from '../outlook';
import { RecentResults } from './recent-results';
import { DEFAULT_RESET_AFTER, type Settings } from './settings';

/** `'closed'` lets everything run, `'open'` nothing, and `'half-open'` only the probes. */
export type CircuitState = 'closed' | 'open' | 'half-open';

/** What an operator has told a breaker to do, whatever its attempts show. */
export type CircuitOverride = 'isolated' | 'disabled';

export type StateListener = (state: CircuitState, previous: CircuitState) => unknown;

const isFailure = (result: GuardResult): boolean => result === 'failure' || result === 'throttled';

/** Leave to run one attempt. It is void once the state has changed. */
class Ticket implements Permit {
  readonly type = 'permit';

  constructor(
    private readonly circuit: Circuit,
    readonly request: GateRequest,
    readonly period: number,
    readonly successesBefore: number,
    /** Only a probe has one. */
    readonly issuedAt?: number,
  ) {}

  isValid(): boolean {
    return this.period === this.circuit.period;
  }

  release({ result, outcome, finalResult, goesOn }: Report, advice?: Advice): void {
    const { circuit } = this;
    const error = outcome?.type === 'failed' ? outcome.error : undefined;
    if (outcome?.type === 'failed') circuit.expectRetry(this, result);
    if (finalResult) void finalResult.then((last) => circuit.record(this, last, error, advice));
    else circuit.record(this, result, error, advice);
    if (result === 'success' && goesOn) {
      void goesOn.then((last) => isFailure(last) && circuit.recordCut(this));
    }
  }
}

const NO_PROBES: readonly Ticket[] = [];

/** A circuit breaker's state, and its gate. */
export class Circuit implements Gate {
  /** Counts the changes of state. */
  period = 0;
  override: CircuitOverride | undefined = undefined;
  listeners: readonly StateListener[] | undefined = undefined;
  private current: CircuitState = 'closed';
  private enteredAt = 0;
  private results: RecentResults;
  /** How often it has opened since it was last closed, and for how long it did the last time. */
  private openings = 0;
  private openFor = DEFAULT_RESET_AFTER;
  /** Oldest first. */
  private runningProbes = NO_PROBES;
  private passedProbes = 0;
  private successes = 0;
  private lastSuccessAt = -Infinity;
  /** For each call that may be retried: what `successes` would be if no other call had succeeded since it started. */
  private successesIfAlone: WeakMap<object, number> | undefined = undefined;

  constructor(public settings: Settings) {
    this.results = new RecentResults(settings.window);
  }

  get state(): CircuitState {
    if (this.current === 'open' && !this.override && this.timeLeft(this.enteredAt) <= 0) {
      this.enter('half-open');
    }
    return this.current;
  }

  /** What it remembers now. */
  get recent(): RecentResults {
    this.results.forgetOlderThan(this.settings.maxAge, readClock());
    return this.results;
  }

  /** Milliseconds until it is worth asking again. */
  get retryAfter(): number {
    return Math.ceil(this.override === 'isolated' ? this.openFor : this.closedFor());
  }

  configure(settings: Settings): void {
    const { window, resetAfter } = (this.settings = settings);
    this.results = this.results.resized(window);
    if (typeof resetAfter === 'number') this.openFor = resetAfter;
  }

  setOverride(override: CircuitOverride | undefined): void {
    this.override = override;
    if (override === 'isolated') this.open(undefined);
    else this.enter('closed');
  }

  outlook(request: GateRequest, delay: number): Outlook {
    if (this.current === 'closed') return OPEN;
    const closedFor = this.closedFor();
    const probing = this.current === 'half-open';
    // A running probe may close the breaker at any moment, so it rules out only the present.
    const isSure = closedFor > delay && !(probing && delay);
    return {
      closedFor,
      backlog: 0,
      probing,
      reject: isSure ? () => this.reject(request) : undefined,
    };
  }

  acquire(request: GateRequest): Permit | Rejection {
    if (this.current === 'closed') return new Ticket(this, request, this.period, this.successes);
    if (request.hedged || this.closedFor() > 0) return this.reject(request);
    const probe = new Ticket(this, request, this.period, this.successes, readClock());
    this.runningProbes = [...this.runningProbes, probe];
    return probe;
  }

  /** An attempt that is to be retried may be a success here, as a poll is. */
  expectRetry(ticket: Ticket, result: GuardResult): void {
    const { history } = ticket.request;
    if (this.isRetryBesideSuccess(ticket)) return;
    const ifAlone = (this.successesIfAlone ??= new WeakMap());
    ifAlone.set(
      history,
      (ifAlone.get(history) ?? ticket.successesBefore) + Number(result === 'success'),
    );
  }

  record(ticket: Ticket, result: GuardResult, error: unknown, advice: Advice | undefined): void {
    const hasFailed = isFailure(result);
    const counts = result !== 'ignored' && !(hasFailed && advice?.diagnosis === 'limit');
    const isRetryBesideSuccess = this.isRetryBesideSuccess(ticket);
    const now = readClock();
    if (result === 'success') {
      this.successes++;
      this.lastSuccessAt = now;
    }
    if (!ticket.isValid() || this.override) return;

    if (hasFailed && advice?.diagnosis === 'outage') return this.open(error);
    if (this.current === 'half-open') {
      // An overdue probe still counts, or a slow but healthy service could never close the breaker.
      this.runningProbes = this.runningProbes.filter((probe) => probe !== ticket);
      if (counts && hasFailed) this.open(error);
      else if (counts && ++this.passedProbes >= this.settings.probes) this.enter('closed');
    } else if (counts && !isRetryBesideSuccess) {
      this.results.add(hasFailed, now);
      if (hasFailed) this.judge(error);
    }
  }

  /** A stream that is cut has already been counted as a success. */
  recordCut(ticket: Ticket): void {
    if (!ticket.isValid() || this.current !== 'closed' || this.override) return;
    if (!this.recent.takeBackSuccess()) this.results.add(true, readClock());
    this.judge(undefined);
  }

  /** How long until an attempt may start, unless a probe ends first. */
  closedFor(): number {
    const { state } = this;
    if (state === 'closed') return 0;
    if (state === 'open') {
      return this.override ? Infinity : Math.max(this.timeLeft(this.enteredAt), 1e-3);
    }
    const timesLeft = this.runningProbes.map(({ issuedAt = 0 }) => this.timeLeft(issuedAt));
    this.runningProbes = this.runningProbes.filter((_, index) => (timesLeft[index] as number) > 0);
    const isFull = this.runningProbes.length + this.passedProbes >= this.settings.probes;
    return isFull ? (timesLeft.find((left) => left > 0) ?? 0) : 0;
  }

  /** Once another call has succeeded, a call's retries say more of that call than of the service. */
  private isRetryBesideSuccess({ request }: Ticket): boolean {
    if (request.attempt === 1) return false;
    const ifAlone = this.successesIfAlone?.get(request.history);
    if (ifAlone !== undefined) return this.successes > ifAlone;
    return readClock() - this.lastSuccessAt < (request.resumedAfter ?? 0);
  }

  private reject({ lastError: cause }: GateRequest): Rejection {
    const { retryAfter } = this;
    const error = new CircuitOpenError(retryAfter, cause === undefined ? undefined : { cause });
    return rejection('circuit-open', error, this.current === 'open' ? retryAfter : 0);
  }

  private judge(error: unknown): void {
    const { calls, failures } = this.recent;
    const { minimumCalls, failureRate } = this.settings;
    if (calls >= minimumCalls && failures / calls >= failureRate) this.open(error);
  }

  private open(error: unknown): void {
    const lastDelay = this.openings ? this.openFor : 0;
    const context = { retryCount: ++this.openings, lastDelay, error, random: Math.random };
    // A backoff at fault is reported as a listener is, since no one call is to blame.
    notify([this.settings.resetAfter], (wait) => {
      this.openFor = typeof wait === 'number' ? wait : (askBackoff(wait, context) ?? this.openFor);
    });
    this.enter('open');
  }

  /** A clock that has gone back, as under new fake timers, is not waited for. */
  private timeLeft(since: number): number {
    const age = readClock() - since;
    return age < 0 ? 0 : this.openFor - age;
  }

  private enter(state: CircuitState): void {
    const previous = this.current;
    this.current = state;
    this.enteredAt = readClock();
    this.period++;
    this.runningProbes = NO_PROBES;
    this.passedProbes = 0;
    if (state === 'closed') {
      this.openings = 0;
      this.results = new RecentResults(this.settings.window);
    }
    if (state !== previous) notify(this.listeners ?? [], (listener) => listener(state, previous));
  }
}
