// 400 calls at once, to a server whose limit the client is never told.
import { Executor, Throttle } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';
import { serve } from './support/serve.mjs';

const [CALLS, PER_SECOND] = [400, 80];

let [tokens, lastRequest, requests] = [PER_SECOND, Date.now(), 0];
const server = await serve((request, response) => {
  tokens = Math.min(tokens + ((Date.now() - lastRequest) * PER_SECOND) / 1000, PER_SECOND);
  lastRequest = Date.now();
  requests++;
  if (tokens < 1) return response.writeHead(429, { 'Retry-After': 1 }).end();
  tokens--;
  setTimeout(() => response.end('ok'), 100);
});

const throttle = new Throttle();
const send = createRetryableFetch({
  executor: new Executor().withRetries(3).withThrottle(throttle),
});

let served = 0;
function showProgress() {
  const { queued, rate, pausedFor } = throttle.snapshot();
  const pace = rate === Infinity ? 'ramping up' : `${Math.round(rate)} a second`;
  const line = `${served} of ${CALLS} done, ${queued} queued, ${pausedFor ? 'paused' : pace}`;
  process.stdout.write(`\r${line.padEnd(50)}`);
}

const [start, progress] = [Date.now(), setInterval(showProgress, 100)];
await Promise.all(
  Array.from({ length: CALLS }, async () => {
    const response = await send(server.url);
    if ((await response.text()) === 'ok') served++;
  }),
);
clearInterval(progress);
showProgress();
console.log(
  `\n${served} served with ${requests} requests in ${Math.round((Date.now() - start) / 1000)} s`,
);
server.close();
