// A throttle's store on a real Redis, beside Bottleneck's cluster mode and rate-limiter-flexible.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { Redis } from 'ioredis';
import { Executor, Throttle } from '../dist/index.mjs';
import { redisStore } from '../dist/redis.mjs';
import { startRedis } from '../__tests__/integration/support/redis.mjs';
import { medians, runChild, verdict, whole } from './child.mjs';
import { row, table } from './outcomes/tables.mjs';

const CONTENDERS = ['ours', 'Bottleneck', 'rate-limiter-flexible'];
const [PROCESSES, CALLS, RATE] = [8, 1200, 50];

async function startsOf(port, contender, scenario) {
  const args = [port, contender, scenario, CALLS / PROCESSES];
  const children = Array.from({ length: PROCESSES }, () =>
    fork(new URL('store-process.mjs', import.meta.url), args),
  );
  await Promise.all(children.map((child) => once(child, 'message')));
  const starts = await Promise.all(
    children.map(async (child) => (child.send('go'), (await once(child, 'message'))[0])),
  );
  return starts.flat().sort((a, b) => a - b);
}

/** `span` leaves out the time that an answer may take to arrive and be read. */
const mostWithin = (span, starts) =>
  Math.max(
    ...starts.map((from) => starts.filter((start) => start >= from && start < from + span).length),
  );

/** What one more call costs Redis, once so many throttles hold a place or so many calls have been granted. */
async function reportGrowth(connection) {
  const client = new Redis(connection);
  const executorFor = (name, options) =>
    new Executor().withThrottle(
      new Throttle({ ...options, learn: false, store: redisStore(client, name) }),
    );
  async function measure(title, name, executor) {
    await client.config('RESETSTAT');
    for (let call = 0; call < 1000; call++) await executor.execute(() => {});
    const [, micros] = /evalsha:.*usec_per_call=([\d.]+)/.exec(await client.info('commandstats'));
    const keys = await client.keys(`*:${name}}*`);
    const sizes = await Promise.all(keys.map((key) => client.memory('USAGE', key, 'SAMPLES', 0)));
    row(title, `${whole(Number(micros))} µs`, `${whole(sizes.reduce((a, b) => a + b) / 1000)} kB`);
  }

  table('Redis holds', 'One run of the script', 'Memory');
  for (const leases of [100, 1000, 10_000]) {
    const [name, options, releases] = [`leases-${leases}`, { concurrency: 20_000 }, []];
    for (let lease = 0; lease < leases; lease++) {
      await new Promise((started) => {
        executorFor(name, options).execute(() => new Promise((end) => started(releases.push(end))));
      });
    }
    await measure(`${whole(leases)} leases`, name, executorFor(name, options));
    for (const release of releases) release();
    await client.ping();
  }
  const daily = executorFor('grants', { rate: 5_000_000, per: 86_400_000 });
  let granted = 0;
  for (const grants of [10_000, 100_000, 1_000_000]) {
    for (; granted < grants; granted++) await daily.execute(() => {});
    await measure(`${whole(grants)} grants of a daily limit`, 'grants', daily);
  }
  await client.quit();
}

export async function reportStore() {
  const redis = await startRedis();
  const { port } = redis.connection;
  table('8 processes, 1,200 calls, 50 a second', ...CONTENDERS, 'Target');
  for (const scenario of ['one throttle each', 'a fresh one for each call']) {
    const results = [];
    for (const contender of CONTENDERS) {
      const starts = await startsOf(port, contender, scenario);
      const time = (starts.at(-1) - starts[0]) / (1000 * (CALLS / RATE - 1));
      results.push({ time, count: starts.length, most: mostWithin(950, starts) });
    }
    const cells = results.map(({ time, count, most }) =>
      count < CALLS ? `${count} started in a minute` : `${time.toFixed(2)}×, ${most} in 950 ms`,
    );
    row(
      scenario,
      ...cells,
      `1.05×, 50: ${verdict(results[0].count === CALLS && results[0].time <= 1.05 && results[0].most <= RATE)}`,
    );
  }

  const speeds = medians(CONTENDERS, (contender) =>
    runChild('store-process.mjs', port, contender, 'throughput'),
  );
  const met = speeds.ours >= 2 * speeds['rate-limiter-flexible'];
  row(
    '50 callers, a rate that never binds',
    ...CONTENDERS.map((name) => `${whole(speeds[name])} a second`),
    `twice the best: ${verdict(met)}`,
  );
  await reportGrowth(redis.connection);
  await redis.stop();
}
