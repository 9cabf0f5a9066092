import { CircuitBreaker, perKey } from '../../dist/index.mjs';
import { threeRetries, through, URL } from './clients.mjs';
import { latencyAround, service, shareServed, sleep, traffic, workerPool } from './services.mjs';
import { onVirtualClock } from './virtual-clock.mjs';

export const POOLS = [
  [20, 100],
  [4, 20],
  [5, 200],
];

/** Arrivals are at 75% of capacity, and at 300% from 10 s to 30 s. */
export async function spike(capacity, call) {
  const inSpike = (time) => time >= 10_000 && time < 30_000;
  const calls = await traffic(60, (now) => capacity * (inSpike(now) ? 3 : 0.75), call);
  return {
    useful: calls.filter(({ served, end }) => served && inSpike(end)).length / (20 * capacity),
    before: shareServed(calls.filter(({ start }) => start < 10_000)),
    after: shareServed(calls.filter(({ start }) => start >= 40_000)),
  };
}

export function runOverload([workers, latency], createClient, seed) {
  return onVirtualClock(seed, () => {
    const send = createClient(workerPool(workers, latency).fetch);
    return spike((workers * 1000) / latency, () => send(URL));
  });
}

/** The share of the healthy host's calls that is served, with half of all calls going to a dead one. */
export function runTwoHosts(keyed, seed) {
  return onVirtualClock(seed, async () => {
    const { fetch } = service((url) => [url === URL ? 200 : 503, {}, sleep(latencyAround(20))]);
    const breaker = keyed ? perKey(() => new CircuitBreaker()) : new CircuitBreaker();
    const send = through(threeRetries.withCircuitBreaker(breaker), fetch);
    const calls = await traffic(
      60,
      () => 100,
      (index) => send(index % 2 ? 'http://127.0.0.2/' : URL),
    );
    return shareServed(calls.filter((_, index) => index % 2 === 0));
  });
}
