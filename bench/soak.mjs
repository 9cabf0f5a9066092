// Mixes every way to end, on one long-lived signal, with throttles, keys, hedges, costs, priorities,
// tenants, streams, batches that rest, a store and an unread channel.
import { getEventListeners } from 'node:events';
import { Redis } from 'ioredis';
import { openAi } from '../__tests__/simulation/dialects.mjs';
import { startRedis } from '../__tests__/integration/support/redis.mjs';
import {
  CircuitBreaker,
  Executor,
  failover,
  Hedge,
  perKey,
  retryBatch,
  retryEach,
  RetryStats,
  retryStream,
  Throttle,
} from '../dist/index.mjs';
import { redisStore } from '../dist/redis.mjs';
import { heap } from './heap.mjs';

const [count, BATCH] = [Number(process.argv[2]), 1000];
const { signal } = new AbortController();
const stats = new RetryStats();
const executor = new Executor().withDelay(1).withTimeout(2).withErrorChannel().withObserver(stats);
const patient = executor.withDelay(3_600_000);
const guarded = executor
  .withThrottle(perKey(() => new Throttle({ concurrency: 2, learn: false }), { maxKeys: 100 }))
  .withHedge(new Hedge({ after: 1, ratio: 0.5 }));
const server = await startRedis();
const redis = new Redis(server.connection);
const limits = [{ rate: 1e9, per: 100, unit: 'tokens' }];
const unhurried = executor.withTimeout(60_000).withShutdown(signal);
const shared = unhurried.withThrottle(
  new Throttle({ concurrency: 50, limits, store: redisStore(redis, 'soak') }),
);
const stating = () => ({
  headers: openAi({ unit: 'tokens', limit: 1e9, remaining: 1e9 - (turn % 1000), reset: 1 }),
});

async function leaveEarly(doomed) {
  for await (const { index } of retryEach(unhurried, 'abc', (item) => item === 'a' || fail(), {
    signal: doomed,
  })) {
    if (index) break;
  }
}

async function readStream(doomed) {
  async function* open({ key, reportCost }) {
    yield key;
    reportCost({ tokens: 1 });
    if (key !== 'backup') throw new Error('cut');
  }
  const options = {
    signal: doomed,
    keys: [key(), 'backup'],
    tenant: `tenant-${turn}`,
    cost: { tokens: 9 },
  };
  for await (const item of retryStream(
    shared,
    { open, resume: (_, context) => open(context) },
    options,
  )) {
    void item;
  }
}

async function rest(doomed) {
  for await (const end of retryEach(unhurried.withCircuitBreaker(isolated), 'ab', fail, {
    signal: doomed,
  })) {
    void end;
  }
}

const isolated = new CircuitBreaker();
isolated.isolate();

let turn = 0;
const key = () => `host-${(turn++ >> 3) % 5000}`;

const fail = () => Promise.reject(new Error('down'));
const kinds = [
  () => executor.execute(async (context) => context.signal.aborted, { signal }),
  () => executor.execute(({ attempt }) => attempt > 1 || fail(), { signal }),
  () => executor.execute(fail, { signal }),
  () => executor.execute((context) => new Promise(() => context.signal), { signal }),
  () =>
    guarded.execute(({ hedged }) => hedged || new Promise((resolve) => setTimeout(resolve, 2)), {
      signal,
      key: key(),
    }),
  (doomed) => guarded.execute(fail, { signal: doomed, key: key() }),
  () => failover(guarded, [key(), 'backup'], (key) => key === 'backup' || fail(), { signal }),
  (doomed) => patient.execute(fail, { signal: doomed }),
  () =>
    shared.withPriority(turn++ % 1000).execute(stating, { signal, cost: { tokens: turn % 5000 } }),
  (doomed) => shared.execute(stating, { signal: doomed, cost: { tokens: 1 } }),
  () => retryBatch(unhurried, [1, 2], (items) => items.slice(1), { signal }),
  leaveEarly,
  () => readStream(signal),
  readStream,
  rest,
];

const heaps = [];
let ms = 0;
for (let done = BATCH; done <= count; done += BATCH) {
  const start = performance.now();
  const controller = new AbortController();
  const calls = Array.from({ length: BATCH }, (_, index) =>
    kinds[index % kinds.length](controller.signal),
  );
  setImmediate(() => controller.abort());
  await Promise.allSettled(calls);
  ms += performance.now() - start;
  if (done % (count / 10) === 0) heaps.push(heap());
}

await new Promise((resolve) => setTimeout(resolve, 10)); // for the losers' own timers
await new Promise(setImmediate);
await redis.ping();
const timers = process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
const listeners = getEventListeners(signal, 'abort').length;
await redis.quit();
await server.stop();
console.log(JSON.stringify({ heaps, ms, timers, listeners, ...stats.snapshot().default }));
