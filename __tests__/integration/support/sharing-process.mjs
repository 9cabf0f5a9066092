// One of several processes that share a throttle. It prints the time of each start, and exits by itself.
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { Executor, Throttle } from '../../../dist/index.mjs';
import { redisStore } from '../../../dist/redis.mjs';

const { port, name, options, calls, takes = 0 } = JSON.parse(process.argv[2]);
const redis = new Redis(port, '127.0.0.1');
const executor = new Executor().withThrottle(
  new Throttle({ ...options, store: redisStore(redis, name) }),
);
await redis.ping();

async function call() {
  console.log(Date.now());
  await sleep(takes);
}

await Promise.all(Array.from({ length: calls }, () => executor.execute(call)));
await redis.quit();
