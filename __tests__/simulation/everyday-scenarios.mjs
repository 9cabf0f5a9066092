// What most users meet: small batches, loops, slow limits, costs that nobody states, and bad rows.
import {
  countingLog,
  elasticWindow,
  fixedWindow,
  shedding,
  slidingLog,
  tokenBucket,
} from './limiters.mjs';
import { dice, LIMITERS, limitedService, titled, unlimitedService } from './random-scenarios.mjs';

const bare = { hints: false, latency: 200, leastServed: 1, slack: 5000 };
const oneASecond = { ...bare, limits: () => [tokenBucket(1, 1)] };
const fiveASecond = { ...bare, limits: () => [fixedWindow(5, 1000)], calls: 200 };
const sixtyAMinute = { ...bare, limits: () => [fixedWindow(60, 60_000)], calls: 300 };

const bounded = (title, target, mostRequests, scenario) => ({
  ...scenario,
  ...{ title, target, mostRequests },
});

/** A limit that says nothing but 429, unless the title says more. `slack` is added to the time allowed. */
export const SLOW_LIMITS = [
  bounded('A bucket of 1/s', 1.3, 3, { ...oneASecond, calls: 5 }),
  bounded('The same, with `Retry-After`', 1.3, 1.6, { ...oneASecond, hints: true, calls: 60 }),
  bounded('5 in each fixed second', 1.2, 1.3, fiveASecond),
  bounded('The same, with one retry', 1.2, 1.3, { ...fiveASecond, retries: 1 }),
  bounded('The same, shared by 4 separate clients', 1.4, 1.7, { ...fiveASecond, clients: 4 }),
  bounded('60 in each minute; one caller in a loop', 1.2, 1.3, { ...sixtyAMinute, callers: 1 }),
  bounded('The same, with four callers', 1.25, 1.3, { ...sixtyAMinute, callers: 4 }),
  bounded('20/s, and 100 in two minutes', 1.2, 1.4, {
    ...bare,
    limits: () => [fixedWindow(20, 1000), fixedWindow(100, 120_000)],
    calls: 400,
  }),
  bounded('60,000 tokens a minute, with no headers and no `cost`', 1.2, 1.7, {
    ...bare,
    limits: () => [tokenBucket(1000, 60_000, 'tokens')],
    medianTokens: 1000,
    calls: 300,
  }),
  bounded('503s for the share of the last 5 s that is above 40/s', 1.4, 1.4, {
    ...bare,
    limits: () => [shedding(200, 5000)],
    status: 503,
    calls: 2600,
  }),
  bounded('A given 33 a minute, against a true 30', 1.3, Infinity, {
    ...bare,
    limits: () => [slidingLog(30, 60_000)],
    given: { rate: 33, per: 60_000 },
    calls: 300,
  }),
  ...[55, 90_155].map((number) => ({
    ...limitedService(number * 104_729),
    ...{ title: `Random service ${number}, with a breaker`, breaker: true },
    // Its noise costs a call now and then, with or without a breaker.
    leastServed: 0.999,
    ...{ target: 2, mostRequests: Infinity },
  })),
];

const healthy = { latency: 200, calls: 2000 };

/** Failures that are no limit, though they come in a run. */
export const FALSE_ALARMS = [
  { ...healthy, title: '10 calls; always 503', calls: 10, noise: { share: 1, status: 503 } },
  {
    ...healthy,
    title: '2,000 calls; the first 100 always get a 500',
    badRows: { from: 0, to: 100, status: 500 },
  },
  {
    ...healthy,
    title: '2,000 calls; 200 in the middle do',
    badRows: { from: 900, to: 1100, status: 500 },
  },
  { ...healthy, title: '2,000 calls; 80% random 500s', noise: { share: 0.8, status: 500 } },
  { ...healthy, title: '2,000 calls; 50% random 503s', noise: { share: 0.5, status: 503 } },
];

/** Each gives a name, its limiters, how many calls they take at once, and any `status` or `hints` of its own. */
const HARDER_LIMITERS = [
  function twoAtOnce({ whole, oneOf }, rate) {
    const length = oneOf(10_000, 60_000, 120_000);
    const quota = Math.ceil((rate * length) / 1000);
    const perSecond = Math.ceil(rate * whole(2, 20));
    return {
      name: `${perSecond}/s and ${quota} in ${length}`,
      limits: () => [fixedWindow(perSecond, 1000), fixedWindow(quota, length)],
      size: quota,
      // A hint of more than `maxPause` refuses calls, as it is meant to.
      ...(length > 60_000 && { hints: false }),
    };
  },
  function refusalsCount({ oneOf }, rate) {
    const [create, length] = [oneOf(countingLog, elasticWindow), oneOf(1000, 10_000, 60_000)];
    const quota = Math.ceil((rate * length) / 1000);
    const limits = () => [create(quota, length)];
    return { name: `${create.name} of ${quota} in ${length}`, limits, size: quota, status: 429 };
  },
  function hiddenCosts({ between }, rate) {
    // The mean call has 1,320 tokens, and the largest 50,000. The bucket fills within a minute.
    const perSecond = 1320 * Math.max(rate, 0.7);
    const burst = Math.max(Math.round(perSecond * between(1, 60)), 50_000);
    const limits = () => [tokenBucket(perSecond, burst, 'tokens')];
    return {
      name: `${Math.round(perSecond)} tokens/s, burst ${burst}`,
      limits,
      size: burst / 1320,
    };
  },
  function sheds({ whole }, rate) {
    const length = 1000 * whole(1, 10);
    const quota = Math.ceil((Math.max(rate, 2) * length) / 1000);
    const limits = () => [shedding(quota, length)];
    return { name: `sheds past ${quota} in ${length}`, limits, size: quota, status: 503 };
  },
];

function limiterFrom(roll, rate, latency) {
  if (roll.chance(0.4)) return roll.oneOf(...HARDER_LIMITERS)(roll, rate);
  const [name, create, size] = roll.oneOf(LIMITERS[0], ...LIMITERS)(roll, rate, latency);
  return { name, limits: () => [create()], size };
}

/** Up to a third of the calls, and never the last, since nothing tells those from an outage. */
function badRowsAmong(calls, { whole, chance, between, oneOf }) {
  const length = Math.min(whole(1, 200), Math.ceil(calls / 3));
  const from = chance(0.3) ? 0 : Math.floor((calls - length) * (between(1, 2) - 1));
  return { from, to: from + length, status: oneOf(500, 500, 502, 504) };
}

/** In a loop, nothing tells a call that is always refused from a closed window, so it gets a 500. */
function callersOf({ chance, oneOf }, { doomed }) {
  if (!chance(0.35)) return {};
  return { callers: oneOf(1, 1, 2, 3, 4), doomed: doomed && { ...doomed, status: 500, hint: 0 } };
}

/** A third are `limitedService`s. The rest allow from 5 calls a minute to 50 a second. */
export function anyLimitedService(seed) {
  const [roll, large] = [dice(seed + 2), limitedService(seed)];
  const { between, whole, chance } = roll;
  if (chance(1 / 3)) return large;
  const { sigma, refusalLatency, noise, doomed, outage, transit, lateBy, breaker } = large;
  const rate = between(5 / 60, 50);
  const loop = callersOf(roll, large);
  // Callers in a loop meet the limit only if calls are quick enough.
  const latency = Math.min(large.latency, Math.ceil((500 * (loop.callers ?? Infinity)) / rate));
  const { name, limits, size, ...own } = limiterFrom(roll, rate, latency);
  const { status, hints } = { ...large, ...own };
  const calls = chance(0.6) ? whole(5, 200) : Math.ceil(3 * size + rate * between(60, 120));
  return titled(`${rate.toPrecision(3)}/s, ${name}`, {
    ...{ limits, calls, latency, sigma, status, hints, refusalLatency, transit, lateBy },
    ...{ noise, doomed, outage, ...loop },
    breaker: (breaker && status !== 503) || undefined,
    retries: chance(0.3) ? 1 : undefined,
    badRows: chance(0.1) && !breaker ? badRowsAmong(calls, roll) : undefined,
    clients: chance(0.15) && !loop.callers ? whole(2, 4) : undefined,
  });
}

/** A third are `unlimitedService`s. The rest are those too, but called in the everyday ways. */
export function anyUnlimitedService(seed) {
  const [roll, { title, ...large }] = [dice(seed + 2), unlimitedService(seed)];
  const { whole, chance } = roll;
  if (chance(1 / 3)) return { title, ...large };
  const loop = callersOf(roll, large);
  const calls = loop.callers || chance(0.6) ? whole(5, 200) : whole(200, 5000);
  return titled(title.split(' {')[0], {
    ...{ ...large, steady: undefined, calls, ...loop },
    retries: chance(0.3) ? 1 : undefined,
    badRows: chance(0.3) ? badRowsAmong(calls, roll) : undefined,
  });
}
