// One process of the store benchmark.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import Bottleneck from 'bottleneck';
import { Redis } from 'ioredis';
import { RateLimiterRedis } from 'rate-limiter-flexible';
import { Executor, Throttle } from '../dist/index.mjs';
import { redisStore } from '../dist/redis.mjs';

const [port, contender, scenario, calls] = process.argv.slice(2);
const redis = new Redis(Number(port), '127.0.0.1');
let connection;

/** Each gives a function that runs a call within `rate` a second. */
const LIMITERS = {
  ours(rate) {
    const executor = new Executor().withThrottle(
      new Throttle({ rate, store: redisStore(redis, scenario) }),
    );
    return (call) => executor.execute(call);
  },
  Bottleneck(rate) {
    connection ??= new Bottleneck.IORedisConnection({ client: redis, Redis });
    const limiter = new Bottleneck({ id: scenario, connection, minTime: Math.floor(1000 / rate) });
    return (call) => limiter.schedule(async () => call());
  },
  'rate-limiter-flexible'(points) {
    const limiter = new RateLimiterRedis({
      storeClient: redis,
      keyPrefix: scenario,
      points,
      duration: 1,
    });
    const run = (call) =>
      limiter
        .consume('key')
        .then(call, ({ msBeforeNext }) => sleep(msBeforeNext).then(() => run(call)));
    return run;
  },
};

async function callsEachSecond() {
  const run = LIMITERS[contender](100_000_000);
  let [count, end] = [0, 0];
  async function caller() {
    while (performance.now() < end) await run(() => count++);
  }
  for (const seconds of [1, 2]) {
    [count, end] = [0, performance.now() + 1000 * seconds];
    await Promise.all(Array.from({ length: 50 }, caller));
  }
  return count / 2;
}

async function startTimes() {
  const shared = scenario === 'one throttle each' && LIMITERS[contender](50);
  process.send('ready');
  await once(process, 'message');
  const starts = [];
  const call = () => (shared || LIMITERS[contender](50))(() => starts.push(Date.now()));
  await Promise.race([
    Promise.allSettled(Array.from({ length: Number(calls) }, call)),
    sleep(60_000),
  ]);
  return starts;
}

await redis.ping();
if (scenario === 'throughput') console.log(await callsEachSecond());
else await new Promise((resolve) => startTimes().then((starts) => process.send(starts, resolve)));
process.exit();
