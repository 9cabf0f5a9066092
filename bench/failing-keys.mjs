// Calls a million keys, of which a tenth fail, and prints what `perKey` keeps of their breakers.
import { CircuitBreaker, Executor, perKey } from '../dist/index.mjs';
import { heap } from './heap.mjs';

const breakers = perKey(() => new CircuitBreaker());
const executor = new Executor().withRetries(0).withCircuitBreaker(breakers);
const down = new Error('down');
const before = heap();

async function callKeys(from, to, fails) {
  for (let key = from; key < to; key++) {
    await executor.executeSettled(() => fails(key) && Promise.reject(down), { key: `host-${key}` });
  }
  return [[...breakers].length, heap() - before];
}

const [kept, bytes] = await callKeys(0, 1e6, (key) => key % 10 === 0);
const now = performance.now.bind(performance);
performance.now = () => now() + 601_000;
const [keptLater, bytesLater] = await callKeys(1e6, 1e6 + 1000, () => false);
console.log(JSON.stringify({ kept, bytes, keptLater, bytesLater }));
