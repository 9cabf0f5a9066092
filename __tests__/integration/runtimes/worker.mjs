// A Cloudflare Worker whose requests share their guards. `origin` is the test's own server.
import { CircuitBreaker, Executor, Hedge, RetryBudget, Throttle } from '../../../dist/index.mjs';
import { createRetryableFetch } from '../../../dist/http.mjs';
import { redisStore } from '../../../dist/redis.mjs';

const base = new Executor().withRetries(2).withDelay(20);
const capped = () => base.withThrottle(new Throttle({ concurrency: 2 }));
const away = () => Promise.reject(new Error('Redis is away'));
const store = redisStore({ eval: away, evalsha: away }, 'api', { onError() {} });
const EXECUTORS = {
  plain: base,
  capped: capped(),
  deserted: capped().withTimeout(5000),
  paced: base.withThrottle(new Throttle({ rate: 2, per: 300 })),
  patient: capped().withDeadline(3000),
  downloads: base.withThrottle(new Throttle({ concurrency: 1 })),
  breaker: base
    .withRetries(0)
    .withCircuitBreaker(new CircuitBreaker({ window: 2, minimumCalls: 2, resetAfter: 300 })),
  budget: base.withBudget(new RetryBudget({ ratio: 0, minRetries: 2, window: 1000 })),
  stored: base.withThrottle(new Throttle({ rate: 50, store })),
  hedge: base.withHedge(new Hedge({ after: 100 })),
};

export default {
  async fetch(request, { origin }) {
    const { pathname, searchParams } = new URL(request.url);
    const name = searchParams.get('executor');
    const send = createRetryableFetch({ executor: EXECUTORS[name], resume: name === 'downloads' });
    const sending = send(
      origin + pathname,
      name === 'patient' ? { signal: AbortSignal.timeout(5000) } : undefined,
    );
    if (!searchParams.has('leave')) {
      return new Response(
        await sending.then(
          (response) => response.text(),
          ({ name }) => name,
        ),
      );
    }
    await new Promise((resolve) => setTimeout(resolve, 50));
    return new Response('left');
  },
};
