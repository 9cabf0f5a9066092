import type { Failure } from '../errors/failure';
import { andThen, isPending, type MaybeAsync } from '../maybe-async';
import type { StoppedBy } from '../observe/events';
import type { Verdict } from './admission';
import type { Call, Run } from './call';
import type { Execution } from './execution';
import type { Handler } from './handlers';
import { innerWarning, type Warning } from './inner-warnings';
import { Judgement, type Ruling } from './judgement';
import { stop, type Stop } from './outcome';
import { responsesOf } from './policy';

/** Puts one failed run to the decision, within its execution's limits. */
export class Review<T> {
  readonly judgement: Judgement;
  private stoppedByHandler = false;
  private readonly innerWarning: Warning | undefined;
  /** Whether the run may have had an effect that the user has not said is safe to repeat. */
  readonly mayBeApplied: boolean;

  constructor(
    private readonly execution: Execution<T>,
    private readonly call: Call<T>,
    private readonly run: Run<T>,
    readonly failure: Failure,
  ) {
    this.judgement = new Judgement(execution.policy, failure, call, run.number);
    this.innerWarning = innerWarning(failure, run.serial);
    const isProof = call.provesNotApplied?.(failure, run) ?? failure.classification.notApplied;
    this.mayBeApplied = !failure.marked && (!isProof || !!this.innerWarning);
  }

  /** Why nothing may follow the failure, however retryable it is. */
  obstacle(): Stop | undefined {
    const { execution, failure } = this;
    const aborted = execution.abortStop();
    if (aborted || failure.source === 'deadline') {
      return aborted ?? stop('out-of-time', failure.error);
    }
    const veto = this.veto();
    return veto && this.ruledOutBy(veto);
  }

  /** Why running again is not safe, if it is not. */
  veto(): StoppedBy | undefined {
    const { execution, failure, run, innerWarning } = this;
    const { policy } = execution;
    const own = this.call.veto?.(failure, run) ?? responsesOf(policy)?.veto(run);
    if (own || !this.mayBeApplied) return own;
    if (innerWarning && innerWarning !== 'maybe-applied') return innerWarning;
    return policy.atMostOnce ? 'unsafe-write' : undefined;
  }

  /** Gives `true`, or the failure's handler, if it may be retried, and else a `Stop`. */
  ruling(): MaybeAsync<true | Handler | Stop> {
    const ruling = this.execution.consult(() => this.obstacle() ?? this.judgement.ruling());
    return isPending(ruling)
      ? ruling.then((ruling) => this.stopIfNo(ruling))
      : this.stopIfNo(ruling);
  }

  private stopIfNo(ruling: Ruling | Stop): true | Handler | Stop {
    return typeof ruling === 'string' ? this.ruledOutBy(ruling) : ruling;
  }

  private ruledOutBy(objector: StoppedBy): Stop {
    return stop('not-retryable', this.execution.lastError, objector);
  }

  /** Lets a handler have its say on the `proposed` delay, and gives `next` the one that it asks for. */
  ask<R>(handler: Handler, proposed: number, next: (delay: number) => R): MaybeAsync<R | Stop> {
    return andThen(handler(this.execution, this.run.number, proposed), (answer) => {
      if (typeof answer === 'number') return this.execution.consult(() => next(answer));
      this.stoppedByHandler = !answer;
      return answer ?? this.ruledOutBy('handler');
    });
  }

  verdict(): Verdict {
    const { failure, stoppedByHandler } = this;
    const aborted = !!this.execution.signal?.aborted;
    const { knowsEveryFailure, responses } = this.execution.policy;
    // Under `httpErrors`, an error that a function has made by hand may stand for a status.
    const isCallersOwn =
      knowsEveryFailure && !responses && failure.kind === 'unknown' && !failure.marked;
    return {
      failure,
      aborted,
      isCallersOwn,
      stoppedByHandler,
      ruling: () => this.judgement.ruling([]),
    };
  }
}
