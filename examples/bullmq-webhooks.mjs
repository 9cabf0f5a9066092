// Delivers webhooks to a flaky server, with the waits kept in Redis. It needs Redis on this machine:
// REDIS_PORT=6379 node examples/bullmq-webhooks.mjs
import { Queue, Worker } from 'bullmq';
import { Executor, exponentialDelayBackoff, PermanentError } from 'retry-executor';
import { retryingProcessor } from 'retry-executor/bullmq';
import { serve } from './support/serve.mjs';

const statuses = { '/steady': [200], '/flaky': [503, 503, 200], '/gone': [410] };
const receiver = await serve(({ url }, response) =>
  response.writeHead(statuses[url].shift()).end(),
);

const executor = new Executor()
  .withRetries(5)
  .withBackoff(exponentialDelayBackoff(200))
  .withTimeout(5000)
  .onRetry(({ error, delay }) => console.log(`${error.message}; retrying in ${delay} ms`));

async function deliver(job, { attempt, signal }) {
  const response = await fetch(receiver.url + job.data.path, {
    method: 'POST',
    // Delivery is at least once, so give the receiver a way to tell a repeat.
    headers: { 'Idempotency-Key': job.id },
    body: JSON.stringify(job.data.event),
    signal,
  });
  await response.body?.cancel();
  if (response.ok) return `delivered on attempt ${attempt}`;
  const error = new Error(`${job.data.path} answered ${response.status}`);
  throw response.status === 410 ? new PermanentError(error) : error;
}

const connection = { host: '127.0.0.1', port: Number(process.env.REDIS_PORT ?? 6379) };
const queue = new Queue(`example-webhooks-${crypto.randomUUID()}`, { connection });
const worker = new Worker(queue.name, retryingProcessor(executor, deliver), { connection });

const paths = Object.keys(statuses);
await new Promise((resolve, reject) => {
  let left = paths.length;
  const report = (job, outcome) => {
    console.log(`${job.data.path}: ${outcome}`);
    if (--left === 0) resolve();
  };
  worker.on('completed', report).on('failed', report).on('error', reject);
  queue
    .addBulk(paths.map((path) => ({ name: 'webhook', data: { path, event: { paid: true } } })))
    .catch(reject);
});

await worker.close();
await queue.obliterate();
await queue.close();
receiver.close();
