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
import {
  latencyAround,
  limitedService,
  service,
  shareServed,
  sleep,
  tokenBucket,
  traffic,
} from './services.mjs';
import { onVirtualClock } from './virtual-clock.mjs';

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

const answering = (status, latency) => service(() => [status, {}, sleep(latency())]);

function overOneService(latency, hedged, seed) {
  return onVirtualClock(seed, () => {
    const only = answering(200, latency);
    const send = through(hedged ? threeRetries.withHedge(new Hedge()) : threeRetries, only.fetch);
    return measure([only], () => send(URL));
  });
}

export const runStalls = (hedged, seed) =>
  overOneService(() => (Math.random() < 0.02 ? 1000 : latencyAround(20)), hedged, seed);

export const runSlowdown = (seed) =>
  overOneService(() => latencyAround(performance.now() < 10_000 ? 20 : 1000), true, seed);

function overProviders(executor, first) {
  const providers = { first, second: answering(200, () => latencyAround(20)) };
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
  return onVirtualClock(seed, () =>
    overProviders(
      guarded,
      answering(503, () => latencyAround(20)),
    ),
  );
}

export function runProviderLimited(seed) {
  const [quota, throttled] = [40, threeRetries.withThrottle(perKey(() => new Throttle()))];
  return onVirtualClock(seed, async () => {
    let admitted = 0;
    const limit = () => tokenBucket(() => quota, quota);
    const first = limitedService({ limit, latency: 20 }, (ok) => (admitted += ok));
    return { ...(await overProviders(throttled, first)), used: admitted / (quota * (SECONDS + 1)) };
  });
}
