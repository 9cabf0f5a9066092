import { CircuitBreaker, Executor, RetryBudget, RetryStats } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';
import { serve } from '../support/serve.mjs';

const CALLS_PER_SECOND = 50;
const SAMPLE_MS = 500;

/** Sends the same traffic through two executors, at a local service that can be switched off. */
export async function simulate(onSample) {
  let outage = false;
  const service = await serve((request, response) => {
    const failing = outage || Math.random() < 0.05;
    response.writeHead(failing ? 503 : 200, outage ? '<down> for maintenance' : undefined).end();
  });

  const stats = new RetryStats();
  const lastErrors = {};
  const breaker = new CircuitBreaker({ resetAfter: 2000 });
  const plain = new Executor()
    .withName('plain retries')
    .withRetries(3)
    .withDelay(100)
    .withObserver(stats)
    .onGiveUp(
      ({ name, error }) => (lastErrors[name] = error.response?.statusText ?? error.message),
    );
  const guarded = plain
    .withName('budget & breaker')
    .withBudget(new RetryBudget())
    .withCircuitBreaker(breaker);

  const clients = [plain, guarded].map((executor) => createRetryableFetch({ executor }));
  const traffic = setInterval(() => {
    // Every outcome, a rejection included, is already counted in the stats.
    for (const send of clients)
      send(service.url)
        .then((response) => response.text())
        .catch(() => {});
  }, 1000 / CALLS_PER_SECOND);

  let previous = {};
  const sampling = setInterval(() => {
    const snapshot = stats.snapshot();
    const rows = ['plain retries', 'budget & breaker'].map((name) => {
      const gained = (key) => (snapshot[name]?.[key] ?? 0) - (previous[name]?.[key] ?? 0);
      return {
        name,
        load: (gained('attempts') * 1000) / SAMPLE_MS,
        success: gained('executions') ? (100 * gained('successes')) / gained('executions') : null,
        totals: snapshot[name],
        lastError: lastErrors[name],
      };
    });
    previous = snapshot;
    onSample({ time: Date.now(), outage, breaker: breaker.state, rows });
  }, SAMPLE_MS);

  return {
    setOutage: (on) => (outage = on),
    stop() {
      clearInterval(traffic);
      clearInterval(sampling);
      service.close();
    },
  };
}
