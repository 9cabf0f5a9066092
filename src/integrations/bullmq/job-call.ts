import { type Job, RATE_LIMIT_ERROR, UnrecoverableError } from 'bullmq';
import {
  type AttemptContext,
  type CheckedOptions,
  FunctionCall,
  type Operation,
  type Rejection,
  rejection,
} from '../../engine/doors/calls';
import type { Policy, Schedule } from '../../engine/doors/plans';
import type { Classification } from '../../errors/classifier';
import type { Failure } from '../../errors/failure';
import { field, nameOf, quietly } from '../../errors/links';
import type { StoppedBy } from '../../observe/events';
import { isLastStart } from './job-moves';

const CONTROL_FLOW_NAMES: unknown[] = ['DelayedError', 'WaitingError', 'WaitingChildrenError'];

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

/** The processor has moved the job itself, or wants BullMQ to. That is no failure. */
class Moved {
  constructor(readonly thrown: unknown) {}
}

/** One delivery of a job to its processor. */
export class JobCall<T> extends FunctionCall<T> {
  constructor(
    policy: Policy,
    schedule: Schedule,
    operation: Operation<T>,
    options: CheckedOptions,
    readonly job: Job,
    readonly resumedAfter: number | undefined,
  ) {
    const send = async (context: AttemptContext): Promise<T> => {
      try {
        return await operation(context);
      } catch (thrown) {
        if (isControlFlow(thrown)) return new Moved(thrown) as T;
        throw thrown;
      }
    };
    super(isLastStart(job) ? { ...policy, retriesOverride: 0 } : policy, schedule, send, options);
  }

  inspect(value: T): Rejection | undefined {
    return value instanceof Moved ? rejection('not-retryable', value.thrown, 0) : undefined;
  }

  /** `discarded` is set by `job.discard()`, in BullMQ 5. */
  veto({ error }: Failure): StoppedBy | undefined {
    return bullmqErrors(error) || field(this.job, 'discarded') ? 'marker' : undefined;
  }
}
