import { TimeoutError } from '../errors/timeout-error';
import { isThenable, type MaybeAsync } from '../maybe-async';
import { type CallLabels, notify, type Observer } from '../observe/events';
import { reasonOf } from './abort-watch';
import { Alarm } from './alarm';
import type { Attempt } from './attempt';
import { type Call, labelled } from './call';
import type { RetryState } from './decision';
import { type Permit, reserve } from './gate';
import { faultStop, type Outcome, type Refusal, type Stop, stop } from './outcome';
import { isTimed, type Policy } from './policy';
import type { Scope } from './scope';

type EventOf<M extends keyof Observer> = Parameters<NonNullable<Observer[M]>>[0];

/** What one call of `execute` remembers from one attempt to the next, and its clock. */
export class Execution<T> {
  readonly policy: Policy;
  /** By `performance.now()`. A clock read costs as much as a whole success, so it may be unset. */
  startedAt: number | undefined = undefined;
  attempts = 0;
  lastError: unknown = undefined;
  state: RetryState | undefined = undefined;
  /** The attempt that failed last, for as long as the caller may yet get what it gave. */
  held: Attempt<T> | undefined = undefined;
  /** What the gates have set aside for the coming retry. */
  private reserved: Permit[] | undefined = undefined;
  private sleeping: Alarm | undefined = undefined;

  constructor(readonly call: Call<T>) {
    this.policy = call.policy;
    if (isTimed(this.policy)) this.startedAt = performance.now();
  }

  elapsed(): number {
    return this.startedAt === undefined ? 0 : Math.round(performance.now() - this.startedAt);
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
    const { signal } = this.call;
    return signal?.aborted ? stop('aborted', reasonOf(signal)) : undefined;
  }

  /** Why no attempt may start now. A wait that fitted can still end late, on a busy machine. */
  interruption(): Stop | undefined {
    const { maxDuration } = this.policy;
    const aborted = this.abortStop();
    if (aborted || !this.attempts) return aborted;
    if (!this.timeLeft()) return stop('out-of-time', this.deadlineError());
    const late = maxDuration < Infinity && this.elapsed() > maxDuration;
    return late ? stop('out-of-time', this.lastError) : undefined;
  }

  /**
   * Runs one of the user's callbacks, and then `next` on its answer. A fault, an abort and the
   * deadline each give a `Stop` instead, and the last two abort the callback's `scope`.
   */
  consult<A, R>(
    callback: () => MaybeAsync<A>,
    next: (answer: A) => MaybeAsync<R>,
    scope?: Scope,
  ): MaybeAsync<R | Stop> {
    try {
      const answer = callback();
      return isThenable(answer) ? this.awaitAnswer(answer, next, scope) : next(answer);
    } catch (fault) {
      return this.abortStop() ?? faultStop(fault, this.lastError);
    }
  }

  private async awaitAnswer<A, R>(
    answer: PromiseLike<A>,
    next: (answer: A) => MaybeAsync<R>,
    scope: Scope | undefined,
  ): Promise<R | Stop> {
    let alarm: Alarm | undefined;
    const answered = await new Promise<boolean | void>((resolve) => {
      const onAnswer = (): void => resolve(true);
      answer = Promise.resolve(answer);
      answer.then(onAnswer, onAnswer);
      alarm = new Alarm(this.timeLeft(), resolve, this.call.signal);
    });
    alarm?.stop();

    const ended = this.abortStop() ?? (!answered && stop('out-of-time', this.deadlineError()));
    if (!ended)
      return answer.then(next).then(undefined, (fault) => faultStop(fault, this.lastError));
    scope?.abort(ended.error);
    return ended;
  }

  /** Asks the gates for a retry that would start after `delay`. */
  reserve(delay: number): Refusal | undefined {
    if (!this.policy.gates.length) return undefined;
    return reserve(
      { execution: this, call: this.call, hedged: false },
      delay,
      (this.reserved = []),
    );
  }

  /** Tells the gates what became of the retry that they had set something aside for. */
  endReservation(outcome: Outcome<T>): void {
    this.reserved?.forEach((permit) => permit.onEnd?.(outcome));
    this.reserved = undefined;
  }

  /** Resolves after the delay, or on abort. `wakeUp` must follow, which saves a closure a wait. */
  sleep(delay: number): Promise<void> {
    return new Promise((resolve) => {
      this.sleeping = new Alarm(delay, resolve, this.call.signal, this.policy.unref);
    });
  }

  wakeUp(): void {
    this.sleeping?.stop();
    this.sleeping = undefined;
  }

  discardHeld(): void {
    this.held?.discard();
    this.held = undefined;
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
