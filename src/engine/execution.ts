import { UsageError } from '../check';
import { isThenable, type MaybeAsync } from '../maybe-async';
import { type CallLabels, notify, type Observer } from '../observe/events';
import type { Scope } from '../signals/scope';
import { sleep } from '../signals/sleep';
import { TimeLimit } from '../signals/time-limit';
import type { Permit } from './admission';
import type { Attempt } from './attempt';
import { type Call, labelled } from './call';
import { newState, type RetryState } from './decision';
import { nextSerial } from './inner-warnings';
import { type GiveUp, type Outcome, type Stop, stop } from './outcome';
import { isTimed, type Policy } from './policy';
import { Standing } from './standing';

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

/** What one call of `execute` remembers from one attempt to the next. */
export class Execution<T> extends Standing {
  readonly policy: Policy;
  readonly signal: AbortSignal | undefined;
  readonly beganAt: number | undefined;
  attempts: number;
  lastError: unknown;
  gated: boolean;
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
  private reserved: Permit | undefined = undefined;

  constructor(
    readonly call: Call<T>,
    history?: History,
  ) {
    super();
    this.policy = call.policy;
    this.signal = call.options.signal;
    this.beganAt = history?.beganAt ?? (isTimed(this.policy) ? performance.now() : undefined);
    this.attempts = history?.attempts ?? 0;
    this.lastError = history?.lastError;
    this.state = history?.state ?? newState();
    this.gated = !!history?.gated;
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

  /** Asks the gates, if there are any, whether an attempt may start, unless a runner has asked them. */
  admit({ call, hedged, isUnderWay, permit }: Attempt<T>): MaybeAsync<Permit | GiveUp> | undefined {
    const { gates } = this.policy;
    if (!gates || isUnderWay || permit) return permit;
    try {
      return this.interruption() ?? gates.admit(this, call, hedged);
    } catch (fault) {
      return this.guardsFault(fault);
    }
  }

  /** A mistake in the call itself is no fault, and is thrown as it is. */
  guardsFault(fault: unknown): Stop {
    if (fault instanceof UsageError && !this.attempts) throw (this.mistake = fault);
    return this.faultStop(fault);
  }

  /** Asks the gates for a retry that would start after `delay`. It gives nothing if they agree. */
  reserve(delay: number): GiveUp | undefined {
    const { gates } = this.policy;
    if (!gates) return undefined;
    try {
      const answer = gates.reserve(this, this.call, delay);
      this.gated = true;
      if (answer.type !== 'permit') return answer;
      this.reserved = answer;
      return undefined;
    } catch (fault) {
      return this.faultStop(fault);
    }
  }

  /** Tells the gates what became of the retry that they had set something aside for. */
  endReservation(outcome: Outcome<T>): void {
    this.reserved?.onEnd?.(outcome);
    this.reserved = undefined;
  }

  /** Resolves after the delay, or on an abort or a shutdown. */
  sleep(delay: number): Promise<void> {
    return sleep(delay, this, this.policy.unref);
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
