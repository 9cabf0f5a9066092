// Queues many calls behind a throttle at a thousand priorities, aborts half and drains the rest. Prints nanoseconds a call.
import { Executor, Throttle } from '../dist/index.mjs';

const count = Number(process.argv[2]);
const executor = new Executor().withThrottle(new Throttle({ concurrency: 1, maxQueue: count }));
const byPriority = Array.from({ length: 1000 }, (_, priority) => executor.withPriority(priority));
const controller = new AbortController();
const options = [{ signal: controller.signal }, undefined];
let open;
const blocker = executor.execute(() => new Promise((resolve) => (open = resolve)));

async function timed(action) {
  const start = performance.now();
  await action();
  return ((performance.now() - start) * 1e6) / count;
}

const calls = [[], []];
const queueing = await timed(() => {
  for (let index = 0; index < count; index++) {
    calls[index % 2].push(
      byPriority[(index >> 1) % 1000].executeSettled(() => 1, options[index % 2]),
    );
  }
});
const { stopReason } = await executor.executeSettled(() => 1);
const aborting = 2 * (await timed(() => (controller.abort(), calls[0].at(-1))));
const draining = 2 * (await timed(() => (open(), blocker.then(() => calls[1].at(-1000)))));
console.log(JSON.stringify({ queueing, aborting, draining, stopReason }));
