// Runs `retryEach` over many rows, and prints by how many bytes the heap has grown at most.
import { Executor, retryEach, Throttle } from '../dist/index.mjs';
import { heap } from './heap.mjs';

const count = Number(process.argv[2]);
const executor = new Executor().withThrottle(new Throttle());

function* rows() {
  for (let id = 0; id < count; id++) yield { id, text: `row ${id}` };
}

const before = heap();
let most = 0;
for await (const { index } of retryEach(executor, rows(), () => new Promise(setImmediate))) {
  if (index % (count / 20) === count / 40) most = Math.max(most, heap() - before);
}
console.log(most);
