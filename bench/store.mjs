// A throttle's store on a real Redis, beside Bottleneck's cluster mode and rate-limiter-flexible.
import { fork } from 'node:child_process';
import { once } from 'node:events';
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
  await redis.stop();
}
