import { CircuitBreaker, Executor, Hedge, RetryBudget, Throttle } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';
import { startService } from './service.mjs';

const CALLS_PER_SECOND = 40;
export const SAMPLE_MS = 500;
export const TROUBLES = ['none', 'outage', 'limit', 'tail'];

/** Shares and the slowest call are taken over this many samples, as one holds few calls. */
const SMOOTHING = 4;

const plain = new Executor().withRetries(3).withDelay(100).withDeadline(20_000);

const CLIENTS = [
  ['Plain retries', 'Tries each call up to four times, whatever that does to the service.', plain],
  [
    'Budget',
    'Retries about one call in ten, so an outage adds little load.',
    plain.withBudget(new RetryBudget()),
  ],
  [
    'Breaker',
    'Stops calling a service that fails, and probes it every 2 s.',
    plain.withCircuitBreaker(new CircuitBreaker({ resetAfter: 2000 })),
  ],
  [
    'Throttle',
    'Finds the rate limit and queues calls under it, so they are late but served.',
    plain.withThrottle(new Throttle()),
  ],
  [
    'Hedge',
    'Sends a second copy of a call that is slow, and takes the first answer.',
    plain.withHedge(new Hedge()),
  ],
];

function startClient([name, about, executor], index, service) {
  const path = `/${index}`;
  const recent = [[]];
  const note = ({ elapsed, error }) =>
    recent[0].push({ elapsed, error: error && (error.response?.statusText ?? error.message) });
  const send = createRetryableFetch({ executor: executor.onSuccess(note).onGiveUp(note) });

  return {
    // Every outcome, a rejection included, has been noted.
    call: () =>
      send(service.url + path)
        .then((response) => response.text())
        .catch(() => {}),
    sample(seconds) {
      const calls = recent.flat();
      const served = calls.filter(({ error }) => !error);
      const error = recent[0].findLast(({ error }) => error)?.error;
      if (recent.unshift([]) > SMOOTHING) recent.pop();
      return {
        name,
        about,
        load: Math.round(service.takeCount(path) / seconds),
        success: calls.length ? Math.round((100 * served.length) / calls.length) : null,
        slowest: served.length ? Math.max(...served.map(({ elapsed }) => elapsed)) : null,
        error,
      };
    },
  };
}

/** Sends the same traffic through each client, at a local service that can be given trouble. */
export async function simulate(onSample) {
  let trouble = 'none';
  const service = await startService(() => trouble);
  const clients = CLIENTS.map((client, index) => startClient(client, index, service));
  const traffic = setInterval(
    () => clients.forEach((client) => client.call()),
    1000 / CALLS_PER_SECOND,
  );

  let sampledAt = Date.now();
  const sampling = setInterval(() => {
    const seconds = (Date.now() - sampledAt) / 1000;
    sampledAt = Date.now();
    const rows = clients.map((client) => client.sample(seconds));
    onSample({ time: sampledAt, trouble, normalLoad: CALLS_PER_SECOND, rows });
  }, SAMPLE_MS);

  return {
    setTrouble: (kind) => (trouble = kind),
    stop() {
      clearInterval(traffic);
      clearInterval(sampling);
      service.close();
    },
  };
}
