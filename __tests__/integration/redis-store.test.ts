import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import fc from 'fast-check';
import { Hedge, perKey, Throttle } from 'retry-executor';
import { redisStore } from 'retry-executor/redis';
import { gitHub, ietf, openAi, pretending, stating } from '../simulation/dialects.mjs';
import { fixedWindow, tokenBucket } from '../simulation/limiters.mjs';
import { createService } from '../simulation/service.mjs';
import { never, quick, sleep } from '../support/operations';
import { node } from '../support/run';
import { until } from '../support/server';
import { limited, meetLimit, setUp, times } from '../support/throttled';
import { client, ended, queue, redis, work } from './support/queue';
import { mostWithin, sharing } from './support/sharing';

const PROCESS = join(__dirname, 'support/sharing-process.mjs');
const now = () => Date.now();

let names = 0;
let name;
beforeEach(() => (name = `api-${++names}`));

const share = (options?) => sharing(client, name, options);
const argumentFor = (plan) => JSON.stringify({ port: redis.connection.port, name, ...plan });

/** The network's delay, on a machine that is busy with the tests. */
const DELAY = 150;

describe('a rate', () => {
  test('holds across 8 processes, which then exit by themselves', async () => {
    const outputs = await Promise.all(
      times(8, () => node([PROCESS, argumentFor({ options: { rate: 50 }, calls: 25 })])),
    );
    const starts = outputs.flatMap((output) => output.split('\n').map(Number));
    expect([starts.length, mostWithin(1000 - DELAY, starts)]).toEqual([200, 50]);
  });

  test('holds with a fresh throttle for each call', async () => {
    const starts = await Promise.all(times(200, () => share({ rate: 50 }).executor.execute(now)));
    expect(mostWithin(1000 - DELAY, starts)).toBe(50);
  });

  test('of tokens lets a costly call through among cheap ones', async () => {
    const options = { limits: [{ rate: 100, per: 300, unit: 'tokens' }] };
    const { executor } = share(options);
    const cheap = Promise.all(times(100, () => executor.execute(now, { cost: { tokens: 10 } })));
    await sleep(100);
    const costly = await share(options).executor.execute(now, { cost: { tokens: 95 } });
    expect((await cheap).filter((start) => start > costly).length).toBeGreaterThan(50);
  });

  test('does not starve a quiet process beside a busy one', async () => {
    const { executor } = share({ rate: 10, per: 200 });
    let busyStarts = 0;
    const busy = Promise.all(times(200, () => executor.execute(() => busyStarts++)));
    const quiet = share({ rate: 10, per: 200 }).executor;
    for (let call = 0; call < 5; call++) {
      const before = busyStarts;
      expect((await quiet.execute(() => busyStarts)) - before).toBeLessThanOrEqual(20);
    }
    await busy;
  });

  test('is each throttle’s own figure, against the shared count', async () => {
    const [loose, strict] = [5, 2].map(
      (rate) => share({ rate, per: 60_000, maxQueue: 0 }).executor,
    );
    const oks = [];
    for (const executor of [strict, loose, strict, loose, loose, loose, loose]) {
      oks.push((await executor.executeSettled(now)).ok);
    }
    expect(oks).toEqual([true, true, false, true, true, true, false]);
  });

  test('gives the same answers in Redis as in one process', async () => {
    jest.useFakeTimers({
      now: 1e12,
      doNotFake: ['setTimeout', 'clearTimeout', 'setImmediate', 'nextTick', 'queueMicrotask'],
    });
    const onOurClock = {
      evalsha: () => Promise.reject(new Error('NOSCRIPT')),
      eval: (script, ...rest) =>
        client.eval(
          script.replace(
            "redis.call('TIME')",
            `{ ${Math.floor(now() / 1000)}, ${(now() % 1000) * 1000} }`,
          ),
          ...rest,
        ),
    };
    const limit = (unit) =>
      fc.record({
        rate: fc.integer({ min: 4, max: 20 }),
        per: fc.integer({ min: 1, max: 300 }),
        unit: fc.constant(unit),
      });
    const call = fc.record({
      after: fc.nat(60),
      cost: fc.record({
        requests: fc.integer({ min: 1, max: 2 }),
        tokens: fc.nat(8).map((halves) => halves / 2),
      }),
    });
    const property = fc.asyncProperty(
      fc.tuple(limit('requests'), limit('tokens')),
      fc.array(call, { maxLength: 40, size: 'max' }),
      async (limits, calls) => {
        const [options, name] = [{ limits, maxQueue: 0 }, `property-${++names}`];
        const alone = setUp(options).executor;
        for (const { after, cost } of calls) {
          jest.advanceTimersByTime(after);
          const { ok } = await sharing(onOurClock, name, options).executor.executeSettled(now, {
            cost,
          });
          expect(ok).toBe((await alone.executeSettled(now, { cost })).ok);
        }
      },
    );
    await fc.assert(property, { seed: 24, numRuns: 100 });
  });

  test('costs Redis no more with 10,000 calls waiting than with 100', async () => {
    async function messagesWith(calls) {
      const [evalsha, leave] = [jest.spyOn(client, 'evalsha'), new AbortController()];
      const { executor } = sharing(client, `${name}-${calls}`, { rate: 5, per: 100, learn: false });
      let starts = 0;
      const count = () => ++starts === 50 && leave.abort();
      await Promise.all(
        times(calls, () => executor.executeSettled(count, { signal: leave.signal })),
      );
      const messages = evalsha.mock.calls.length;
      evalsha.mockRestore();
      return messages;
    }
    expect(Math.max(await messagesWith(100), await messagesWith(10_000))).toBeLessThan(50);
  });
});

describe('a concurrency', () => {
  test('holds across throttles', async () => {
    let [running, most] = [0, 0];
    const call = async () => ((most = Math.max(most, ++running)), await sleep(20), running--);
    const executors = times(4, () => share({ concurrency: 5 }).executor);
    await Promise.all(times(100, (index) => executors[index % 4].execute(call)));
    expect(most).toBe(5);
  });

  test('gets back a killed holder’s places within 30 s, and keeps those of one that lives', async () => {
    const holder = spawn(process.execPath, [
      PROCESS,
      argumentFor({ options: { concurrency: 5 }, calls: 3, takes: 1e6 }),
    ]);
    await once(holder.stdout, 'data');
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const living = times(2, () => share({ concurrency: 5 }).executor.execute(() => held));
    await sleep(2000);
    holder.kill('SIGKILL');

    const [killedAt, starts, { executor }] = [now(), [], share({ concurrency: 5 })];
    const later = times(5, () => executor.execute(() => (starts.push(now() - killedAt), held)));
    await until(() => starts.length, 30_000);
    await sleep(5000);
    expect([starts.length, starts[0] > 15_000]).toEqual([3, true]);
    release();
    await Promise.all([...living, ...later]);
  }, 60_000);

  test('lets a hedge start where there is room, and only there', async () => {
    for (const [concurrency, copies] of [
      [2, 2],
      [1, 1],
    ]) {
      const call = jest.fn(({ hedged }) => sleep(hedged ? 1 : 300));
      await sharing(client, name + concurrency, { concurrency })
        .executor.withHedge(new Hedge({ after: 10 }))
        .execute(call);
      expect(call).toHaveBeenCalledTimes(copies);
    }
  });
});

describe('a stated quota', () => {
  const tokensOf = (index) => 500 + ((index * 7919) % 2000);
  const bucket = () => stating(openAi, tokenBucket(100_000, 100_000, 'tokens'));

  async function runFresh(limiter, givesCost) {
    const service = createService({ limits: () => [limiter], latency: 30 });
    function call(index) {
      const tokens = tokensOf(index);
      const send = async () => {
        const answer = await service.request({ tokens, firstLatency: 30 });
        return answer.status === 200 ? answer : Promise.reject(answer);
      };
      return share().executor.execute(send, { cost: givesCost ? { tokens } : undefined });
    }
    await call(0);
    await Promise.all(times(400, call));
    return service.requests / 401;
  }

  test.each([
    ['a window', () => stating(ietf, fixedWindow(100, 1000, { fromFirstHit: true })), false],
    [
      'a window that ends at a whole second',
      () => stating(gitHub(), fixedWindow(100, 2000)),
      false,
    ],
    ['tokens, with a cost', bucket, true],
    ['tokens, with none', bucket, false],
  ])('holds a fresh throttle for each call: %s', async (_, limiter, givesCost) => {
    expect(await runFresh(limiter(), givesCost)).toBeLessThanOrEqual(1.05);
  });

  test('is not taken to be renewed by a throttle that has missed the latest figure', async () => {
    const [stale, other] = [share().executor, share().executor];
    const stateOf = (remaining, reset) => () => ({
      headers: ietf({ limit: 10, remaining, reset, window: 1000 }),
    });
    await stale.execute(stateOf(9, 1000));
    await sleep(500);
    await stale.execute(stateOf(8, 1000));
    await sleep(100);
    await other.execute(stateOf(0, 60_000));
    await sleep(500);

    const [stop, call] = [new AbortController(), jest.fn(() => sleep(500))];
    const calls = times(10, () => stale.executeSettled(call, { signal: stop.signal }));
    await until(() => call.mock.calls.length);
    await sleep(200);
    stop.abort();
    await Promise.all(calls);
    expect(call).toHaveBeenCalledTimes(1);
  });

  test('that is frozen holds nobody for long', async () => {
    const frozen = pretending(ietf, () => ({
      limit: 10,
      remaining: 0,
      reset: 3_600_000,
      window: 3_600_000,
    }));
    expect(await runFresh(frozen, false)).toBe(1);
  });
});

test('a pause that one throttle believes holds the others, until reset() lifts it', async () => {
  const [first, second] = [share(), share({ maxPause: 5000 })];
  await meetLimit(first.executor, limited('30'));
  await until(async () => !(await second.executor.executeSettled(now)).ok);
  expect(await second.executor.executeSettled(now)).toMatchObject({
    stopReason: 'throttled',
    attempts: 0,
  });
  expect(second.throttle.snapshot().pausedFor).toBeGreaterThan(20_000);
  expect((await share({ learn: false }).executor.executeSettled(now)).ok).toBe(true);

  first.throttle.reset();
  expect((await share({ maxPause: 5000 }).executor.executeSettled(now)).ok).toBe(true);
});

test('after a shutdown, a first attempt still runs if Redis has room for it', async () => {
  const executor = share({ rate: 1, per: 60_000 }).executor.withShutdown(
    AbortSignal.abort('closing'),
  );
  expect([await executor.executeSettled(now), await executor.executeSettled(now)]).toMatchObject([
    { ok: true },
    { stopReason: 'shutdown' },
  ]);
});

test('each key of a perKey can have a name of its own, under BullMQ too', async () => {
  const throttles = () =>
    perKey(
      (key) => new Throttle({ rate: 5, per: 500, store: redisStore(client, `${name}:${key}`) }),
    );
  const starts = { a: [], b: [] };
  times(2, () =>
    work(quick().withThrottle(throttles()), ({ name }) => starts[name].push(now()), {
      key: ({ name }) => name,
      concurrency: 10,
    }),
  );
  await Promise.all(
    (await queue.addBulk(times(30, (index) => ({ name: 'ab'[index % 2], data: {} })))).map(ended),
  );
  expect(
    [starts.a, starts.b].map((times) => [times.length, mostWithin(500 - DELAY, times)]),
  ).toEqual([
    [15, 5],
    [15, 5],
  ]);
});

test('every key names its format’s version, and expires', async () => {
  name = 'vendor api/{é}';
  const [leave, { executor }] = [new AbortController(), share({ rate: 1, per: 600_000 })];
  await share({ rate: 1, per: 600_000 }).executor.execute(now);
  const waiting = executor.executeSettled(never, { signal: leave.signal });
  await until(async () => (await client.keys('*vendor*')).length === 4);
  const keys = (await client.keys('*vendor*')).sort();
  const prefix = 'retry-executor:v1:{throttle:vendor%0020api/%007b%00e9%007d}';
  expect(keys).toEqual(['due', 'line', 'log', 'state'].map((part) => `${prefix}:${part}`));
  for (const key of keys) expect(await client.pttl(key)).toBeGreaterThan(590_000);
  leave.abort();
  await waiting;
});

test.each([
  [
    () => redisStore({ password: 'secret' }, 'a'),
    /^redisStore: client: expected an ioredis or node-redis client, got "an object"$/,
  ],
  [() => redisStore(undefined, 'a'), /redisStore: client/],
  [() => redisStore(client), /redisStore: name: .*undefined/],
  [() => redisStore(client, 'a', { onError: 1 }), /options\.onError: .*1/],
  [() => redisStore(client, 'a', { prefix: 'b' }), /options\.prefix/],
  [
    () => new Throttle({ store: client }),
    /^Throttle: store: expected what redisStore returns, got "an object"$/,
  ],
])('bad input is refused at once (%#)', (mistake, message) => {
  expect(mistake).toThrow(message);
});
