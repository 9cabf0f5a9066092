import { Failure } from '../errors/failure';
import { findRoute } from '../errors/matcher';
import { UnexpectedResultError } from '../errors/unexpected-result-error';
import { andThen, anyAgrees, isThenable, type MaybeAsync } from '../maybe-async';
import { notify } from '../observe/events';
import type { Outcome, Ticket } from '../overload/circuit-breaker';
import { isLimited, type Policy } from '../policy';
import { AttemptContext } from './attempt-context';
import { type Asker, decide, newState, type RetryState, type Verdict } from './decision';
import { faultStop, Stop } from './stop';
import { Timekeeper } from './timekeeper';

export type Operation<T> = (context: AttemptContext) => MaybeAsync<T>;

/** What a failed attempt resolves to. Awaiting a rejection would cost a throw. */
class Failed {
  constructor(readonly thrown: unknown) {}
}

const toFailed = (thrown: unknown): Failed => new Failed(thrown);

/**
 * One call of `execute`, and the one retry loop. The other interfaces override its protected steps.
 * `T` is what the operation gives, and `R` what the caller gets.
 */
export class Execution<T, R = T> extends Timekeeper implements Asker {
  protected state: RetryState | undefined = undefined;
  private ticket: Ticket | undefined = undefined;

  constructor(
    policy: Policy,
    private readonly operation: Operation<T>,
    signal: AbortSignal | undefined,
    public attempts = 0,
  ) {
    super(policy, signal);
  }

  /** The first attempt runs outside the loop, so that a success costs one promise and no more. */
  run(): Promise<R> {
    return Promise.resolve(this.attempt((thrown) => this.loop(thrown)));
  }

  /** Carries on from a failed attempt. */
  async loop(thrown: unknown): Promise<R> {
    let stop;
    try {
      for (;;) {
        stop = this.recover(thrown);
        if (isThenable(stop)) stop = await stop;
        if (stop) break;

        const outcome = await this.attempt(toFailed);
        if (!(outcome instanceof Failed)) return outcome;
        thrown = outcome.thrown;
      }
    } catch (interruption) {
      stop = this.stopFor(interruption);
    }
    return this.giveUp(stop);
  }

  /** Decides about a failure and waits the delay. Gives a `Stop`, or nothing when a retry is due. */
  private recover(thrown: unknown): MaybeAsync<Stop | undefined> {
    if (thrown instanceof Stop) return thrown;
    const failure = this.fail(thrown);
    if (this.signal?.aborted) return this.abortStop();
    const verdict = this.decide(failure);
    if (!isThenable(verdict)) return this.follow(verdict, failure);
    return this.limitCallback(verdict).then(
      (verdict) => this.follow(verdict, failure),
      (interruption: unknown) => {
        failure.veto = 'out-of-time'; // A predicate that answers after this must start no handler.
        return this.stopFor(interruption);
      },
    );
  }

  private follow(verdict: Verdict, { error }: Failure): MaybeAsync<Stop | undefined> {
    if (this.signal?.aborted) return this.abortStop();
    if (typeof verdict === 'string') return new Stop(verdict, error);
    const refusal = this.reserve(verdict);
    if (refusal) return refusal;

    const { name, observers } = this.policy;
    if (observers.length) {
      const event = {
        name,
        attempt: this.attempts,
        error,
        delay: verdict,
        elapsed: this.elapsed(),
      };
      notify(observers, (observer) => observer.onRetry?.(event));
    }
    return this.wait(verdict);
  }

  private attempt<F>(onFailure: (thrown: unknown) => MaybeAsync<F>): MaybeAsync<R | F> {
    try {
      this.endPhase();
      const refusal = this.signal?.aborted ? this.abortStop() : this.admit();
      if (refusal) return onFailure(refusal);

      const { policy, operation } = this;
      const limited = isLimited(policy);
      const source = limited ? this.openScope() : this.signal;
      let result = operation(new AttemptContext(++this.attempts, this.lastError, source));
      if (policy.resultComparators.length) {
        // A value that arrives after a time limit has ended its attempt is shown to nobody.
        result = andThen(result, (value) =>
          limited && this.scope !== source ? value : this.poll(value),
        );
      }
      if (!isThenable(result)) return this.succeed(result);

      const pending = limited ? this.limitAttempt(result) : Promise.resolve(result);
      return pending.then((value) => {
        try {
          return this.succeed(value);
        } catch (thrown) {
          return onFailure(thrown);
        }
      }, onFailure);
    } catch (thrown) {
      return onFailure(thrown);
    }
  }

  /** Gives a `Stop` unless the next attempt may start. */
  protected admit(): Stop | undefined {
    const { breaker, budget } = this.policy;
    const late = this.attempts && this.lateStop();
    if (late) return late;
    if (breaker && !(this.ticket = breaker.admit())) {
      return new Stop('circuit-open', breaker.refusal(this.lastError));
    }
    if (!this.attempts) budget?.deposit();
    return undefined;
  }

  /** Passes a value that the result comparators accept, and throws for any other. */
  protected poll(value: T): MaybeAsync<T> {
    return new Promise<boolean>((resolve) => {
      resolve(anyAgrees(this.policy.resultComparators, value));
    }).then(
      (pending) => {
        if (!pending) return value;
        throw Object.assign(new Failure(new UnexpectedResultError(value)), { marked: true });
      },
      (fault: unknown) => {
        throw faultStop(fault, new UnexpectedResultError(value));
      },
    );
  }

  /** Takes an attempt's value. An override may throw, to make it a failure after all. */
  protected succeed(value: T): R {
    const { name, observers } = this.policy;
    this.endPhase();
    this.report('success');
    if (observers.length) {
      const event = { name, attempts: this.attempts, elapsed: this.elapsed() };
      notify(observers, (observer) => observer.onSuccess?.(event));
    }
    return value as unknown as R;
  }

  /** Takes what an attempt threw. */
  protected fail(thrown: unknown): Failure {
    const { name, channel } = this.policy;
    let failure = this.expiry(thrown);
    if (thrown instanceof Failure) {
      // A poll that is still pending says nothing against the service.
      this.report('harmless');
      failure = thrown;
    }
    failure ??= new Failure(thrown);
    this.endPhase();
    if (!failure.veto) this.lastError = failure.error;
    channel?.publish(failure.error, { name, attempt: this.attempts });
    return failure;
  }

  protected decide(failure: Failure): MaybeAsync<Verdict> {
    return decide(this.policy, (this.state ??= newState()), failure, this);
  }

  judged(retryable: boolean): void {
    this.report(retryable ? 'failure' : 'harmless');
  }

  /** Gives a `Stop` unless the breaker and the budget allow a retry after `delay`. */
  protected reserve(delay: number): Stop | undefined {
    const { breaker, budget } = this.policy;
    if (breaker?.staysOpenFor(delay)) {
      return new Stop('circuit-open', breaker.refusal(this.lastError));
    }
    return budget && !budget.withdraw() ? new Stop('budget', this.lastError) : undefined;
  }

  protected wait(delay: number): MaybeAsync<Stop | undefined> {
    // Attempts with no delay between them would otherwise starve timers and I/O.
    return delay || this.attempts % 128 === 0 ? this.sleep(delay) : undefined;
  }

  /** Ends an execution that did not succeed, and tells the observers. */
  protected conclude({ reason: stopReason, error }: Stop): void {
    const { name, observers } = this.policy;
    this.release();
    const event = { name, attempts: this.attempts, error, stopReason, elapsed: this.elapsed() };
    notify(observers, (observer) => observer.onGiveUp?.(event));
  }

  protected giveUp(stop: Stop): MaybeAsync<R> {
    this.conclude(stop);
    const { reason: stopReason, error } = stop;
    const { catches } = this.policy;
    let handler;
    try {
      const catchable = catches.length && stopReason !== 'aborted' && stopReason !== 'fault';
      handler = catchable && findRoute(catches, new Failure(error));
    } catch (fault) {
      throw faultStop(fault, error).error;
    }
    if (!handler) throw error;
    return handler({ attempts: this.attempts, error, stopReason }) as MaybeAsync<R>;
  }

  /** Lets go of any timer, listener and breaker probe. */
  protected release(): void {
    this.endPhase();
    this.report('abandoned');
  }

  private report(outcome: Outcome): void {
    const { ticket } = this;
    if (!ticket) return;
    this.ticket = undefined;
    this.policy.breaker?.record(ticket, outcome);
  }
}
