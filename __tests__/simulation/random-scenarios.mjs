// Services drawn at random from the parts. Each has a `title` that tells what was drawn.
import { seeded } from '../../examples/support/seeded.mjs';
import { logNormal } from './calls.mjs';
import {
  blocking,
  fixedWindow,
  inFlight,
  slidingEstimate,
  slidingLog,
  tokenBucket,
} from './limiters.mjs';

const MOST_CALLS = 20_000;

export function dice(seed) {
  const random = seeded(seed);
  const between = (low, high) => low * (high / low) ** random();
  return {
    between,
    whole: (low, high) => Math.round(between(low, high)),
    chance: (share) => random() < share,
    oneOf: (...choices) => choices[Math.floor(random() * choices.length)],
  };
}

const brief = (value) =>
  JSON.stringify(value, (_, part) => (typeof part === 'number' ? +part.toPrecision(3) : part));

export const titled = (kind, scenario) => ({
  ...scenario,
  title: `${kind} ${brief(scenario).replaceAll('"', '')}`,
});

export function failure({ oneOf, chance, whole }, longestHint) {
  return { status: oneOf(429, 429, 503, 529, 502), hint: chance(0.5) ? whole(1, longestHint) : 0 };
}

/** Each gives a name, a function that makes the limiter, and how many calls it takes at once. */
export const LIMITERS = [
  function bucket({ between }, rate) {
    const burst = Math.ceil(rate * between(0.02, 30));
    return [`burst ${burst}`, () => tokenBucket(rate, burst), burst];
  },
  function window({ between, chance }, rate) {
    const [quota, fromFirstHit] = [Math.ceil(rate * between(1, 60)), chance(0.5)];
    const length = Math.round((1000 * quota) / rate);
    return [`window of ${quota}`, () => fixedWindow(quota, length, { fromFirstHit }), quota];
  },
  function sliding({ between, chance }, rate) {
    const [quota, create] = [
      Math.ceil(rate * between(1, 30)),
      chance(0.5) ? slidingLog : slidingEstimate,
    ];
    return [
      `${create.name} of ${quota}`,
      () => create(quota, Math.round((1000 * quota) / rate)),
      quota,
    ];
  },
  function block({ between, whole }, rate) {
    const [burst, length] = [Math.ceil(rate * between(1, 10)), whole(1000, 8000)];
    return [
      `burst ${burst}, block ${length}`,
      () => blocking(tokenBucket(rate, burst), length),
      burst,
    ];
  },
  function concurrent(_, rate, latency) {
    const most = Math.ceil((rate * latency) / 1000);
    return [`${most} in flight`, () => inFlight(most), most, (1000 * most) / latency];
  },
];

/** A batch that is worth a minute or two, against a limit of 1 to 500 calls a second. */
export function limitedService(seed) {
  const roll = dice(seed);
  const { between, whole, chance, oneOf } = roll;
  const [asked, latency] = [between(1, 500), whole(10, 5000)];
  const [name, create, size, rate = asked] = oneOf(LIMITERS[0], ...LIMITERS)(roll, asked, latency);
  const worth = Math.min(size + rate * between(60, 120), Math.max(MOST_CALLS, rate * 60));
  const doomedShare = between(0.005, 0.05);
  const outage = chance(0.1) && { from: whole(5000, 40_000), status: 503 };
  const status = oneOf(429, 429, 429, 503, 529);
  return titled(`${rate.toPrecision(3)}/s, ${name}`, {
    limits: () => [create()],
    calls: Math.round(Math.max(200, 3 * size, worth)),
    latency,
    sigma: between(0.1, 0.8),
    status,
    hints: chance(0.6),
    refusalLatency: whole(3, 600),
    noise: chance(0.25) ? { share: between(0.002, 0.1), ...failure(roll, 2) } : undefined,
    doomed: chance(0.1)
      ? { share: doomedShare, is: (random) => random() < doomedShare, ...failure(roll, 120) }
      : undefined,
    outage: outage ? { ...outage, to: outage.from + whole(2000, 20_000) } : undefined,
    clients: chance(0.15) && rate > 20 && size > 20 ? whole(2, 8) : undefined,
    transit: chance(0.3) ? whole(2, 50) : undefined,
    lateBy: chance(0.1) ? whole(2, 25) : undefined,
    timeout: chance(0.3) ? Math.max(latency * whole(8, 50), 1000) : undefined,
    breaker: (chance(0.2) && !outage && status !== 503) || undefined,
  });
}

/** Each gives a name and a latency, which is `slow` at its usual worst. */
const LATENCIES = [
  function spread({ between }, slow) {
    const sigma = between(0.1, 1.2);
    return [`σ ${sigma.toFixed(1)}`, (random) => logNormal(slow / Math.exp(sigma), sigma, random)];
  },
  function twoKinds({ between }, slow) {
    const [share, quick] = [between(0.05, 0.95), slow / between(5, 100)];
    const draw = (random) => logNormal(random() < share ? quick : slow, 0.1, random);
    return [`${share.toFixed(2)} quick`, draw];
  },
  function step({ between, whole }, slow) {
    const [at, before] = [whole(1000, 40_000), slow / between(2, 50)];
    return [`step at ${at}`, (random, now) => logNormal(now < at ? before : slow, 0.1, random)];
  },
];

/** A batch or steady traffic, against a service that fails or is slow whatever the load. */
export function unlimitedService(seed) {
  const roll = dice(seed);
  const { between, whole, chance, oneOf } = roll;
  const slow = whole(20, 5000);
  const [name, latency] = oneOf(LATENCIES[0], ...LATENCIES)(roll, slow);
  const limit = chance(0.6) ? Math.max(Math.round(slow * between(1.3, 20)), 500) : undefined;
  const isDeadline = chance(0.3);
  const share = between(0.002, 0.2);
  const noise = chance(0.7) ? { share: between(0.002, 0.3), ...failure(roll, 10) } : undefined;
  const hangs = limit && chance(0.5);
  return titled(`${name}, up to ${slow} ms`, {
    ...(chance(0.5)
      ? { calls: whole(50, 10_000) }
      : { steady: { rate: between(2, 200), seconds: 60 } }),
    latency,
    refusalLatency: whole(3, 600),
    noise,
    doomed: chance(0.4)
      ? { share, is: (random) => random() < share, ...(hangs ? {} : failure(roll, 120)) }
      : undefined,
    // A deadline that a batch's ramp would use up is a mistake of the caller's.
    [isDeadline ? 'deadline' : 'timeout']:
      limit && limit + (isDeadline ? 5000 + 3 * (noise?.hint ?? 0) * 1000 : 0),
    transit: chance(0.3) ? whole(2, 50) : undefined,
    lateBy: chance(0.1) ? whole(2, 25) : undefined,
  });
}
