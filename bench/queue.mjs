// Works through a queue of jobs with one kind of processor, and prints jobs a second.
import { Queue, Worker } from 'bullmq';
import { retryingProcessor } from '../dist/bullmq.mjs';
import { Executor } from '../dist/index.mjs';

const [port, contender, failures] = process.argv.slice(2);
const connection = { host: '127.0.0.1', port: Number(port) };
const outcome = async (attempt) => {
  if (attempt <= Number(failures)) throw new Error('flaky');
};
const executor = new Executor().withDelay(1);
const plain = (job) => outcome(job.attemptsMade + 1);
const processor = {
  ours: retryingProcessor(executor, plain),
  plain,
  'ours-cancellable': retryingProcessor(executor, (job, context) => plain(job, context)),
  'plain-cancellable': (job, token, signal) => plain(job, token, signal),
}[contender];
const opts = contender.startsWith('plain') ? { attempts: 2, backoff: 1 } : {};

async function jobsPerSecond(count) {
  const queue = new Queue('bench', { connection });
  await queue.addBulk(Array.from({ length: count }, (_, data) => ({ name: 'job', data, opts })));
  const start = performance.now();
  const worker = new Worker(queue.name, processor, { connection, concurrency: 50 });
  let left = count;
  await new Promise((resolve) => worker.on('completed', () => --left || resolve()));
  const seconds = (performance.now() - start) / 1000;
  await worker.close();
  await queue.obliterate();
  await queue.close();
  return count / seconds;
}

await jobsPerSecond(5000); // warms up
console.log(await jobsPerSecond(20_000));
