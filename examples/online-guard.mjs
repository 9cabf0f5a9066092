// A guard for browsers. Calls wait while the device is offline, so that they do not open a breaker.
import { CircuitBreaker, Executor } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';

const whileOnline = {
  acquire({ signal }) {
    if (navigator.onLine) return;
    // If the call stops waiting, `signal` aborts and removes the listener.
    return new Promise((resolve) => {
      addEventListener('online', () => resolve(), { once: true, signal });
    });
  },
};

export const breaker = new CircuitBreaker();

export const send = createRetryableFetch({
  executor: new Executor().withRetries(3).withGuard(whileOnline).withCircuitBreaker(breaker),
});
