// Times one contender of one workload, in a process of its own, and prints nanoseconds a call.
import { Bench } from 'tinybench';
import { workloads } from './workloads/index.mjs';

const [id, contender] = process.argv.slice(2);
const { contenders, callsPerRun = 1 } = workloads.find((workload) => workload.id === id);
const call = await contenders[contender]();

async function repeat(times) {
  for (let i = 0; i < times; i++) await call();
}

// A sample is a batch of about a millisecond, so that the clock's own cost does not show.
await repeat(3);
let batch = 1;
for (;;) {
  const start = performance.now();
  await repeat(batch);
  if (performance.now() - start > 1) break;
  batch *= 2;
}
batch = callsPerRun > 1 || batch === 1 ? batch : batch * 4;

const bench = new Bench({
  time: 400,
  iterations: 5,
  warmupTime: 250,
  warmupIterations: 2,
  throws: true,
});
const [task] = await bench.add(contender, () => repeat(batch), { async: true }).run();
console.log((task.result.latency.p50 * 1e6) / batch / callsPerRun);
process.exit(0);
