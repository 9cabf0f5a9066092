import type { Failure } from '../errors/failure';
import { andThen, isPending, type MaybeAsync } from '../maybe-async';
import type { StoppedBy } from '../observe/events';
import type { Admission, Permit } from './admission';
import { AttemptContext } from './attempt-context';
import { type Call, inspect, labelled, type Run } from './call';
import { closeUnread } from './close-unread';
import type { Cutoff } from './cutoff';
import type { Execution, Held } from './execution';
import { nextSerial } from './inner-warnings';
import { failureOf, type GiveUp, type Outcome, type Stop } from './outcome';
import { responsesOf } from './policy';
import { Review } from './review';
import type { Next, Runnable } from './runner';
import type { Scope } from './scope';

function release<T>(call: Call<T>, run: Run<T>, taken: boolean): void {
  const care = call.release ? call : responsesOf(call.policy);
  if (care) care.release?.(run, taken);
  else if (taken) run.scope?.closeAfter(run.value);
  else closeUnread(run.value);
}

/**
 * One run of the function, with its own signal, timer and permit. Its methods go on by calling
 * `next`, since a promise for each stage would cost more than all the rest of a success.
 */
export class Attempt<T> implements Held<T>, Runnable<Attempt<T>> {
  outcome: Outcome<T> | undefined = undefined;
  value: T | undefined = undefined;
  thrown: unknown = undefined;
  serial = Infinity;
  /** Only an attempt that has failed has one. */
  review: Review<T> | undefined = undefined;
  private permit: Permit | undefined = undefined;
  private cutoff: Cutoff | undefined = undefined;
  /** The run itself, once it has started. It may outlast the attempt. */
  private work: Promise<T> | undefined = undefined;

  constructor(
    readonly execution: Execution<T>,
    readonly call: Call<T> = execution.call,
    readonly number = execution.attempts + 1,
    private readonly hedged = false,
  ) {}

  get key(): string | undefined {
    return this.call.key;
  }

  get scope(): Scope | undefined {
    return this.cutoff?.scope;
  }

  admit(): MaybeAsync<Admission> {
    const { execution } = this;
    const { gates } = execution.policy;
    return gates && (execution.interruption() ?? gates.admit(execution, this.call, this.hedged));
  }

  /** The function is called from here and from no helper, so that its stack has room for the caller. */
  start<R>(
    admission: MaybeAsync<Admission>,
    next: Next<Attempt<T>, R>,
    onStart?: () => void,
  ): MaybeAsync<R> {
    if (isPending(admission)) {
      return admission.then(
        (admission) => this.start(admission, next, onStart),
        (fault) => this.start(this.execution.faultStop(fault), next),
      );
    }
    const context = this.begin(admission);
    if (!context) return next(this);

    onStart?.();
    const { send } = this.call;
    try {
      this.work = Promise.resolve(send(context));
    } catch (thrown) {
      this.work = Promise.reject(thrown);
    }
    return (this.cutoff?.race(this.work) ?? this.work).then(
      (value) => (this.isCutShort(value) ? next(this) : this.receive(value as T, next)),
      (thrown) => next(this.outcome ? this : this.receiveThrown(thrown)),
    );
  }

  /** Takes what the run resolved with, which the call or a result comparator may yet reject. */
  receive<R>(
    value: T,
    next: Next<Attempt<T>, R>,
    outcome = inspect(this.call, this.execution.policy, value),
  ): MaybeAsync<R> {
    const { poll } = this.execution.policy;
    this.value = value;
    if (outcome) return next(this.reject(outcome));
    if (!poll) return next(this.end({ type: 'done', value }));

    const polled = poll(value);
    return (this.cutoff?.race(polled) ?? polled).then((answer) => {
      if (this.isCutShort(answer)) return next(this);
      const outcome = answer as Failure | Stop | undefined;
      // A comparator's fault carries the result to the caller.
      if (outcome?.type === 'stop') this.end(outcome).release(true);
      else this.end(outcome ?? { type: 'done', value });
      return next(this);
    });
  }

  receiveThrown(thrown: unknown): this {
    this.thrown = thrown;
    return this.reject(failureOf(thrown, this.execution.policy.classifiers));
  }

  copy(call: Call<T> = this.call): Attempt<T> | undefined {
    const { execution, number } = this;
    return execution.policy.atMostOnce ? undefined : new Attempt(execution, call, number, true);
  }

  abandon(outcome: Failure | GiveUp): void {
    const { call, number, serial, work } = this;
    const late = { number, serial, outcome, value: undefined, thrown: undefined, scope: undefined };
    this.value = undefined;
    this.cutoff?.abort(outcome.error);
    void work?.then(
      (value) => release(call, { ...late, value }, false),
      (thrown: unknown) => release(call, { ...late, thrown }, false),
    );
    if (!this.outcome) this.end(outcome, work);
  }

  objection(): MaybeAsync<Stop | undefined> {
    return andThen(this.review?.ruling(), (ruling) =>
      typeof ruling === 'object' ? ruling : undefined,
    );
  }

  veto(): StoppedBy | undefined {
    return this.review?.veto();
  }

  dismiss(): void {
    if (this.execution.held === this) this.execution.releaseHeld();
  }

  conclude(): void {
    const { permit, review } = this;
    this.permit = undefined;
    if (review) permit?.onVerdict?.(review.verdict());
  }

  /** Every result ends here: it is freed, or else the caller's abort must still reach it. */
  release(taken: boolean): void {
    this.conclude();
    release(this.call, this, taken);
  }

  end(outcome: Outcome<T>, abandoned?: Promise<T>): this {
    const { execution, call } = this;
    this.outcome = outcome;
    this.cutoff?.close();
    if (outcome.type === 'failed') {
      this.review = new Review(execution, call, this, outcome);
      execution.hold(this, outcome.error);
      call.onFailure?.(outcome, this);
      responsesOf(execution.policy)?.onFailure(outcome, this);
      execution.mayBeApplied ||= this.review.mayBeApplied || !!call.madeProgress;
      execution.policy.channel?.publish(outcome.error, labelled(call, { attempt: this.number }));
    }
    this.permit?.onEnd?.(outcome, abandoned);
    return this;
  }

  /** Only a failure is held for the decision, so what comes with any other outcome is freed now. */
  private reject(outcome: Failure | GiveUp): this {
    if (outcome.type !== 'failed') release(this.call, this, false);
    return this.end(outcome);
  }

  /** Gives the run's context, or ends the attempt. A gate may have kept it waiting for too long. */
  private begin(admission: Admission): AttemptContext | undefined {
    const { execution, number, hedged } = this;
    const { policy, signal } = execution;
    const permit = admission?.type === 'permit' ? admission : undefined;
    if (this.outcome) return void permit?.onEnd?.(this.outcome);
    this.permit = permit;
    const obstacle = execution.interruption() ?? (permit ? undefined : (admission as GiveUp));
    if (obstacle) return void this.end(obstacle);

    this.serial = nextSerial();
    execution.begin(number, this.serial, !!permit);
    this.cutoff = policy.Cutoff && new policy.Cutoff(signal, policy.timeout, execution.timeLeft());
    permit?.onStart?.();
    if (hedged) execution.announce('onHedge', { attempt: number }, this.call);
    return new AttemptContext(number, execution.lastError, hedged, signal, this.scope);
  }

  /** A timeout's error is made here and not in the timer, so that its async stack shows the caller. */
  private isCutShort(result: unknown): boolean {
    const { cutoff } = this;
    if (cutoff && result === cutoff && !this.outcome) this.abandon(cutoff.expiry(this.execution));
    return !!this.outcome;
  }
}
