// Works through a backlog behind gates, with 50 jobs at once, and prints what that took.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import { retryingProcessor } from '../dist/bullmq.mjs';
import { httpErrors } from '../dist/classifiers.mjs';
import { CircuitBreaker, Executor, perKey, RetryBudget, Throttle } from '../dist/index.mjs';
import { serveLimited } from './outcomes/sockets.mjs';

const [port, scenario, variant] = process.argv.slice(2);
const connection = { host: '127.0.0.1', port: Number(port) };
const queue = new Queue('backlog', { connection });

const fill = (count) =>
  queue.addBulk(Array.from({ length: count }, (_, data) => ({ name: 'job', data })));

const work = (executor, processor, options) =>
  new Worker(queue.name, retryingProcessor(executor, processor, options), {
    connection,
    concurrency: 50,
  });

/** The seconds until `count` jobs have completed. */
async function timeFor(worker, count) {
  const start = performance.now();
  await new Promise((resolve) => worker.on('completed', () => --count || resolve()));
  return (performance.now() - start) / 1000;
}

const SCENARIOS = {
  async budget() {
    const plain = new Executor().withDelay(1);
    const executor = variant === 'with' ? plain.withBudget(new RetryBudget()) : plain;
    await fill(5000);
    return timeFor(
      work(executor, (job) => job.attemptsMade || Promise.reject(new Error('flaky'))),
      5000,
    );
  },

  async outage() {
    let [down, runs, deliveries, closedAt] = [true, 0, 0];
    const breaker = new CircuitBreaker();
    breaker.onStateChange((state) => state === 'closed' && (closedAt = performance.now()));
    await fill(20_000);
    const worker = work(new Executor().withRetries(20).withCircuitBreaker(breaker), async () => {
      runs++;
      await sleep(5);
      if (down) throw new Error('down');
    }).on('active', () => deliveries++);
    await sleep(15_000);
    const emptyEarly = deliveries - runs;
    await sleep(45_000);
    const empty = deliveries - runs;
    down = false;
    await timeFor(worker, 100);
    return { emptyEarly, empty, resumedIn: performance.now() - closedAt };
  },

  async limited() {
    const service = await serveLimited(50, 50, 200);
    await fill(3000);
    const workers = [1, 2, 3].map(() =>
      fork(import.meta.filename, [port, 'limitedWorker', service.url]),
    );
    await Promise.all(workers.map((worker) => once(worker, 'message')));
    const start = performance.now();
    workers.forEach((worker) => worker.send('go'));
    while (await queue.getJobCountByTypes('waiting', 'active', 'delayed')) await sleep(100);
    workers.forEach((worker) => worker.kill());
    const ideal = ((3000 - 50) / 50) * 1000 + 200;
    return {
      failed: await queue.getFailedCount(),
      requests: service.requests() / 3000,
      time: (performance.now() - start) / ideal,
    };
  },

  async limitedWorker() {
    process.on('disconnect', () => process.exit()).send('ready');
    await once(process, 'message');
    const executor = new Executor()
      .withRetries(3)
      .withClassifier(httpErrors)
      .withThrottle(new Throttle());
    await timeFor(
      work(executor, async () => {
        const response = await fetch(variant);
        await response.text();
        if (!response.ok) throw Object.assign(new Error('refused'), { response });
      }),
      Infinity,
    );
  },

  /** The seconds that the 90 healthy hosts' jobs take, with the other 10 hosts dead or not. */
  async hosts() {
    const isDead = (job) => variant === 'dead' && job.data % 100 < 10;
    const executor = new Executor()
      .withRetries(8)
      .withCircuitBreaker(perKey(() => new CircuitBreaker()));
    let healthyLeft = 18_000;
    await fill(20_000);
    const start = performance.now();
    const deliver = (job) => sleep(20).then(() => isDead(job) && Promise.reject(new Error('down')));
    const worker = work(executor, deliver, { key: (job) => `host-${job.data % 100}` });
    await new Promise((resolve) =>
      worker.on('completed', (job) => job.data % 100 < 10 || --healthyLeft || resolve()),
    );
    return (performance.now() - start) / 1000;
  },
};

if (scenario !== 'limitedWorker') await queue.obliterate({ force: true });
console.log(JSON.stringify(await SCENARIOS[scenario]()));
process.exit(0);
