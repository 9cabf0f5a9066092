// Queues 300,000 calls of so many tenants behind a throttle, and drains them. Prints nanoseconds a call.
import { Executor, Throttle } from '../dist/index.mjs';

const CALLS = 300_000;
const options = Array.from({ length: Number(process.argv[2]) }, (_, index) => ({
  tenant: `tenant ${index}`,
}));
const executor = new Executor().withThrottle(new Throttle({ concurrency: 1 }));

const start = performance.now();
await Promise.all(
  Array.from({ length: CALLS }, (_, call) =>
    executor.execute(async () => 1, options[call % options.length]),
  ),
);
console.log(((performance.now() - start) * 1e6) / CALLS);
