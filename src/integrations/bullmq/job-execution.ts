import { DelayedError, type Job, RATE_LIMIT_ERROR, UnrecoverableError } from 'bullmq';
import { show } from '../../check';
import type { RetryState } from '../../engine/decision';
import { Execution, type Operation } from '../../engine/execution';
import { Stop } from '../../engine/stop';
import type { CircuitOpenError } from '../../errors/circuit-open-error';
import type { Failure } from '../../errors/failure';
import { fieldsOf } from '../../errors/links';
import type { MaybeAsync } from '../../maybe-async';
import type { Policy } from '../../policy';
import { encodeState, stacksOf, type StoredState } from './stored-state';

const STACKS_KEPT = 10;
const CONTROL_FLOW_NAMES: unknown[] = ['DelayedError', 'WaitingError', 'WaitingChildrenError'];

/** Ends this delivery but not the execution: the job is handed back to the queue. */
class Handover extends Stop {
  constructor(readonly handBack: () => Promise<never>) {
    super('aborted', undefined);
  }
}

/** By name and message, which is how a worker tells them too. */
function isControlFlow(thrown: unknown): boolean {
  const { name, message } = fieldsOf(thrown);
  return CONTROL_FLOW_NAMES.includes(name) || message === RATE_LIMIT_ERROR;
}

/** Gives `target` the message and stack of a thrown value. BullMQ drops an empty message. */
function describedAs<E extends Error>(target: E, thrown: unknown): E {
  const { name, message, stack } = fieldsOf(thrown);
  const text = [message, thrown, name].find((text) => typeof text === 'string' && text !== '');
  target.message = (text as string | undefined) ?? show(thrown);
  target.stack = typeof stack === 'string' ? stack : target.message;
  target.cause = thrown;
  return target;
}

/** One delivery of a job: the loop, resumed from the stored state, with its wait done by the queue. */
export class JobExecution<T> extends Execution<T> {
  private readonly began: number;

  constructor(
    policy: Policy,
    operation: Operation<T>,
    signal: AbortSignal | undefined,
    private readonly job: Job,
    private readonly token: string,
    stored: StoredState | undefined,
  ) {
    super(policy, operation, signal, stored?.attempts);
    this.began = stored?.startedAt ?? Date.now();
    if (!stored) return;
    this.state = stored.schedule;
    const stack = stacksOf(job).at(-1);
    this.lastError = Object.assign(new Error(job.failedReason), { name: stored.errorName, stack });
  }

  /** Only the wall clock is shared between processes. */
  override elapsed(): number {
    return Math.max(Date.now() - this.began, 0);
  }

  /** The breaker and the budget are asked when a retry is delivered, where a refusal can postpone. */
  protected override reserve(): undefined {
    return undefined;
  }

  protected override admit(): Stop | undefined {
    const refusal = super.admit();
    if (refusal?.reason === 'circuit-open') {
      return this.postpone((refusal.error as CircuitOpenError).retryAfter);
    }
    const { budget, random } = this.policy;
    if (refusal || !this.attempts || !budget || budget.withdraw()) return refusal;
    // Spread over the window, so that the postponed jobs do not all ask again at once.
    return this.postpone(budget.window * (0.1 + 0.9 * random()));
  }

  protected override fail(thrown: unknown): Failure {
    if (isControlFlow(thrown)) throw new Handover(() => Promise.reject(thrown));
    const failure = super.fail(thrown);
    const { error } = failure;
    if (error instanceof UnrecoverableError || fieldsOf(error).name === 'UnrecoverableError') {
      failure.marked = false;
    }
    return failure;
  }

  protected override wait(delay: number): Stop {
    return new Handover(() => this.delayJob(delay));
  }

  protected override giveUp(stop: Stop): MaybeAsync<T> {
    if (stop instanceof Handover) {
      this.release();
      return stop.handBack();
    }
    this.conclude(stop);
    // BullMQ stores this list as it fails the job, and so drops the state in the same step.
    this.job.stacktrace = stacksOf(this.job);
    throw describedAs(new UnrecoverableError(), stop.error);
  }

  /** Leaves the stored state as it is, so no retry is spent. */
  private postpone(delay: number): Handover {
    return new Handover(async () => {
      await this.job.moveToDelayed(Date.now() + Math.ceil(delay), this.token);
      throw new DelayedError();
    });
  }

  /** Has BullMQ retry the job as it would by itself, but with our delay and our state. */
  private async delayJob(delay: number): Promise<never> {
    const { job } = this;
    const { opts } = job;
    const { name } = fieldsOf(this.lastError);
    const state = encodeState({
      attempts: this.attempts,
      startedAt: this.began,
      attemptsMade: job.attemptsMade + 1,
      errorName: typeof name === 'string' ? name : 'Error',
      schedule: this.state as RetryState,
    });
    const kept = Math.min(opts.stackTraceLimit ?? STACKS_KEPT, STACKS_KEPT) - 1;
    job.stacktrace = [...(kept > 0 ? stacksOf(job).slice(-kept) : []), state];
    const backoff = { type: 'fixed', delay };
    // This changes only the copy of the options that this delivery holds.
    job.opts = { ...opts, attempts: Infinity, backoff, stackTraceLimit: undefined };

    const error = describedAs(new Error(), this.lastError);
    try {
      await job.moveToFailed(error, this.token, false);
    } catch {
      // The worker will make the same move, and knows how to wait for a lost connection.
      throw error;
    }
    throw new DelayedError();
  }
}
