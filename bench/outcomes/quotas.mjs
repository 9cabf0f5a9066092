import { seeded } from '../../examples/support/seeded.mjs';
import { URL } from './clients.mjs';
import { fixedWindow, idealTime, isServed, limitedService, tokenBucket } from './services.mjs';
import { onVirtualClock } from './virtual-clock.mjs';

const bucket = (rate, burst) => () => tokenBucket(() => rate, burst);
const changing = (before, after) => () => tokenBucket((now) => (now < 20_000 ? before : after), 20);
const usual = { limit: bucket(50, 50), latency: 200, calls: 2000, target: 1.15 };

export const QUOTAS = [
  { ...usual, title: '50/s, burst 50, 200 ms' },
  { ...usual, title: 'The same, with no `Retry-After`', hints: false },
  { ...usual, title: '5/s, burst 20, 4 s', limit: bucket(5, 20), latency: 4000, calls: 1000 },
  { ...usual, title: '300 in each fixed 30 s', limit: () => fixedWindow(300, 30_000) },
  {
    title: '500/s, burst 100, 50 ms',
    limit: bucket(500, 100),
    latency: 50,
    calls: 10_000,
    target: 1.3,
  },
  {
    ...usual,
    title: '10/s, rising to 100/s at 20 s',
    limit: changing(10, 100),
    calls: 6220,
    target: 1.3,
  },
  {
    ...usual,
    title: '100/s, falling to 10/s at 20 s',
    limit: changing(100, 10),
    calls: 2620,
    target: 1.3,
  },
  {
    ...usual,
    title: '50/s, shared by 8 separate clients',
    clients: 8,
    calls: 4000,
    target: 1.3,
    mostRequests: 1.15,
  },
  {
    ...usual,
    title: 'No quota, 5% random 503s',
    limit: () => () => 0,
    failing: 0.05,
    target: undefined,
    mostSeconds: 6.4,
  },
];

/** Starts all of a row's calls at once. */
export function runBatch(row, createClient, seed, onRequest) {
  return onVirtualClock(seed, async () => {
    const { calls, clients = 1 } = row;
    const service = limitedService(row, onRequest);
    const senders = Array.from({ length: clients }, () => createClient(service.fetch));
    const served = await Promise.all(
      Array.from({ length: calls }, (_, index) => isServed(senders[index % clients](URL))),
    );
    return {
      served: served.filter(Boolean).length / calls,
      requests: service.requests / calls,
      seconds: performance.now() / 1000,
      time: performance.now() / idealTime(row),
    };
  });
}

/** Services from 0.5 to 2,000 calls a second, each with a batch of 30 to 120 s at that rate. */
export function randomQuotas(count, seed) {
  const random = seeded(seed);
  const between = (low, high) => low * (high / low) ** random();
  return Array.from({ length: count }, () => {
    const [rate, latency, hints] = [
      between(0.5, 2000),
      Math.round(between(10, 10_000)),
      random() < 0.75,
    ];
    const windowed = random() < 0.35;
    const seconds = windowed ? between(1, 60) : between(0.05, 30);
    const size = Math.ceil(rate * seconds);
    const limit = windowed
      ? () => fixedWindow(size, Math.round((1000 * size) / rate))
      : bucket(rate, size);
    const calls = Math.round(Math.max(200, 3 * size, Math.min(rate * between(30, 120), 30_000)));
    const title = `${rate.toPrecision(3)}/s, ${windowed ? 'window' : 'burst'} of ${size}, ${latency} ms, ${hints ? '' : 'no '}hints`;
    return { title, limit, latency, hints, calls };
  });
}
