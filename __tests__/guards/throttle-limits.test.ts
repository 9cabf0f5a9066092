import axios from 'axios';
import fc from 'fast-check';
import { failover, retryStream, Throttle } from 'retry-executor';
import { attachRetry } from 'retry-executor/axios';
import { createRetryableFetch, withRetry } from 'retry-executor/http';
import { abortAfter, quick, rejection, sleep, throwsInTurn } from '../support/operations';
import { node } from '../support/run';
import { finish, setUp, times } from '../support/throttled';

const TOKENS = { limits: [{ rate: 100, per: 1000, unit: 'tokens' }] };
const now = () => Date.now();

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
});

describe('limits', () => {
  test('all hold at once, and cheap calls do not pass a costly one', async () => {
    const { executor } = setUp({ ...TOKENS, rate: 3, per: 5000 });
    const calls = [60, 60, 1, 1].map((tokens) => executor.execute(now, { cost: { tokens } }));
    expect(await finish(calls)).toEqual([0, 1000, 1000, 5000]);
  });

  test('every attempt pays, and a call may count as several requests', async () => {
    const { executor } = setUp({ rate: 4 });
    const end = executor.executeSettled(throwsInTurn('a', 'b'), { cost: { requests: 2 } });
    expect(await finish([end])).toMatchObject([{ attempts: 3, elapsed: 1000 }]);
  });

  test('a call that costs more than a whole limit is refused at once', async () => {
    expect(
      await setUp(TOKENS).executor.executeSettled(now, { cost: { tokens: 101 } }),
    ).toMatchObject({
      stopReason: 'throttled',
      attempts: 0,
      error: { message: expect.stringMatching(/101 tokens.* 100$/) },
    });
  });

  test('a call with no cost for a limit’s unit throws', () => {
    const { executor } = setUp(TOKENS);
    expect(() => executor.execute(now)).toThrow(/cost\.tokens: expected a number/);
    expect(() => executor.execute(now, { cost: { token: 5 } })).toThrow(/cost\.tokens/);
  });

  test('a costly call that leaves the queue lets the next one go', async () => {
    const { executor } = setUp(TOKENS);
    const calls = [[90], [90, abortAfter(5)], [10]].map(([tokens, signal]) =>
      executor.executeSettled(now, { cost: { tokens }, signal }),
    );
    expect((await finish(calls)).at(-1).value).toBeLessThan(10);
  });

  test('one cost object may be changed between calls', async () => {
    const [{ executor }, cost] = [setUp(TOKENS), { tokens: 0 }];
    const calls = [60, 60, 60, 1].map((tokens) => {
      cost.tokens = tokens;
      return executor.execute(now, { cost });
    });
    expect(await finish(calls)).toEqual([0, 1000, 2000, 2000]);
  });

  test('fractions add up to the whole limit', async () => {
    const { executor } = setUp({ rate: 3, learn: false });
    const starts = await finish(
      times(31, () => executor.execute(now, { cost: { requests: 0.1 } })),
    );
    expect(starts.indexOf(1000)).toBe(30);
  });

  test('a long period is never exceeded, and leaves at most 0.2% unused', async () => {
    const [{ executor }, starts] = [setUp({ rate: 1000, per: 100_000, learn: false }), []];
    const calls = times(1000, (index) => sleep(7 * index).then(() => executor.execute(now)));
    calls.push(sleep(8000).then(() => Promise.all(times(3000, () => executor.execute(now)))));
    starts.push(...(await finish(calls)).flat());
    const periods = starts.slice(1000).map((start, index) => start - starts[index]);
    expect(Math.min(...periods)).toBeGreaterThanOrEqual(100_000);
    expect(Math.max(...periods)).toBeLessThanOrEqual(100_200);
  });

  test.each([
    ['a million calls under a daily limit', 'daily', 5e6],
    ['100,000 keys with an hourly rate', 'keys', 100_000 * 500],
  ])(
    'memory stays small for %s',
    async (_, name, most) => {
      jest.useRealTimers();
      const grown = await node(['--expose-gc', '__tests__/support/heap-growth.mjs', name]);
      expect(Number(grown)).toBeLessThan(most);
    },
    60_000,
  );

  test('the snapshot says what is left, and when that changes', async () => {
    const { executor, throttle } = setUp(TOKENS);
    await executor.execute(now, { cost: { tokens: 30 } });
    jest.advanceTimersByTime(400);
    expect(throttle.snapshot().quotas).toEqual({ tokens: { remaining: 70, changesIn: 600 } });
  });

  test('never let more than rate start in any per, whenever configure is called', async () => {
    const limit = fc.record({
      rate: fc.integer({ min: 5, max: 30 }),
      per: fc.integer({ min: 1, max: 400 }),
    });
    const step = fc.record({
      after: fc.nat(120),
      tokens: fc.array(fc.integer({ min: 0, max: 5 }), { maxLength: 8 }),
      change: fc.option(fc.tuple(limit, limit), { freq: 2 }),
    });
    const property = fc.asyncProperty(
      fc.tuple(limit, limit),
      fc.array(step, { maxLength: 20 }),
      async (first, steps) => {
        const limitsOf = ([requests, tokens]) => [requests, { ...tokens, unit: 'tokens' }];
        let [limits, since] = [limitsOf(first), now()];
        const [{ executor, throttle }, starts, calls] = [setUp({ limits, learn: false }), [], []];
        function start(tokens) {
          starts.push({ at: now(), requests: 1, tokens });
          for (const { rate, per, unit = 'requests' } of limits) {
            const counted = starts.filter(({ at }) => at > now() - per && at >= since);
            expect(counted.reduce((sum, start) => sum + start[unit], 0)).toBeLessThanOrEqual(rate);
          }
        }
        for (const { after, tokens, change } of steps) {
          calls.push(
            ...tokens.map((tokens) =>
              executor.withRetries(0).execute(() => start(tokens), { cost: { tokens } }),
            ),
          );
          await jest.advanceTimersByTimeAsync(after);
          if (!change) continue;
          // What had expired under the old limits is forgotten. The rest counts against the new ones.
          since = Math.max(since, now() - Math.min(...limits.map(({ per }) => per)) + 1);
          throttle.configure({ limits: (limits = limitsOf(change)) });
        }
        await finish(calls);
      },
    );
    await fc.assert(property, { seed: 22, numRuns: 150 });
  });
});

describe('configure', () => {
  test('changes what it names for calls that wait, and leaves the rest', async () => {
    const { executor, throttle } = setUp({ concurrency: 1, rate: 3 });
    const calls = times(4, () => executor.execute(() => sleep(100, now())));
    throttle.configure({ concurrency: Infinity, rate: undefined });
    expect(await finish(calls)).toEqual([0, 0, 0, 1000]);
  });

  test('a lower concurrency lets running calls end first', async () => {
    const { executor, throttle } = setUp({ concurrency: 3 });
    const calls = times(5, (index) => executor.execute(() => sleep(100 * (index + 1), now())));
    throttle.configure({ concurrency: 1 });
    expect(await finish(calls)).toEqual([0, 0, 0, 300, 700]);
  });

  test('refuses a waiting call that no longer fits at all', async () => {
    const { executor, throttle } = setUp(TOKENS);
    const calls = times(2, () => executor.executeSettled(now, { cost: { tokens: 80 } }));
    throttle.configure({ limits: [{ rate: 50, unit: 'tokens' }] });
    expect(await finish(calls)).toMatchObject([
      { ok: true },
      { stopReason: 'throttled', elapsed: 0 },
    ]);
  });

  test('changes nothing if any option is bad', () => {
    const throttle = new Throttle({ concurrency: 2 });
    expect(() => throttle.configure({ concurrency: 5, rate: -1 })).toThrow(/configure: rate: .*-1/);
    expect(throttle.snapshot().concurrency).toBe(2);
  });
});

describe('priority', () => {
  test('higher goes first, and then the order of arrival', async () => {
    const property = fc.asyncProperty(
      fc.array(fc.tuple(fc.integer({ min: -9, max: 9 }), fc.boolean()), { maxLength: 60 }),
      async (calls) => {
        const [{ executor }, order, leave] = [setUp({ concurrency: 1 }), [], new AbortController()];
        const ends = [executor.execute(() => sleep(10))];
        calls.forEach(([priority, leaves], index) => {
          const signal = leaves ? leave.signal : undefined;
          ends.push(
            executor.withPriority(priority / 2).executeSettled(() => order.push(index), { signal }),
          );
        });
        leave.abort();
        await finish(ends);
        const staying = [...calls.keys()].filter((index) => !calls[index][1]);
        expect(order).toEqual(staying.sort((a, b) => calls[b][0] - calls[a][0]));
      },
    );
    await fc.assert(property, { seed: 22 });
  });

  test('a higher one goes ahead of a retry, and of a costly call that does not fit yet', async () => {
    const { executor } = setUp(TOKENS);
    const calls = [
      executor.execute(throwsInTurn('x'), { cost: { tokens: 90 } }).then(now),
      sleep(5).then(() => executor.withPriority(1).execute(now, { cost: { tokens: 10 } })),
    ];
    expect(await finish(calls)).toEqual([1000, 5]);
  });
});

describe('cost reaches the throttle from', () => {
  const cost = { tokens: 60 };
  const fetch = async () => new Response('');
  const adapter = async (config) => ({ status: 200, headers: {}, config });

  test.each([
    ['withRetry', (executor) => withRetry(fetch, { executor, cost })],
    ['failover', (executor) => failover(executor, ['a', 'b'], now, { cost })],
    ['a stream', (executor) => retryStream(executor, { open: () => [1] }, { cost }).next()],
    [
      'the fetch client',
      (executor) =>
        createRetryableFetch({ executor, fetch, cost: ({ body }) => ({ tokens: body.length }) })(
          'http://a.test',
          {
            method: 'POST',
            body: 'x'.repeat(60),
          },
        ),
    ],
    [
      'the axios client',
      (executor) => {
        const api = axios.create({ adapter });
        attachRetry(api, { executor, cost: ({ data }) => JSON.parse(data) });
        return api.post('http://a.test', cost);
      },
    ],
  ])('%s', async (_, call) => {
    const { executor, throttle } = setUp(TOKENS);
    await call(executor);
    expect(throttle.snapshot().quotas.tokens.remaining).toBe(40);
  });
});

test.each([
  [() => quick().execute(now, { cost: { tokens: -1 } }), /execute: options\.cost\.tokens: .*-1/],
  [() => quick().execute(now, { cost: { tokens: NaN } }), /options\.cost\.tokens: .*NaN/],
  [() => quick().execute(now, { cost: 5 }), /options\.cost: expected amounts by unit, got 5/],
  [() => quick().withPriority(NaN), /withPriority: .*NaN/],
  [() => quick().withPriority('1'), /withPriority: .*"1"/],
  [() => quick().withPriority(Infinity), /withPriority: .*Infinity/],
  [() => new Throttle({ limits: [{ rate: 5, units: 'tokens' }] }), /limits\[0\]\.units/],
  [() => new Throttle({ limits: [{ per: 5 }] }), /limits\[0\]\.rate: .*undefined/],
  [() => new Throttle({ limits: [{ rate: 5, unit: '' }] }), /limits\[0\]\.unit/],
  [() => new Throttle({ limits: { rate: 5 } }), /Throttle: limits: expected an array/],
  [() => createRetryableFetch({ cost: { tokens: 1 } }), /options\.cost: expected a function/],
])('bad input is named (%#)', (mistake, message) => {
  expect(mistake).toThrow(message);
});

test('a cost function’s bad answer ends the request before it is sent', async () => {
  const fetch = jest.fn();
  const send = createRetryableFetch({
    executor: setUp().executor,
    fetch,
    cost: () => ({ tokens: -1 }),
  });
  const { errors } = await rejection(send('http://a.test'));
  expect([errors[0].message, fetch.mock.calls]).toEqual([
    expect.stringMatching(/cost\.tokens: .*-1/),
    [],
  ]);
});
