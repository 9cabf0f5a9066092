import type { Failure } from '../errors/failure';
import { andThen, type MaybeAsync } from '../maybe-async';
import type { Verdict } from './admission';
import type { Call, Run } from './call';
import type { Execution } from './execution';
import type { Handler } from './handlers';
import { Judgement } from './judgement';
import { type Stop, stop } from './outcome';

/** Puts one failed run to the decision, within its execution's limits. */
export class Review<T> {
  readonly judgement: Judgement;
  private stoppedByHandler = false;

  constructor(
    private readonly execution: Execution<T>,
    private readonly call: Call<T>,
    private readonly run: Run<T>,
    readonly failure: Failure,
  ) {
    this.judgement = new Judgement(execution.policy, failure, call, run.number);
  }

  /** Why nothing may follow the failure, however retryable it is. */
  obstacle(): Stop | undefined {
    const { execution, failure } = this;
    const aborted = execution.abortStop();
    if (aborted || failure.origin === 'deadline')
      return aborted ?? stop('out-of-time', failure.error);
    const mayBeApplied = !failure.classification.notApplied && !failure.marked;
    const veto =
      this.call.veto?.(failure, this.run) ??
      (execution.policy.atMostOnce && mayBeApplied ? 'unsafe-write' : undefined);
    return veto && stop('not-retryable', execution.lastError, veto);
  }

  /** Gives `next` the failure's handler, or `true`, if it may be retried, and else gives a `Stop`. */
  ifRetryable<R>(next: (ruling: true | Handler) => MaybeAsync<R>): MaybeAsync<R | Stop> {
    const { execution } = this;
    return execution.consult(
      () => this.obstacle() ?? this.judgement.ruling(),
      (ruling) => {
        if (typeof ruling === 'string') return stop('not-retryable', execution.lastError, ruling);
        return typeof ruling === 'object' ? ruling : next(ruling);
      },
    );
  }

  /** Lets a handler have its say on the `proposed` delay, and gives `next` the one that it asks for. */
  ask<R>(handler: Handler, proposed: number, next: (delay: number) => R): MaybeAsync<R | Stop> {
    return andThen(handler(this.execution, this.run.number, proposed), (answer) => {
      if (typeof answer === 'number') return next(answer);
      this.stoppedByHandler = !answer;
      return answer ?? stop('not-retryable', this.execution.lastError, 'handler');
    });
  }

  verdict(): Verdict {
    const { failure, stoppedByHandler } = this;
    const aborted = !!this.execution.signal?.aborted;
    return { failure, aborted, stoppedByHandler, ruling: () => this.judgement.ruling([]) };
  }
}
