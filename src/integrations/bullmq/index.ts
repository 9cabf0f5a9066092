import { type Job, type Processor, UnrecoverableError, type Worker } from 'bullmq';
import { checkFunction, checkOperation, checkOptions } from '../../check';
import {
  type AttemptContext,
  checkCallOptions,
  checkKey,
  type Cost,
} from '../../engine/doors/calls';
import { resumablePlanOf } from '../../engine/doors/plans';
import type { Thrown } from '../../errors/matcher';
import type { Executor } from '../../executor';
import { chainOf } from '../../guards/gate-chain';
import type { MaybeAsync } from '../../maybe-async';
import { Delivery } from './delivery';
import { bullmqErrors, JobCall } from './job-call';
import { workerOf } from './job-moves';
import { readState } from './stored-state';
import { WorkerControl } from './worker-control';

/** The options of `retryingProcessor`. */
export interface RetryingProcessorOptions<J = Job> {
  /** Names the service, host or tenant that a job calls, for `perKey` and for listeners. */
  readonly key?: ((job: J) => string) | undefined;
  /** What a job's attempt spends of a throttle's limits, such as `{ tokens: 1200 }`. */
  readonly cost?: ((job: J) => Cost | undefined) | undefined;
  /** Whose job it is, so that a throttle can be fair. */
  readonly tenant?: ((job: J) => string | undefined) | undefined;
}

/** `job => …`, `(job) => …` or `function ({ data }) …`, but no default and no rest parameter. */
const ONE_PARAMETER = /^(async\s+)?[\w$]+\s*=>|^[\w$\s]*\(\s*([\w$]+|\{[^{}()]*\})\s*\)/;

/** `length` would leave out rest and default parameters. */
function takesOnlyTheJob(processor: object): boolean {
  const source = Function.prototype.toString.call(processor);
  return ONE_PARAMETER.test(source) && !/\barguments\b/.test(source);
}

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
  options: RetryingProcessorOptions<Job<Data, Result, Name>> = {},
): Processor<Data, Result, Name> {
  const own = resumablePlanOf('retryingProcessor: executor', executor);
  const policy = { ...own, classifiers: [bullmqErrors, ...own.classifiers] };
  checkOperation('retryingProcessor: processor', processor);
  const {
    key: keyOf,
    cost: costOf,
    tenant: tenantOf,
  } = checkOptions('retryingProcessor: options', options, ['key', 'cost', 'tenant']);
  if (costOf !== undefined) checkFunction('retryingProcessor: options.cost', costOf);
  if (tenantOf !== undefined) checkFunction('retryingProcessor: options.tenant', tenantOf);
  if (keyOf !== undefined || chainOf(policy).keyedGates.length) {
    checkFunction('retryingProcessor: options.key', keyOf);
  }

  const controls = new WeakMap<Worker, WorkerControl>();
  function controlOf(worker: Worker): WorkerControl | undefined {
    if (policy.gate && !controls.has(worker)) {
      controls.set(worker, new WorkerControl(worker, policy));
    }
    return controls.get(worker);
  }

  const deliver: Processor<Data, Result, Name> = (job, token, signal) => {
    if (!token || !job.moveToFailed) return refuseJob('it must be given to a Worker, unsandboxed');
    let stored;
    try {
      stored = readState(job);
    } catch (error) {
      return refuseJob(`the job's retry state cannot be read: ${(error as Error).message}`);
    }
    const key = keyOf && checkKey('retryingProcessor: options.key', keyOf(job));
    const given = { signal, key, meta: job, cost: costOf?.(job), tenant: tenantOf?.(job) };
    const control = controlOf(workerOf(job));
    const operation = (context: AttemptContext): MaybeAsync<Result> => processor(job, context);
    const call = new JobCall(
      policy,
      executor.schedule,
      operation,
      costOf || tenantOf ? checkCallOptions('retryingProcessor: options', given) : given,
      job,
      stored && Date.now() - stored.startedAt,
    );
    const delivery = new Delivery(call, token, stored, control);
    return control ? control.during(() => delivery.run()) : delivery.run();
  };
  // A worker makes a signal, at some cost, only for a processor that declares a parameter for it.
  const needsSignal = policy.gate || !takesOnlyTheJob(processor);
  return needsSignal ? deliver : (job, token) => deliver(job, token);
}
