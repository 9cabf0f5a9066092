// Each contender, with 3 retries, as a function from a service's `fetch` to a retrying one.
import { AdaptiveRetryStrategy } from '@smithy/util-retry';
import * as cockatiel from 'cockatiel';
import ky from 'ky';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import { createRetryableFetch } from '../../dist/http.mjs';
import { Executor, Throttle } from '../../dist/index.mjs';
import { fetchOf } from './services.mjs';

export const URL = 'http://127.0.0.1/';

export const threeRetries = new Executor().withRetries(3);

export const through = (executor, fetch) => createRetryableFetch({ executor, fetch });

export async function okOrThrow(sending) {
  const response = await sending;
  if (response.ok) return response;
  throw Object.assign(new Error(`HTTP ${response.status}`), { response });
}

/** Turns a contender into a client of the simulation. */
export const overFetch = (create) => (service, scenario) => {
  const calls = new Map();
  const send = create(
    fetchOf(service, (url) => calls.get(String(url))),
    scenario,
  );
  return (call) => {
    calls.set(URL + call.index, call);
    return okOrThrow(send(URL + call.index));
  };
};

export function awsAdaptive(fetch) {
  const [strategy, limit] = [new AdaptiveRetryStrategy(async () => 4), pLimit(50)];
  return (url) =>
    limit(async () => {
      for (let token = await strategy.acquireInitialRetryToken(''); ;) {
        const response = await fetch(url);
        if (response.ok) return (strategy.recordSuccess(token), response);
        const hint = response.headers.get('retry-after');
        token = await strategy.refreshRetryTokenForRetry(token, {
          errorType: response.status === 429 ? 'THROTTLING' : 'TRANSIENT',
          retryAfterHint: hint ? new Date(Date.now() + hint * 1000) : undefined,
        });
        // The SDK's middleware waits whatever the strategy has not.
        if (token.getRetryDelay()) {
          await new Promise((resolve) => setTimeout(resolve, token.getRetryDelay()));
        }
      }
    });
}

export const BATCH_CLIENTS = {
  ours: (fetch) => through(threeRetries.withThrottle(new Throttle()), fetch),
  'no throttle': (fetch) => through(threeRetries, fetch),
  'AWS in p-limit(50)': awsAdaptive,
  'p-retry in p-limit(20)'(fetch) {
    const limit = pLimit(20);
    return (url) => limit(() => pRetry(() => okOrThrow(fetch(url)), { retries: 3 }));
  },
  ky: (fetch) => ky.create({ fetch, retry: 3, timeout: false }),
};

const limited = threeRetries.withTimeout(1000).withDeadline(5000);

export const OVERLOAD_CLIENTS = {
  ours: (fetch) => through(limited.withThrottle(new Throttle()), fetch),
  'no throttle': (fetch) => through(limited, fetch),
  'cockatiel, breaker and bulkhead(20)'(fetch) {
    const { handleAll, timeout } = cockatiel;
    const breaker = new cockatiel.CountBreaker({ threshold: 0.5, size: 100 });
    const policy = cockatiel.wrap(
      timeout(5000, 'aggressive'),
      cockatiel.retry(handleAll, { maxAttempts: 3, backoff: new cockatiel.ConstantBackoff(1000) }),
      cockatiel.bulkhead(20, 20),
      cockatiel.circuitBreaker(handleAll, { halfOpenAfter: 10_000, breaker }),
      timeout(1000, 'aggressive'),
    );
    return (url) => policy.execute(({ signal }) => okOrThrow(fetch(url, { signal })));
  },
};
