import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { retryingProcessor } from 'retry-executor/bullmq';
import { until } from '../../support/server';
import { startRedis } from './redis.mjs';

// A Redis for the file that imports this, and a new queue for each of its tests.
export let redis, client, queue;
let queues = 0;
export const workers = [];

beforeAll(async () => {
  redis = await startRedis();
  client = new Redis(redis.connection);
});

beforeEach(() => {
  queue = new Queue(`test-${++queues}`, { connection: redis.connection });
});

afterEach(async () => {
  await Promise.all(workers.splice(0).map((worker) => worker.close()));
  await queue?.close();
});

afterAll(async () => {
  await client?.quit();
  await redis?.stop();
});

export function work(executor, processor, { key, cost, ...options } = {}) {
  const worker = new Worker(queue.name, retryingProcessor(executor, processor, { key, cost }), {
    connection: redis.connection,
    ...options,
  });
  workers.push(worker);
  return worker;
}

/** The job as Redis has it, once it is in one of the states. */
export async function reaches({ id }, ...states) {
  await until(async () => states.includes(await queue.getJobState(id)));
  return queue.getJob(id);
}

export const ended = (job) => reaches(job, 'completed', 'failed');

export async function runJob(executor, processor, data = {}, options?) {
  work(executor, processor);
  return ended(await queue.add('job', data, options));
}
