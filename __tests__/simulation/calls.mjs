import { seeded } from '../../examples/support/seeded.mjs';

export function logNormal(median, sigma, random = Math.random) {
  const normal = Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
  return median * Math.exp(sigma * normal);
}

/** Draws how long the service takes over one request. */
export function latencyOf({ latency, sigma = 0.3 }, random, now) {
  return typeof latency === 'function' ? latency(random, now) : logNormal(latency, sigma, random);
}

/** When each call is made: all at once, or at random at a steady rate. */
function arrivalsOf({ calls, steady, headStart = 0 }, random) {
  if (!steady) return Array(calls).fill(headStart).fill(0, 0, 1);
  const times = [];
  const rateAt = typeof steady.rate === 'function' ? steady.rate : () => steady.rate;
  for (let at = 0; at < steady.seconds * 1000; at -= (1000 * Math.log(random())) / rateAt(at)) {
    times.push(at);
  }
  return times;
}

/** Each call has its own random numbers, so that every client meets the same luck. */
export function callsOf(scenario, seed) {
  const random = seeded(seed * 7919 + 13);
  const { doomed, badRows, resources, medianTokens = 800 } = scenario;
  const isBadRow = (index) => index >= badRows?.from && index < badRows.to;
  return arrivalsOf(scenario, random).map((at, index) => ({
    index,
    at,
    tokens: Math.min(Math.ceil(logNormal(medianTokens, 1, random)), 50_000),
    resource: resources?.(random),
    doomed: !!doomed?.is(random, index) || isBadRow(index),
    isBadRow: isBadRow(index),
    firstLatency: latencyOf(scenario, random, at),
    luck: seeded(Math.floor(random() ** 2 * 2 ** 31)),
  }));
}
