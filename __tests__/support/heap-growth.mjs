// Prints by how many bytes the heap grows over one workload: node --expose-gc heap-growth.mjs <name>
import { Executor, perKey, Throttle } from '../../dist/index.mjs';

const WORKLOADS = {
  daily: [new Throttle({ rate: 2_000_000, per: 86_400_000 }), 1_000_000],
  keys: [perKey(() => new Throttle({ rate: 100, per: 3_600_000 })), 100_000],
};

const heapUsed = () => (globalThis.gc(), process.memoryUsage().heapUsed);

const [throttle, calls] = WORKLOADS[process.argv[2]];
const [executor, before] = [new Executor().withThrottle(throttle), heapUsed()];
for (let call = 0; call < calls; call++) await executor.execute(() => 1, { key: `user-${call}` });
console.log(heapUsed() - before);
await executor.execute(() => 1, { key: 'keeps the throttle alive' });
