// Parks many calls in a long wait on one signal, aborts it, and prints the heap and the time.
import pRetry from 'p-retry';
import { Executor } from '../dist/index.mjs';
import { heap } from './heap.mjs';

const [contender, count] = [process.argv[2], Number(process.argv[3])];
const controller = new AbortController();
const { signal } = controller;
// One error serves all calls, so that the figure is the library's and not the errors' stacks.
const down = new Error('down');
const fail = async () => {
  throw down;
};
const executor = new Executor().withDelay(3_600_000);
const call = {
  ours: () => executor.execute(fail, { signal }),
  'p-retry': () => pRetry(fail, { retries: 1, minTimeout: 3_600_000, signal }),
}[contender];

const before = heap();
let start = performance.now();
const calls = Array.from({ length: count }, call);
await new Promise(setImmediate);
let ms = performance.now() - start;
const bytes = (heap() - before) / count;

start = performance.now();
const settling = Promise.allSettled(calls);
controller.abort();
const settled = (await settling).filter(({ reason }) => reason === signal.reason).length;
ms += performance.now() - start;
console.log(JSON.stringify({ bytes, ms, settled }));
