import { type Job, RATE_LIMIT_ERROR, UnrecoverableError } from 'bullmq';
import type { CallOptions } from '../../engine/call-options';
import { FunctionCall, type Operation } from '../../engine/function-call';
import { type Refusal, refusal } from '../../engine/outcome';
import type { Policy } from '../../engine/policy';
import type { Classification } from '../../errors/classifier';
import type { Failure } from '../../errors/failure';
import { field, nameOf, quietly } from '../../errors/links';
import { isLastStart } from './job-moves';

const CONTROL_FLOW_NAMES: unknown[] = ['DelayedError', 'WaitingError', 'WaitingChildrenError'];

/** A job that waits for one slow key holds a slot that jobs for the others could use. */
const KEYED_PATIENCE = 1000;

/** By name and message, which is how a worker tells them too. */
export function isControlFlow(thrown: unknown): boolean {
  const byName = CONTROL_FLOW_NAMES.includes(nameOf(thrown));
  return byName || field(thrown, 'message') === RATE_LIMIT_ERROR;
}

export function bullmqErrors(error: unknown): Classification | undefined {
  const named = nameOf(error) === 'UnrecoverableError';
  return named || quietly(() => error instanceof UnrecoverableError)
    ? { kind: 'permanent' }
    : undefined;
}

/** One delivery of a job to its processor. */
export class JobCall<T> extends FunctionCall<T> {
  constructor(
    policy: Policy,
    operation: Operation<T>,
    options: CallOptions,
    readonly job: Job,
    readonly recall: AbortSignal | undefined,
  ) {
    super(
      { policy: isLastStart(job) ? { ...policy, retriesOverride: 0 } : policy },
      operation,
      options,
    );
  }

  get patience(): number {
    return this.policy.gates[0]?.keyed ? KEYED_PATIENCE : Infinity;
  }

  /** The processor has moved the job itself, or wants BullMQ to. */
  refusalIn(thrown: unknown): Refusal | undefined {
    return isControlFlow(thrown) ? refusal('not-retryable', thrown, 0) : undefined;
  }

  canResend({ error }: Failure): boolean {
    return !bullmqErrors(error) && !field(this.job, 'discarded'); // by `job.discard()`, in BullMQ 5
  }
}
