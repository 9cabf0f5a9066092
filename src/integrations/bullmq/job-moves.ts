import { DelayedError, type Job, UnrecoverableError, WaitingError, type Worker } from 'bullmq';
import { exponentialDelayBackoff } from '../../backoff/strategies';
import { show } from '../../check';
import { codeOf, field, nameOf } from '../../errors/links';
import { Executor } from '../../executor';
import { asStack, encodeState, stacksOf, type StoredState } from './stored-state';

// Each move ends by throwing the error that tells the worker what has become of the job.

const STACKS_KEPT = 10;

interface RedisClient {
  hset(key: string, fields: Record<string, number>): Promise<unknown>;
}

export function workerOf(job: Job): Worker {
  return field(job, 'queue') as Worker;
}

export function isClosing(job: Job): boolean {
  return !!workerOf(job).closing;
}

/** Whether the worker's `maxStartedAttempts` would fail the job at its next delivery. */
export function isLastStart(job: Job): boolean {
  return job.attemptsStarted >= (workerOf(job).opts.maxStartedAttempts || Infinity);
}

/** Gives `target` the message and stack of a thrown value. BullMQ drops an empty message. */
function describedAs<E extends Error>(target: E, thrown: unknown): E {
  const texts = [field(thrown, 'message'), thrown, nameOf(thrown)];
  const text = texts.find((text) => typeof text === 'string' && text !== '');
  const stack = field(thrown, 'stack');
  target.message = (text as string | undefined) ?? show(thrown);
  target.stack = asStack(typeof stack === 'string' ? stack : target.message);
  target.cause = thrown;
  return target;
}

export function failForGood(job: Job, error: unknown): never {
  // BullMQ stores this list as it fails the job, and so drops the state in the same step.
  job.stacktrace = stacksOf(job);
  throw describedAs(new UnrecoverableError(), error);
}

/** BullMQ counts each delivery towards `maxStartedAttempts`, and has no call to take one back. */
async function uncountStart(job: Job): Promise<void> {
  const worker = workerOf(job);
  if (!worker.opts.maxStartedAttempts) return;
  const client = await (field(field(worker, 'backend') ?? worker, 'client') as
    Promise<RedisClient> | undefined);
  await client?.hset(worker.toKey(job.id as string), { ats: job.attemptsStarted - 1 });
}

/** A client that has lost its connection is usually back within a second or two. */
const persistently = new Executor()
  .withRetries(8)
  .withBackoff(exponentialDelayBackoff(50))
  .withMaxDelay(2000)
  // BullMQ's scripts refuse with a number as the code, as when a move was made and its reply lost.
  .withErrorComparator((error) => typeof codeOf(error) !== 'number');

/** Leaves the stored state as it is, so no retry is spent. With no delay, the job keeps its turn. */
export async function postpone(job: Job, token: string, delay: number): Promise<never> {
  const dueAt = Date.now() + Math.ceil(delay);
  const moved = await persistently.executeSettled(async () => {
    await uncountStart(job);
    await (delay ? job.moveToDelayed(dueAt, token) : job.moveToWait(token));
  });
  // Any other error would fail the job. If it is still active, BullMQ's stall check brings it back.
  if (!moved.ok && moved.stopReason === 'exhausted') {
    workerOf(job).emit('error', moved.error as Error);
  }
  throw delay ? new DelayedError() : new WaitingError();
}

/** Has BullMQ retry the job as it would by itself, but with our delay and our state. */
export async function retryLater(
  job: Job,
  token: string,
  delay: number,
  state: StoredState,
  lastError: unknown,
): Promise<never> {
  const { opts } = job;
  const kept = Math.min(opts.stackTraceLimit ?? STACKS_KEPT, STACKS_KEPT) - 1;
  job.stacktrace = [...(kept > 0 ? stacksOf(job).slice(-kept) : []), encodeState(state)];
  const backoff = { type: 'fixed', delay };
  // This changes only the copy of the options that this delivery holds.
  job.opts = { ...opts, attempts: Infinity, backoff, stackTraceLimit: undefined };

  const error = describedAs(new Error(), lastError);
  try {
    await job.moveToFailed(error, token, false);
  } catch {
    // The worker will make the same move, and knows how to wait for a lost connection.
    throw error;
  }
  throw new DelayedError();
}
