// Reads a million items from a source that breaks every thousand, and prints the heap on the way.
import { Executor, retryStream } from '../dist/index.mjs';
import { heap } from './heap.mjs';

async function* after(last) {
  for (let item = last + 1; item <= last + 1000; item++) yield item;
  throw new Error('broken');
}

const { signal } = new AbortController();
const source = { open: () => after(0), resume: after };
const heaps = [];
for await (const item of retryStream(new Executor().withDelay(0), source, { signal })) {
  if (item % 100_000 === 0) heaps.push(heap());
  if (item === 1_000_000) break;
}
console.log(JSON.stringify(heaps));
