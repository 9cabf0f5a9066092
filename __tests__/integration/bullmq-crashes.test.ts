import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { sleep } from '../support/operations';
import { until } from '../support/server';
import { startRedis } from './support/redis.mjs';

let redis, client, queue;
const workers = [];

beforeAll(async () => {
  redis = await startRedis();
  client = new Redis(redis.connection);
  queue = new Queue('crashes', { connection: redis.connection });
});

afterAll(async () => {
  for (const worker of workers) worker.kill('SIGKILL');
  await Promise.all([queue?.close(), client?.quit()]);
  await redis?.stop();
});

function replaceWorker(index) {
  workers[index]?.kill('SIGKILL');
  workers[index] = spawn(
    process.execPath,
    [join(__dirname, 'support/crashing-worker.mjs'), redis.connection.port],
    { stdio: 'inherit' },
  );
}

test('1,000 failing jobs outlive SIGKILL: none is lost, starts early or counts afresh', async () => {
  const readLog = async (from = 0) =>
    (await client.lrange('attempts', from, -1)).map((entry) => JSON.parse(entry));
  const jobs = await queue.addBulk(
    Array.from({ length: 1000 }, (_, n) => ({ name: 'job', data: { failures: 1 + (n % 4) } })),
  );
  [0, 1, 2].forEach(replaceWorker);

  // During attempts: each worker in turn, as soon as it is seen to be busy.
  for (const index of [0, 1, 2, 0]) {
    await sleep(200);
    await until(
      async () => (await readLog(-30)).some(({ pid }) => pid === workers[index].pid),
      30_000,
    );
    replaceWorker(index);
  }
  // During waits: all three at once.
  await until(async () => (await queue.getDelayedCount()) > 100, 30_000);
  [0, 1, 2].forEach(replaceWorker);
  await until(async () => (await queue.getJobCountByTypes('completed', 'failed')) === 1000, 90_000);

  const log = await readLog();
  let repeats = 0;
  for (const { id, data } of jobs) {
    const [job, runs] = [await queue.getJob(id), log.filter((entry) => entry.id === id)];
    const last = Math.min(data.failures + 1, 4);
    expect([await job.getState(), job.data]).toEqual([
      data.failures < 4 ? 'completed' : 'failed',
      data,
    ]);
    expect(job.returnvalue ?? job.failedReason).toBe(data.failures < 4 ? last : 'attempt 4 failed');
    expect([runs[0].attempt, runs.at(-1).attempt]).toEqual([1, last]);
    runs.slice(1).forEach((run, index) => {
      const before = runs[index];
      if (run.attempt === before.attempt) return void repeats++;
      expect(run.attempt).toBe(before.attempt + 1);
      expect(run.at - before.at).toBeGreaterThanOrEqual(700 * before.attempt);
    });
  }
  // Attempts that were cut short ran again, so the kills did land in them.
  expect(repeats).toBeGreaterThan(0);
}, 240_000);
