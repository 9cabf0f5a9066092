// The named services. `target` is the most time that one may take, as a multiple of the ideal.
import { blocking, fixedWindow, inFlight, spentAfter, tokenBucket } from './limiters.mjs';

const bucket = (rate, burst) => () => [tokenBucket(rate, burst)];
const changing = (before, after) => bucket((now) => (now < 20_000 ? before : after), 20);
const share = (share) => (random) => random() < share;
const steadily = (rate) => ({ steady: { rate, seconds: 120 }, latency: 200 });

const usual = { limits: bucket(50, 50), latency: 200, calls: 2000, mostRequests: 1.15 };

/** Limits that are told plainly, with a 429. */
export const PLAIN_LIMITS = [
  { ...usual, title: '50/s, burst 50, 200 ms', target: 1.15 },
  { ...usual, title: 'The same, with no `Retry-After`', hints: false, target: 1.15 },
  {
    ...usual,
    title: '5/s, burst 20, 4 s',
    limits: bucket(5, 20),
    latency: 4000,
    calls: 1000,
    target: 1.15,
  },
  {
    ...usual,
    title: '300 in each fixed 30 s',
    limits: () => [fixedWindow(300, 30_000)],
    target: 1.15,
  },
  {
    ...usual,
    title: '500/s, burst 100, 50 ms',
    limits: bucket(500, 100),
    latency: 50,
    calls: 10_000,
    target: 1.3,
  },
  {
    ...usual,
    title: '10/s, rising to 100/s at 20 s',
    limits: changing(10, 100),
    calls: 6220,
    target: 1.3,
  },
  {
    ...usual,
    title: '100/s, falling to 10/s at 20 s',
    limits: changing(100, 10),
    calls: 2620,
    target: 1.3,
  },
  { ...usual, title: '50/s, shared by 8 separate clients', clients: 8, calls: 4000, target: 1.3 },
];

const awkward = { ...usual, calls: 3050, target: 1.3, mostRequests: 1.2, leastServed: 0.995 };
const silent = { ...awkward, status: 503, hints: false };

export const AWKWARD_LIMITS = [
  { ...silent, title: '503 from a bucket of 50/s' },
  { ...silent, title: 'The same, with a breaker', breaker: true },
  { ...silent, title: 'The same, with no burst', limits: bucket(50, 1), target: 1.4 },
  { ...silent, title: '503 past 30 in flight', limits: () => [inFlight(30)], calls: 9000 },
  {
    ...awkward,
    title: '429 past 5 in flight; 2 s, σ 1',
    limits: () => [inFlight(5)],
    latency: 2000,
    sigma: 1,
    calls: 300,
  },
  { ...awkward, title: 'Refusals take 600 ms', refusalLatency: 600 },
  {
    ...awkward,
    title: '250/s, and timers fire 25 ms late',
    limits: bucket(250, 250),
    calls: 15_250,
    lateBy: 25,
  },
  {
    ...awkward,
    title: 'A refusal blocks for 5 s',
    limits: () => [blocking(tokenBucket(50, 50), 5000)],
    target: 1.5,
  },
  { ...awkward, title: '50/s, and 3% random 429s', noise: { share: 0.03, status: 429, hint: 1 } },
  {
    ...awkward,
    title: '50/s, and a 20 s outage',
    outage: { from: 30_000, to: 50_000, status: 503 },
    target: 1.4,
  },
  {
    ...awkward,
    title: '50/s, and 5% of calls always get `Retry-After: 120`',
    doomed: { is: share(0.05), status: 429, hint: 120 },
  },
  {
    ...awkward,
    title: '50/s and 3 s, with 5% quick 502s and a breaker',
    ...{ latency: 3000, noise: { share: 0.05, status: 502 }, breaker: true },
    limits: bucket(50, 500),
  },
];

const noisy = (share, status, hint) => ({
  calls: 5000,
  latency: 200,
  noise: { share, status, hint },
});

/** Services where slowing down cannot help. */
export const NO_LIMITS = [
  { title: '5,000 calls; 1% random 429s with `Retry-After: 1`', ...noisy(0.01, 429, 1) },
  { title: 'The same, with 5%', ...noisy(0.05, 429, 1) },
  { title: '100/s; 2% random 529s', ...noisy(0.02, 529), ...steadily(100) },
  { title: '5,000 calls; 20% random 503s', ...noisy(0.2, 503) },
  {
    title: '50/s; 5% of calls always get `Retry-After: 10`',
    ...steadily(50),
    doomed: { is: share(0.05), status: 429, hint: 10 },
  },
  {
    title: '500 calls; one gets `Retry-After: 120`',
    calls: 500,
    latency: 200,
    doomed: { is: (_, index) => index === 8, status: 429, hint: 120 },
  },
  {
    title: '20/s, deadline 5 s; a fifth take 50 ms, the rest 4 s',
    ...steadily(20),
    deadline: 5000,
    latency: (random) => (random() < 0.2 ? 50 : 4000),
  },
  {
    title: '20/s, timeout 5 s; latency steps from 100 ms to 3 s',
    ...steadily(20),
    timeout: 5000,
    latency: (_, now) => (now < 30_000 ? 100 : 3000),
  },
  {
    title: '50/s, timeout 5 s; a tenth of URLs hang',
    ...steadily(50),
    timeout: 5000,
    latency: 50,
    doomed: { is: share(0.1) },
  },
  {
    title: '1,000 calls; the quota is spent for good after 100',
    calls: 1000,
    latency: 200,
    limits: () => [spentAfter(100)],
    hints: false,
    endless: true,
    mostSeconds: 170,
  },
];

const neighbours = (_, index) => index >= 500 && index < 700;

/** Failures that look like a limit or an outage at first, so a throttle loses time on them. */
export const LOOKALIKES = [
  { title: '2,000 calls; 80% random 503s', ...noisy(0.8, 503), calls: 2000 },
  {
    title: '2,000 calls; 200 neighbours always get `Retry-After: 10`',
    calls: 2000,
    latency: 200,
    doomed: { is: neighbours, status: 429, hint: 10 },
  },
];

const inSpike = (time) => time >= 10_000 && time < 30_000;
export const shareServed = (ends) => ends.filter(({ served }) => served).length / ends.length;

/** Arrivals are at 75% of a pool's capacity, and at 300% from 10 s to 30 s. */
function overload(workers, meanLatency, leastUseful) {
  const capacity = (workers * 1000) / meanLatency;
  return {
    title: `${workers} × ${meanLatency} ms`,
    workers,
    latency: meanLatency / Math.exp(0.3 ** 2 / 2),
    steady: { rate: (now) => capacity * (inSpike(now) ? 3 : 0.75), seconds: 60 },
    timeout: 1000,
    deadline: 5000,
    leastUseful,
    measure: (ends) => ({
      useful: ends.filter(({ served, end }) => served && inSpike(end)).length / (20 * capacity),
      before: shareServed(ends.filter(({ start }) => start < 10_000)),
      after: shareServed(ends.filter(({ start }) => start >= 40_000)),
    }),
  };
}

export const OVERLOADS = [overload(20, 100, 0.98), overload(4, 20, 0.98), overload(5, 200, 0.9)];
