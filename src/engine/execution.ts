import { TimeoutError } from '../errors/timeout-error';
import { isThenable, type MaybeAsync } from '../maybe-async';
import { type CallLabels, notify, type Observer, type StoppedBy } from '../observe/events';
import { reasonOf } from './abort-watch';
import type { Applicant, Permit } from './admission';
import { Alarm } from './alarm';
import { type Call, labelled, type Run } from './call';
import { newState, type RetryState } from './decision';
import { faultStop, type GiveUp, type Outcome, type Stop, stop } from './outcome';
import { isTimed, type Policy } from './policy';
import type { Scope } from './scope';

type EventOf<M extends keyof Observer> = Parameters<NonNullable<Observer[M]>>[0];

/** An attempt that has failed, for as long as the caller may yet get what it gave. */
export interface Held<T> extends Run<T> {
  readonly call: Call<T>;
  /** Tells its gates what the decision was. Releasing it does that too. */
  conclude(): void;
  release(taken: boolean): void;
  veto(): StoppedBy | undefined;
}

/** How far an execution had got before this object was made. */
export interface History {
  /** By `performance.now()`. */
  readonly beganAt?: number | undefined;
  readonly attempts?: number;
  readonly lastError?: unknown;
  readonly state?: RetryState;
  /** Whether its attempts so far have passed the gates. */
  readonly gated?: boolean;
}

/** What one call of `execute` remembers from one attempt to the next, and its clock. */
export class Execution<T> implements Applicant {
  readonly policy: Policy;
  readonly signal: AbortSignal | undefined;
  /** By `performance.now()`. A clock read costs as much as a whole success, so it may be unset. */
  readonly beganAt: number | undefined;
  attempts: number;
  lastError: unknown;
  held: Held<T> | undefined = undefined;
  private knownState: RetryState | undefined;
  gated: boolean;
  /** That of its latest attempt. */
  serial = 0;
  /** Whether any attempt so far may have had an effect. */
  mayBeApplied = false;
  /** What the gates have set aside for the coming retry. */
  private reserved: Permit | undefined = undefined;

  constructor(
    readonly call: Call<T>,
    history?: History,
  ) {
    this.policy = call.policy;
    this.signal = call.signal;
    this.beganAt = history?.beganAt ?? (isTimed(this.policy) ? performance.now() : undefined);
    this.attempts = history?.attempts ?? 0;
    this.lastError = history?.lastError;
    this.knownState = history?.state;
    this.gated = !!history?.gated;
  }

  get shutdown(): AbortSignal | undefined {
    return this.policy.shutdown;
  }

  get state(): RetryState {
    return (this.knownState ??= newState());
  }

  elapsed(): number {
    return this.beganAt === undefined ? 0 : Math.round(performance.now() - this.beganAt);
  }

  /** Milliseconds until the deadline. */
  timeLeft(): number {
    const { deadline } = this.policy;
    return deadline < Infinity ? Math.max(deadline - this.elapsed(), 0) : Infinity;
  }

  deadlineError(): TimeoutError {
    const message = `Deadline of ${this.policy.deadline} ms passed`;
    return new TimeoutError(message, { cause: this.lastError });
  }

  abortStop(): Stop | undefined {
    const { signal } = this;
    return signal?.aborted ? stop('aborted', reasonOf(signal)) : undefined;
  }

  /** For an execution that has failed before. */
  shutdownStop(): Stop | undefined {
    return this.shutdown?.aborted ? stop('shutdown', this.lastError) : undefined;
  }

  /** Why no attempt may start now. A wait that fitted can still end late, on a busy machine. */
  interruption(): Stop | undefined {
    const aborted = this.abortStop();
    if (aborted || !this.attempts) return aborted;
    if (!this.timeLeft()) return stop('out-of-time', this.deadlineError());
    return this.retryWindow() > 0 ? this.shutdownStop() : stop('out-of-time', this.lastError);
  }

  /** How long until `withMaxDuration` forbids a retry. */
  retryWindow(): number {
    const { maxDuration } = this.policy;
    return this.attempts && maxDuration < Infinity ? maxDuration + 1 - this.elapsed() : Infinity;
  }

  /** An attempt is about to run. */
  begin(number: number, serial: number, gated: boolean): void {
    this.serial = serial;
    this.releaseHeld();
    this.attempts = number;
    this.gated ||= gated;
  }

  /** An attempt has failed with `error`. */
  hold(failed: Held<T>, error: unknown): void {
    this.releaseHeld();
    this.held = failed;
    this.lastError = error;
  }

  releaseHeld(taken = false): void {
    const { held } = this;
    this.held = undefined;
    held?.release(taken);
  }

  /**
   * Gives the answer of one of the user's callbacks. A fault, an abort, a shutdown and the deadline
   * each give a `Stop` instead, and all but the first abort the callback's `scope`.
   */
  consult<A>(callback: () => MaybeAsync<A>, scope?: Scope): MaybeAsync<A | Stop> {
    try {
      const answer = callback();
      return isThenable(answer) ? this.awaitAnswer(answer, scope) : answer;
    } catch (fault) {
      return this.faultStop(fault);
    }
  }

  /** The caller's abort comes first, since it may be what broke the callback. */
  faultStop(fault: unknown): Stop {
    return this.abortStop() ?? faultStop(fault, this.lastError);
  }

  private async awaitAnswer<A>(
    pending: PromiseLike<A>,
    scope: Scope | undefined,
  ): Promise<A | Stop> {
    const answer = Promise.resolve(pending).catch((fault) => this.faultStop(fault));
    let alarm: Alarm | undefined;
    const answered = await new Promise<boolean | void>((resolve) => {
      void answer.then(() => resolve(true));
      alarm = new Alarm(this.timeLeft(), resolve, this);
    });
    alarm?.stop();

    const ended =
      this.abortStop() ??
      (!answered && (this.shutdownStop() ?? stop('out-of-time', this.deadlineError())));
    if (!ended) return answer;
    scope?.abort(ended.error);
    return ended;
  }

  /** Asks the gates for a retry that would start after `delay`. It gives nothing if they agree. */
  reserve(delay: number): GiveUp | undefined {
    const answer = this.policy.gates?.reserve(this, this.call, delay);
    this.gated = true;
    if (answer?.type !== 'permit') return answer;
    this.reserved = answer;
    return undefined;
  }

  /** Tells the gates what became of the retry that they had set something aside for. */
  endReservation(outcome: Outcome<T>): void {
    this.reserved?.onEnd?.(outcome);
    this.reserved = undefined;
  }

  /** Resolves after the delay, or on an abort or a shutdown. */
  sleep(delay: number): Promise<void> {
    return new Promise((resolve) => new Alarm(delay, resolve, this, this.policy.unref));
  }

  /** Tells the observers of an event of `call`. */
  announce<M extends keyof Observer>(
    method: M,
    fields: Omit<EventOf<M>, keyof CallLabels | 'elapsed'>,
    call: Call<T> = this.call,
  ): void {
    const { observers } = this.policy;
    if (!observers.length) return;
    const event = labelled(call, fields as { elapsed?: number });
    event.elapsed = this.elapsed();
    notify(observers, (observer) => observer[method]?.(event as never));
  }
}
