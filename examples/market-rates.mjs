// Asks three sources for a rate, retrying each where that can help, before falling back to the next.
import { Executor, exponentialDelayBackoff } from 'retry-executor';
import { createRetryableAxiosInstance } from 'retry-executor/axios';
import { serve } from './support/serve.mjs';

let busy = true;
const sources = {
  primary: await serve((request, response) => response.writeHead(503).end()),
  secondary: await serve((request, response) => response.writeHead(403).end()),
  tertiary: await serve((request, response) => {
    if (busy) response.writeHead(429, { 'Retry-After-Ms': 120 }).end();
    else response.end(JSON.stringify({ pair: 'EUR/USD', rate: 1.09 }));
    busy = false;
  }),
};

const executor = new Executor()
  .withRetries(2)
  .withBackoff(exponentialDelayBackoff(20))
  .withDeadline(3000);

const api = createRetryableAxiosInstance(
  { timeout: 1000, proxy: false },
  {
    executor,
    onRetry: (_, error, delay) => console.log(`  ${error.status}, retry in ${delay} ms`),
  },
);

async function fetchRate(pair) {
  const errors = [];
  for (const [name, { url }] of Object.entries(sources)) {
    console.log(`asking ${name}`);
    try {
      return (await api.get(url, { params: { pair } })).data;
    } catch (error) {
      // A source that failed may have applied a write, so only a read goes on to the next.
      if (error.config?.method !== 'get') throw error;
      errors.push(error);
    }
  }
  throw new AggregateError(errors, 'Every source failed');
}

const { pair, rate } = await fetchRate('EUR/USD');
console.log(`${pair} is ${rate}`);
for (const source of Object.values(sources)) source.close();
