import { logNormal } from '../../__tests__/simulation/calls.mjs';
import { tokenBucket } from '../../__tests__/simulation/limiters.mjs';
import { shareServed } from '../../__tests__/simulation/scenarios.mjs';
import { onVirtualClock } from '../../__tests__/simulation/virtual-clock.mjs';
import { httpErrors } from '../../dist/classifiers.mjs';
import {
  CircuitBreaker,
  failover,
  Hedge,
  perKey,
  RetryBudget,
  Throttle,
} from '../../dist/index.mjs';
import { threeRetries, through, URL } from './clients.mjs';
import { serviceWithFetch, traffic } from './services.mjs';

const SECONDS = 60;

async function measure(services, call) {
  const calls = await traffic(SECONDS, () => 100, call);
  const latencies = calls.map(({ start, end }) => end - start).sort((a, b) => a - b);
  const requests = services.reduce((sum, { requests }) => sum + requests, 0);
  return {
    served: shareServed(calls),
    p99: latencies[Math.floor(0.99 * latencies.length)],
    extra: requests / calls.length - 1,
  };
}

const latencyAround = (median) => logNormal(median, 0.3);
const healthy = () => serviceWithFetch({ latency: 20 });
const down = () => serviceWithFetch({ latency: 20, noise: { share: 1, status: 503 } });

function overOneService(latency, hedged, seed) {
  return onVirtualClock(seed, () => {
    const only = serviceWithFetch({ latency });
    const send = through(hedged ? threeRetries.withHedge(new Hedge()) : threeRetries, only.fetch);
    return measure([only], () => send(URL));
  });
}

export const runStalls = (hedged, seed) =>
  overOneService(() => (Math.random() < 0.02 ? 1000 : latencyAround(20)), hedged, seed);

export const runSlowdown = (seed) =>
  overOneService(() => latencyAround(performance.now() < 10_000 ? 20 : 1000), true, seed);

function overProviders(executor, first) {
  const providers = { first, second: healthy() };
  const ask = async (key, { signal }) => {
    const response = await providers[key].fetch(URL, { signal });
    if (response.ok) return response;
    throw Object.assign(new Error(`HTTP ${response.status}`), { response });
  };
  const classified = executor.withClassifier(httpErrors);
  return measure(Object.values(providers), () => failover(classified, ['first', 'second'], ask));
}

export function runProviderDown(seed) {
  const guarded = threeRetries
    .withCircuitBreaker(perKey(() => new CircuitBreaker()))
    .withBudget(perKey(() => new RetryBudget()));
  return onVirtualClock(seed, () => overProviders(guarded, down()));
}

export function runProviderLimited(seed) {
  const [quota, throttled] = [40, threeRetries.withThrottle(perKey(() => new Throttle()))];
  return onVirtualClock(seed, async () => {
    let admitted = 0;
    const limits = () => [tokenBucket(quota, quota)];
    const first = serviceWithFetch(
      { limits, latency: 20 },
      (status) => (admitted += status === 200),
    );
    return { ...(await overProviders(throttled, first)), used: admitted / (quota * (SECONDS + 1)) };
  });
}

/** The share of the healthy host's calls that is served, with half of all calls going to a dead one. */
export function runTwoHosts(keyed, seed) {
  return onVirtualClock(seed, async () => {
    const [good, dead] = [healthy(), down()];
    const fetch = (url, init) => (url === URL ? good : dead).fetch(url, init);
    const breaker = keyed ? perKey(() => new CircuitBreaker()) : new CircuitBreaker();
    const send = through(threeRetries.withCircuitBreaker(breaker), fetch);
    const calls = await traffic(
      SECONDS,
      () => 100,
      (index) => send(index % 2 ? 'http://127.0.0.2/' : URL),
    );
    return shareServed(calls.filter((_, index) => index % 2 === 0));
  });
}
