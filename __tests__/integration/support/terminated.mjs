// A process with requests in flight, in a wait and in a queue. It prints how each ended after SIGTERM.
import { createRetryableFetch } from '../../../dist/http.mjs';
import { Executor, Throttle } from '../../../dist/index.mjs';

const [url, shutdown] = [process.argv[2], new AbortController()];
process.once('SIGTERM', () => shutdown.abort(new Error('closing')));
shutdown.signal.addEventListener('abort', () => console.log('heard'));

const executor = new Executor()
  .withRetries(5)
  .withDelay(3_600_000)
  .withShutdown(shutdown.signal)
  .withThrottle(new Throttle({ rate: 11, per: 3_600_000 }))
  .onRetry(() => console.log('waiting'));
const send = createRetryableFetch({ executor });
const put = (path) =>
  send(url + path, { method: 'PUT' }).then(
    async (response) => `${response.status} ${await response.text()}`,
    ({ message }) => message,
  );

console.log(
  JSON.stringify(
    await Promise.all([put('/down'), ...Array.from({ length: 12 }, () => put('/slow'))]),
  ),
);
