// A worker process for the crash test. It logs each attempt to Redis before it does anything else.
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { Executor, linearBackoff } from 'retry-executor';
import { retryingProcessor } from 'retry-executor/bullmq';

const connection = { host: '127.0.0.1', port: Number(process.argv[2]) };
const redis = new Redis(connection);
const executor = new Executor().withRetries(3).withBackoff(linearBackoff(700));

const processor = retryingProcessor(executor, async (job, { attempt }) => {
  const entry = { id: job.id, attempt, at: Date.now(), pid: process.pid };
  await redis.rpush('attempts', JSON.stringify(entry));
  await sleep(30);
  if (attempt <= job.data.failures) throw new Error(`attempt ${attempt} failed`);
  return attempt;
});

const stalls = { lockDuration: 2000, stalledInterval: 500, maxStalledCount: 100 };
new Worker('crashes', processor, { connection, concurrency: 20, ...stalls });
