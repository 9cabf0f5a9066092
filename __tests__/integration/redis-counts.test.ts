// A turn counts only if it starts, and when it starts. What release 0.3.0 stored counts too.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { Redis } from 'ioredis';
import { CircuitBreaker, Throttle } from 'retry-executor';
import { gitHub, stating } from '../simulation/dialects.mjs';
import { fixedWindow } from '../simulation/limiters.mjs';
import { createService } from '../simulation/service.mjs';
import { abortAfter, alwaysThrows, sleep } from '../support/operations';
import { until } from '../support/server';
import { limited, meetLimit, times } from '../support/throttled';
import { client, redis } from './support/queue';
import { mostWithin, sharing } from './support/sharing';

const DAY = 86_400_000;
const now = () => Date.now();

let names = 0;
let name;
beforeEach(() => (name = `counts-${++names}`));

const share = (options?) => sharing(client, name, options);
const keyOf = (part) => `retry-executor:v1:{throttle:${name}}:${part}`;
const servedOf = (ends) => ends.filter(({ ok }) => ok).length;

async function servedInTurn(executor, calls, fn = now) {
  let served = 0;
  for (let call = 0; call < calls; call++) served += Number((await executor.executeSettled(fn)).ok);
  return served;
}

/** The throttles share the test's connection, so what they have to tell has been heard after this. */
async function heardByRedis() {
  for (let trip = 0; trip < 3; trip++) await sleep(0).then(() => client.ping());
}

async function bytesInRedis() {
  const sizes = (await client.keys(keyOf('*'))).map((key) =>
    client.memory('USAGE', key, 'SAMPLES', 0),
  );
  return (await Promise.all(sizes)).reduce((sum, size) => sum + size, 0);
}

test('all of a daily limit can be used, one short call at a time', async () => {
  const options = { rate: 5000, per: DAY, maxQueue: 0 };
  const call = () => sleep(Math.random() < 0.1 ? 6 : 0);
  const served = await servedInTurn(share(options).executor, 4000, call);
  expect(served + (await servedInTurn(share(options).executor, 1100, call))).toBe(5000);
});

test('and so can all of a stated quota', async () => {
  const limits = () => [stating(gitHub(), fixedWindow(1000, DAY, { fromFirstHit: true }))];
  const service = createService({ limits, latency: 1 });
  const send = async () => {
    const answer = await service.request({ firstLatency: 1 });
    return answer.status === 200 ? answer : Promise.reject(answer);
  };
  expect(await servedInTurn(share().executor, 1020, send)).toBe(1000);
  expect(service.requests).toBeLessThan(1003);
});

test('a turn that waits in a second throttle counts from when it starts', async () => {
  const starts = [];
  const process = async () => {
    const { executor } = share({ rate: 10 });
    const second = new Throttle({ concurrency: 10 });
    await executor.execute(() => starts.push(now()));
    times(10, () =>
      sharing(client, 'unlimited')
        .executor.withThrottle(second)
        .execute(() => sleep(4500)),
    );
    await sleep(100);
    await Promise.all(
      times(10, () => executor.withThrottle(second).execute(() => starts.push(now()))),
    );
  };
  await Promise.all(times(4, process));
  expect([starts.length, mostWithin(999, starts)]).toEqual([44, expect.toBeBelow(11)]);
});

test('a turn that a breaker refuses is not counted', async () => {
  const [options, breaker] = [{ rate: 5, per: DAY, maxQueue: 0 }, new CircuitBreaker()];
  const calls = times(5, () =>
    share(options).executor.withCircuitBreaker(breaker).executeSettled(now),
  );
  breaker.isolate();
  expect(servedOf(await Promise.all(calls))).toBe(0);
  expect(await servedInTurn(share(options).executor, 6)).toBe(5);
});

test('a cheap call runs just after a costly one has been refused', async () => {
  const options = { limits: [{ rate: 10, per: 60_000, unit: 'tokens' }], maxQueue: 0 };
  await share(options).executor.execute(now, { cost: { tokens: 8 } });
  const { executor } = share(options);
  const oks = [];
  for (const tokens of [5, 1]) {
    oks.push((await executor.executeSettled(now, { cost: { tokens } })).ok);
  }
  expect(oks).toEqual([false, true]);
});

test('a reported cost replaces the estimate for every throttle, until its period ends', async () => {
  const clock = { now: 1.8e12 };
  const options = { limits: [{ rate: 1000, per: 60_000, unit: 'tokens' }], maxQueue: 0 };
  const spend = (tokens) =>
    sharing(onClock(clock), name, options).executor.executeSettled(({ reportCost }) => reportCost, {
      cost: { tokens },
    });
  const after = async (ms, action) => (await heardByRedis(), (clock.now += ms), action());
  const first = await spend(500);
  await after(10_000, () => spend(400));
  await after(10_000, () => first.value({ tokens: 50 }));
  const oks = [
    await after(0, () => spend(551)),
    await spend(550),
    await after(45_000, () => spend(51)),
    await spend(50),
  ];
  expect(oks.map(({ ok }) => ok)).toEqual([false, true, false, true]);
});

test.each([
  [60_000, 0],
  [1000, 900],
])(
  'under a burst, a cost that is reported %d ms late gives back %d tokens',
  async (lateBy, refund) => {
    const clock = { now: 1.8e12 };
    const options = {
      limits: [{ rate: 1000, per: 10_000, burst: 1000, unit: 'tokens' }],
      maxQueue: 0,
    };
    const spend = (tokens) =>
      sharing(onClock(clock), name, options).executor.executeSettled(
        ({ reportCost }) => reportCost,
        { cost: { tokens } },
      );
    async function spendAll(spent = 0) {
      while ((await spend(100)).ok) spent += 100;
      return spent;
    }
    const { value: reportCost } = await spend(1000);
    await heardByRedis();
    clock.now += lateBy;
    await spendAll();
    reportCost({ tokens: 0 });
    await heardByRedis();
    expect(await spendAll()).toBe(refund);
  },
);

test('a call that gave no cost can report one', async () => {
  const call = (fn) =>
    sharing(onClock({ now: 1.8e12 }), name, { rate: 5, maxQueue: 0 }).executor.executeSettled(fn);
  await call(({ reportCost }) => reportCost({ requests: 5 }));
  await heardByRedis();
  expect(await call(() => 'ran')).toMatchObject({ stopReason: 'throttled' });
});

test('a burst is shared, and comes back evenly', async () => {
  const [clock, served] = [{ now: 1.8e12 }, []];
  const call = () =>
    sharing(onClock(clock), name, { rate: 20, burst: 30, maxQueue: 0 }).executor.executeSettled(
      now,
    );
  for (const gap of [0, 500, 250, 60_000]) {
    clock.now += gap;
    let count = 0;
    while ((await call()).ok) count++;
    served.push(count);
  }
  expect(served).toEqual([30, 10, 5, 30]);
});

test('a call that waits for Redis is held by the store', async () => {
  const { executor, throttle } = share();
  const call = executor.execute(now);
  expect([throttle.snapshot().heldBy, await call]).toEqual(['store', expect.any(Number)]);
});

test('1,000 throttles of one call each keep to one concurrency', async () => {
  let [running, most, onFull] = [0, 0, undefined];
  const full = new Promise((resolve) => (onFull = resolve)).then(() => sleep(300));
  async function call() {
    most = Math.max(most, ++running);
    if (running === 500) onFull();
    await full;
    running--;
  }
  const calls = [];
  // Each group has its answer before the next asks, so that Redis is never taken to be away.
  for (let group = 0; group < 20; group++) {
    calls.push(...times(50, () => share({ concurrency: 500 }).executor.execute(call)));
    await heardByRedis();
  }
  await Promise.all(calls);
  expect(most).toBe(500);
});

test('a whole day’s grants, under two limits, take little of Redis’s memory', async () => {
  const clock = { now: 1.8e12 };
  const limits = [{ rate: 1000 }, { rate: 200_000, per: DAY }];
  const { executor } = sharing(onClock(clock), name, { limits, learn: false });
  for (let grant = 0; grant < 5000; grant++) {
    clock.now += DAY / 5000;
    await executor.execute(now);
  }
  expect(await bytesInRedis()).toBeLessThan(200_000);
});

/** A client whose Redis tells the time by `clock`. */
function onClock(clock) {
  const time = () => `{ ${Math.floor(clock.now / 1000)}, ${(clock.now % 1000) * 1000} }`;
  return {
    evalsha: () => Promise.reject(new Error('NOSCRIPT')),
    eval: (script, ...rest) => client.eval(script.replace("redis.call('TIME')", time()), ...rest),
  };
}

test('a pause of 57 years is ended by a check, after a restart too', async () => {
  await meetLimit(share().executor, limited(`${Math.round(now() / 1000)}`));
  await until(async () => !(await share().executor.executeSettled(now)).ok);
  await sleep(1100);
  const refusedCheck = alwaysThrows(limited(`${Math.round(now() / 1000)}`));
  await Promise.all(times(20, () => share().executor.withRetries(0).executeSettled(refusedCheck)));
  expect(refusedCheck).toHaveBeenCalledTimes(1);
  await until(async () => (await share().executor.executeSettled(now)).ok, 10_000);
  expect(servedOf(await Promise.all(times(20, () => share().executor.executeSettled(now))))).toBe(
    20,
  );
});

test('starts never pass the limit, and all of it can be used, whatever befalls the calls', async () => {
  const [RATE, PERIODS] = [400, 3];
  const call = fc.record({
    tokens: fc.integer({ min: 1, max: 3 }),
    abortsAfter: fc.option(fc.nat(1000), { freq: 2 }),
    fault: fc.constantFrom('none', 'none', 'throws', 'breaker', 'gate'),
  });
  const process = fc.record({
    second: fc.option(fc.integer({ min: 2, max: 20 })),
    calls: fc.array(call, { minLength: 700, maxLength: 700 }),
  });
  const property = fc.asyncProperty(
    fc.array(process, { minLength: 3, maxLength: 4 }),
    async (processes) => {
      const [starts, done, ownName] = [[], new AbortController(), `property-${++names}`];
      const [clock, limits] = [{ now: 1.8e12 }, [{ rate: RATE, per: 200, unit: 'tokens' }]];
      const ends = processes.flatMap(({ second, calls }) => {
        const shared = sharing(onClock(clock), ownName, {
          limits,
          learn: false,
        }).executor.withRetries(0);
        const executor = second
          ? shared.withThrottle(new Throttle({ concurrency: second, learn: false }))
          : shared;
        const opened = new CircuitBreaker();
        const byFault = {
          breaker: executor.withCircuitBreaker(opened),
          gate: executor.withThrottle(new Throttle({ limits: [{ rate: 1, unit: 'missing' }] })),
        };
        const ends = calls.map(({ tokens, abortsAfter, fault }) => {
          const signal = AbortSignal.any([
            done.signal,
            ...(abortsAfter === null ? [] : [abortAfter(abortsAfter)]),
          ]);
          const run = async () => {
            starts.push(...Array(tokens).fill(clock.now));
            await sleep(1);
            if (fault === 'throws') throw new Error('failed');
          };
          return (byFault[fault] ?? executor).executeSettled(run, { cost: { tokens }, signal });
        });
        opened.isolate();
        return ends;
      });
      for (let period = 0; period < PERIODS; period++) {
        if (period) clock.now += 200;
        const spent = () => starts.filter((start) => start === clock.now).length;
        // The next call may cost more than is left.
        await until(() => spent() > RATE - 3);
        await heardByRedis();
      }
      done.abort();
      await Promise.allSettled(ends);
      expect(mostWithin(200, starts)).toBeLessThanOrEqual(RATE);
    },
  );
  await fc.assert(property, { seed: 31, numRuns: 8, endOnFailure: true });
});

describe('beside release 0.3.0', () => {
  const OLD_SCRIPT = readFileSync(join(__dirname, '../fixtures/redis-script-0.3.0.lua'), 'utf8');
  const daily = { rate: 1000, per: DAY, unit: 'requests' };

  async function askAsOld(fields) {
    const message = {
      ...{ id: 'old', rates: [], places: 0, learns: true, extra: 0, isWaiting: false },
      ...{ statements: [], pause: 0, forgets: false, ...fields },
    };
    const keys = ['state', 'log', 'line', 'due'].map(keyOf);
    return JSON.parse(await client.eval(OLD_SCRIPT, 4, ...keys, JSON.stringify(message)));
  }

  async function grantedToOld(count, fields) {
    const { granted } = await askAsOld({ ...fields, wants: Array(count).fill({}) });
    await askAsOld({ ...fields, places: granted }); // It leaves the line.
    return granted;
  }

  test('a daily limit that was half spent is half spent', async () => {
    for (let grant = 0; grant < 100; grant++) await grantedToOld(5, { rates: [daily] });
    expect(await servedInTurn(share({ limits: [daily], maxQueue: 0 }).executor, 600)).toBe(500);
  });

  test('both together keep to a rate', async () => {
    const { executor } = share({ limits: [daily], maxQueue: 0 });
    const counts = await Promise.all([
      servedInTurn(executor, 700),
      (async () => {
        let granted = 0;
        for (let ask = 0; ask < 700; ask++) granted += await grantedToOld(2, { rates: [daily] });
        return granted;
      })(),
    ]);
    expect([counts[0] + counts[1], counts[0] > 100, counts[1] > 100]).toEqual([1000, true, true]);
  });

  test('both together keep to a concurrency', async () => {
    const [{ executor }, leave] = [share({ concurrency: 10, maxQueue: 0 }), new AbortController()];
    const held = jest.fn(({ signal }) => new Promise((resolve) => (signal.onabort = resolve)));
    const hold = (count) =>
      times(count, () =>
        executor.withTimeout(60_000).executeSettled(held, { signal: leave.signal }),
      );
    const calls = hold(4);
    await until(() => held.mock.calls.length === 4);
    expect(await grantedToOld(3, { concurrency: 10 })).toBe(3);
    calls.push(...hold(6));
    await until(() => held.mock.calls.length === 7);
    await heardByRedis();
    expect([
      held.mock.calls.length,
      await grantedToOld(3, { id: 'other', concurrency: 10 }),
    ]).toEqual([7, 0]);
    leave.abort();
    await Promise.all(calls);
  });

  test('a pause that it stored holds', async () => {
    await askAsOld({ pause: 30_000 });
    expect(await share({ maxPause: 5000 }).executor.executeSettled(now)).toMatchObject({
      stopReason: 'throttled',
    });
  });

  test('a quota that it stored holds, but for one check', async () => {
    const { mark } = await askAsOld({ wants: [{}] });
    const quotas = [
      {
        unit: 'requests',
        limit: 100,
        remaining: 5,
        reset: 30_000,
        refill: 0,
        lead: 0,
        isGiven: true,
      },
    ];
    await askAsOld({
      statements: [
        {
          resource: 'x-',
          mark: { ...mark, turns: 1, totals: { requests: 1 } },
          refused: false,
          quotas,
        },
      ],
    });
    const leave = new AbortController();
    const slow = jest.fn(() => once(leave.signal, 'abort'));
    const stopped = onClock({ now: now() });
    const calls = times(20, () =>
      sharing(stopped, name).executor.executeSettled(slow, { signal: leave.signal }),
    );
    await until(() => slow.mock.calls.length >= 6);
    await heardByRedis();
    leave.abort();
    await Promise.all(calls);
    expect(slow).toHaveBeenCalledTimes(6);
  });
});

test('the manual lists every command that an ACL must allow', async () => {
  const manual = readFileSync(join(__dirname, '../../docs/redis.md'), 'utf8');
  const rules = /^ACL SETUSER throttles (.+)$/m.exec(manual)[1].split(' ');
  const script = readFileSync(join(__dirname, '../../src/integrations/redis/script.lua'), 'utf8');
  const called = [...script.matchAll(/redis\.call\('(\w+)'/g)].map(
    ([, name]) => `+${name.toLowerCase()}`,
  );
  expect(rules).toEqual(expect.arrayContaining(called));

  execFileSync('redis-cli', [
    '-p',
    redis.connection.port,
    'ACL',
    'SETUSER',
    'throttles',
    'on',
    'nopass',
    ...rules,
  ]);
  const limitedClient = new Redis({
    ...redis.connection,
    username: 'throttles',
    password: 'x',
    enableReadyCheck: false,
  });
  const options = { rate: 2, per: DAY, concurrency: 5, maxQueue: 0 };
  const served = [];
  for (let process = 0; process < 3; process++) {
    served.push(await servedInTurn(sharing(limitedClient, name, options).executor, 1));
  }
  expect(served).toEqual([1, 1, 0]);
  await sleep(50);
  limitedClient.disconnect();
});
