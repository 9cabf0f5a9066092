// Calls with a million distinct keys, on one long-lived signal, and prints the heap on the way.
import { CircuitBreaker, Executor, perKey, Throttle } from '../dist/index.mjs';
import { heap } from './heap.mjs';

const { signal } = new AbortController();
const executor = new Executor()
  .withTimeout(5000)
  .withThrottle(perKey(() => new Throttle()))
  .withCircuitBreaker(perKey(() => new CircuitBreaker()));
const heaps = [];
for (let call = 1; call <= 1_000_000; call++) {
  await executor.execute((context) => ({ aborted: context.signal.aborted }), {
    signal,
    key: `host-${call}`,
  });
  if (call % 1000 === 0) await new Promise(setImmediate);
  if (call % 100_000 > 0) continue;
  // The first collection only finds the links that the finalizers then remove.
  heap();
  await new Promise((resolve) => setTimeout(resolve, 50));
  heaps.push(heap());
}
console.log(JSON.stringify(heaps));
