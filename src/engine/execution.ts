import { UsageError } from '../check';
import { TimeoutError } from '../errors/timeout-error';
import { isThenable, type MaybeAsync } from '../maybe-async';
import { type CallLabels, type HeldBy, notify, type Observer } from '../observe/events';
import { reasonOf } from '../signals/abort-watch';
import type { Scope } from '../signals/scope';
import { sleep } from '../signals/sleep';
import { TimeLimit } from '../signals/time-limit';
import type { Attempt } from './attempt';
import { type Call, labelled } from './call';
import { newState, type RetryState } from './decision';
import { type Advice, NEVER_RAN, type Permit, type Reservation } from './gate';
import { requestFor } from './gate-request';
import { nextSerial } from './inner-warnings';
import { faultStop, type GiveUp, type Outcome, type Stop, stop } from './outcome';
import { isTimed, type Policy } from './policy';

type EventOf<M extends keyof Observer> = Parameters<NonNullable<Observer[M]>>[0];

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

/** What one call of `execute` remembers from one attempt to the next, and what its limits still allow. */
export class Execution<T> {
  readonly policy: Policy;
  readonly signal: AbortSignal | undefined;
  /** By `performance.now()`. A clock read costs as much as a whole success, so it may be unset. */
  readonly beganAt: number | undefined;
  attempts: number;
  lastError: unknown;
  /** Whether the gates have heard of it. */
  gated: boolean;
  /** Milliseconds that its attempts have waited for their gates. */
  queued = 0;
  /** The latest attempt that the observers have heard is queued. */
  private lastHeldAttempt = 0;
  /** The attempt that failed last, for as long as the caller may yet get what it gave. */
  held: Attempt<T> | undefined = undefined;
  readonly state: RetryState;
  /** A mistake in the call that a guard has noticed. */
  mistake: UsageError | undefined = undefined;
  /** That of its latest attempt. */
  serial = 0;
  /** Whether any attempt so far may have had an effect. */
  mayBeApplied = false;
  /** What the gates have set aside for the coming retry. */
  private reserved: Reservation | undefined = undefined;

  constructor(
    readonly call: Call<T>,
    history?: History,
  ) {
    this.policy = call.policy;
    this.signal = call.options.signal;
    this.beganAt = history?.beganAt ?? (isTimed(this.policy) ? performance.now() : undefined);
    this.attempts = history?.attempts ?? 0;
    this.lastError = history?.lastError;
    this.state = history?.state ?? newState();
    this.gated = !!history?.gated;
  }

  get shutdown(): AbortSignal | undefined {
    return this.policy.shutdown;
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

  /** The caller's abort comes first, since it may be what broke the callback. */
  faultStop(fault: unknown): Stop {
    return this.abortStop() ?? faultStop(fault, this.lastError);
  }

  /** Why no attempt may start now. A wait that fitted can still end late, on a busy machine. */
  interruption(): Stop | undefined {
    const { maxDuration, deadline } = this.policy;
    const aborted = this.abortStop();
    if (aborted || (!this.attempts && deadline > 0)) return aborted;
    if (!this.timeLeft()) return stop('out-of-time', this.deadlineError());
    const isTooLate = maxDuration < Infinity && this.elapsed() > maxDuration;
    return isTooLate ? stop('out-of-time', this.lastError) : this.shutdownStop();
  }

  begin(attempt: Attempt<T>): void {
    this.releaseHeld();
    this.serial = attempt.serial = nextSerial();
    this.attempts = attempt.number;
    this.gated ||= !!attempt.permit;
  }

  /** Takes note of an attempt that has ended. */
  note(attempt: Attempt<T>): Attempt<T> {
    const { judgement, call } = attempt;
    if (!judgement) return attempt;
    this.releaseHeld();
    this.held = attempt;
    this.lastError = judgement.failure.error;
    this.mayBeApplied ||= judgement.mayBeApplied || !!call.madeProgress;
    return attempt;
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

  private async awaitAnswer<A>(
    pending: PromiseLike<A>,
    scope: Scope | undefined,
  ): Promise<A | Stop> {
    const answer = Promise.resolve(pending).catch((fault) => this.faultStop(fault));
    let limit: TimeLimit | undefined;
    const answered = await new Promise<boolean | void>((resolve) => {
      void answer.then(() => resolve(true));
      limit = new TimeLimit(this.timeLeft(), resolve, this);
    });
    limit?.stop();

    const ended =
      this.abortStop() ??
      (!answered && (this.shutdownStop() ?? stop('out-of-time', this.deadlineError())));
    if (!ended) return answer;
    scope?.abort(ended.error);
    return ended;
  }

  /** Asks the gates, if there are any, whether an attempt may start. An `earlier` answer stands if it is still true. */
  admit(attempt: Attempt<T>, earlier?: Permit | GiveUp): MaybeAsync<Permit | GiveUp> | undefined {
    const { call, isUnderWay, outcome } = attempt;
    const gate = call.gate ?? this.policy.gate;
    if (!gate || isUnderWay) return undefined;
    if (earlier && (earlier.type !== 'permit' || outcome || (earlier.isValid?.() ?? true))) {
      return earlier;
    }
    earlier?.release(NEVER_RAN);
    try {
      return this.interruption() ?? gate.acquire(requestFor(this, call, attempt));
    } catch (fault) {
      return this.guardsFault(fault);
    }
  }

  /** Takes what the gates have made of the failure that a retry is to follow. */
  heed(advice: Advice | undefined): void {
    const { state, call } = this;
    state.isFree = call.madeProgress || advice?.isFree;
    if (advice?.isFree) state.freeRetries = (state.freeRetries ?? 0) + 1;
    if (advice?.isStrike) state.strikes = (state.strikes ?? 0) + 1;
  }

  /** A mistake in the call itself is no fault, and is thrown as it is. */
  guardsFault(fault: unknown): Stop {
    if (fault instanceof UsageError && !this.attempts) throw (this.mistake = fault);
    return this.faultStop(fault);
  }

  /** Asks the gates for a retry that would start after `delay`. It gives nothing if they agree. */
  reserve(delay: number): GiveUp | undefined {
    const { call, policy } = this;
    const gate = call.gate ?? policy.gate;
    if (!gate) return undefined;
    try {
      const answer = gate.reserve?.(requestFor(this, call), delay);
      this.gated = true;
      if (answer?.type === 'rejected') return answer;
      this.reserved = answer;
      return undefined;
    } catch (fault) {
      return this.faultStop(fault);
    }
  }

  /** Tells the gates what became of the retry that they had set something aside for. */
  endReservation(outcome: Outcome<T>): void {
    if (outcome.type !== 'failed') this.reserved?.refund();
    this.reserved = undefined;
  }

  /** Resolves after the delay, or on an abort or a shutdown. */
  sleep(delay: number): Promise<void> {
    return sleep(delay, this, this.policy.unref);
  }

  /** Only the first gate that queues an attempt tells the observers. */
  announceHold(call: Call<T>, attempt: number, heldBy: HeldBy, wait: number): void {
    if (this.lastHeldAttempt === attempt) return;
    this.lastHeldAttempt = attempt;
    this.announce('onHold', { attempt, heldBy, wait }, call);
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
