// Mixes every way to end, on one long-lived signal with throttles, keys, hedges and an unread channel.
import { getEventListeners } from 'node:events';
import { Executor, failover, Hedge, perKey, RetryStats, Throttle } from '../dist/index.mjs';
import { heap } from './heap.mjs';

const [count, BATCH] = [Number(process.argv[2]), 1000];
const { signal } = new AbortController();
const stats = new RetryStats();
const executor = new Executor().withDelay(1).withTimeout(2).withErrorChannel().withObserver(stats);
const patient = executor.withDelay(3_600_000);
const guarded = executor
  .withThrottle(perKey(() => new Throttle({ concurrency: 2, learn: false }), { maxKeys: 100 }))
  .withHedge(new Hedge({ after: 1, ratio: 0.5 }));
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
const timers = process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
const listeners = getEventListeners(signal, 'abort').length;
console.log(JSON.stringify({ heaps, ms, timers, listeners, ...stats.snapshot().default }));
