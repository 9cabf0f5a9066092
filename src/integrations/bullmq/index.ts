import { type Job, type Processor, UnrecoverableError } from 'bullmq';
import { checkFunction } from '../../check';
import type { AttemptContext } from '../../engine/attempt-context';
import type { Thrown } from '../../errors/matcher';
import type { Executor } from '../../executor';
import type { MaybeAsync } from '../../maybe-async';
import { policyOf } from '../../policy';
import { JobExecution } from './job-execution';
import { readState } from './stored-state';

function refuseJob(problem: string): Promise<never> {
  return Promise.reject(new UnrecoverableError(`retryingProcessor: ${problem}`));
}

/**
 * Turns `processor` into a BullMQ processor whose retries the executor decides and the queue waits
 * for, so that they outlive this process. Each delivery is one attempt, and delivery is at least
 * once. The job's lock token is `job.token`.
 *
 * @example
 * new Worker('webhooks', retryingProcessor(executor, (job) => deliver(job.data)), { connection });
 */
export function retryingProcessor<Data = Thrown, Result = Thrown, Name extends string = string>(
  executor: Executor,
  processor: (job: Job<Data, Result, Name>, context: AttemptContext) => MaybeAsync<Result>,
): Processor<Data, Result, Name> {
  const policy = policyOf('retryingProcessor: executor', executor);
  checkFunction('retryingProcessor: processor', processor);

  const deliver: Processor<Data, Result, Name> = (job, token, signal) => {
    if (!token || !job.moveToFailed) return refuseJob('it must be given to a Worker, unsandboxed');
    let stored;
    try {
      stored = readState(job);
    } catch (error) {
      return refuseJob(`the job's retry state cannot be read: ${(error as Error).message}`);
    }
    const operation = (context: AttemptContext): MaybeAsync<Result> => processor(job, context);
    return new JobExecution(policy, operation, signal, job, token, stored).run();
  };
  // A worker makes a signal, at some cost, only for a processor that declares a parameter for it.
  return processor.length > 1 ? deliver : (job, token) => deliver(job, token);
}
