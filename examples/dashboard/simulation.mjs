import { CircuitBreaker, Executor, Hedge, RetryBudget, Throttle } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';
import { startService } from './service.mjs';

const CALLS_PER_SECOND = 40;
export const SAMPLE_MS = 500;
export const TROUBLES = ['none', 'outage', 'limit', 'tail'];

/** The figures beside the charts are means over this many samples, which is five seconds. */
const SMOOTHING = 10;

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
    'Queues calls under a rate limit or through an outage. It refuses those that would miss their 20 s deadline.',
    plain.withThrottle(new Throttle()),
  ],
  [
    'Hedge',
    'Sends a second copy of a call that is slow, and takes the first answer.',
    plain.withHedge(new Hedge()),
  ],
];

const sum = (values) => values.reduce((total, value) => total + value, 0);
const slowestOf = (calls) =>
  Math.max(0, ...calls.filter(({ error }) => !error).map(({ elapsed }) => elapsed)) || null;

function describe({ message, response }) {
  return response ? `HTTP ${response.status} ${response.statusText}` : message;
}

function summarize(periods) {
  const total = (key) => sum(periods.map((period) => period[key]));
  const calls = periods.flatMap(({ calls }) => calls);
  return {
    load: total('requests') / total('seconds') / CALLS_PER_SECOND,
    limited: total('limited') / total('seconds') / CALLS_PER_SECOND,
    served: calls.length ? calls.filter(({ error }) => !error).length / calls.length : null,
    succeeded: calls.filter(({ error }) => !error).length / total('seconds') / CALLS_PER_SECOND,
    slowest: slowestOf(calls),
    error: calls.findLast(({ error }) => error)?.error,
  };
}

function startClient([name, about, executor], index, service) {
  const [path, periods] = [`/${index}`, []];
  let calls = [];
  const note = ({ elapsed, error }) => calls.push({ elapsed, error: error && describe(error) });
  const send = createRetryableFetch({ executor: executor.onSuccess(note).onGiveUp(note) });

  return {
    // Every outcome, a rejection included, has been noted.
    call: () =>
      send(service.url + path)
        .then((response) => response.text())
        .catch(() => {}),
    sample(seconds) {
      if (periods.push({ seconds, calls, ...service.takeCounts(path) }) > SMOOTHING) {
        periods.shift();
      }
      calls = [];
      return { name, about, latest: summarize(periods.slice(-2)), mean: summarize(periods) };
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
    onSample({ time: sampledAt, trouble, rows });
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
