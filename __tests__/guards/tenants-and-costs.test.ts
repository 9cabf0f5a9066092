import fc from 'fast-check';
import { failover, perKey, retryEach, retryStream, Throttle } from 'retry-executor';
import { createRetryableFetch, withRetry } from 'retry-executor/http';
import { quick, sleep } from '../support/operations';
import { finish, setUp, times } from '../support/throttled';

const TOKENS = { limits: [{ rate: 5000, unit: 'tokens' }], learn: false };
const now = () => Date.now();

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
});

describe('tenants', () => {
  test.each([
    ['execute', (executor, fn) => executor.execute(fn, { tenant: 'quiet', key: 'k' })],
    ['withRetry', (executor, fn) => withRetry(fn, { executor, tenant: 'quiet', key: 'k' })],
    ['failover', (executor, fn) => failover(executor, ['k'], fn, { tenant: 'quiet' })],
    [
      'retryEach',
      (executor, fn) =>
        retryEach(executor, [1], fn, { tenant: () => 'quiet', key: () => 'k' }).next(),
    ],
    [
      'retryStream',
      (executor, fn) =>
        retryStream(executor, { open: () => (fn(), []) }, { tenant: 'quiet', key: 'k' }).next(),
    ],
    [
      'the fetch client',
      (executor, fn) =>
        createRetryableFetch({
          executor,
          tenant: () => 'quiet',
          key: () => 'k',
          fetch: async () => (fn(), new Response()),
        })('http://a.test'),
    ],
  ])('a quiet one goes next, behind another’s 400 calls, through %s', async (_, call) => {
    const executor = quick().withThrottle(perKey(() => new Throttle({ concurrency: 1 })));
    const noisy = times(400, () =>
      executor.execute(() => sleep(10), { tenant: 'noisy', key: 'k' }),
    );
    let startedAt;
    await finish([...noisy, sleep(105).then(() => call(executor, () => (startedAt = now())))]);
    expect(startedAt).toBe(110);
  });

  async function tokensServed(options, workers) {
    const [{ executor }, served] = [setUp(options), {}];
    async function work([tenant, tokens, from = 0]) {
      await sleep(from);
      while (now() < 20_000) {
        await executor.execute(() => sleep(1), { tenant, cost: { tokens } });
        if (now() > 10_000 && now() < 20_000) served[tenant] = (served[tenant] ?? 0) + tokens;
      }
    }
    await finish(workers.flatMap((worker) => times(600, () => work(worker))));
    return served;
  }

  test('share tokens under a limit on tokens, and otherwise calls', async () => {
    const workers = [
      ['small', 10],
      ['large', 100],
    ];
    const [byTokens, byCalls] = [
      await tokensServed(TOKENS, workers),
      (jest.setSystemTime(0), await tokensServed({ rate: 100 }, workers)),
    ];
    expect([byTokens.large / byTokens.small, byCalls.large / byCalls.small]).toEqual([
      expect.closeTo(1, 0.5),
      expect.closeTo(10, -0.3),
    ]);
  });

  test('save up nothing while they are idle', async () => {
    const { early, late } = await tokensServed(TOKENS, [
      ['early', 50],
      ['late', 50, 9500],
    ]);
    expect(late / early).toBeCloseTo(1, 0.5);
  });

  test('with 100 times the calls leave a quiet one’s wait short, and the quota used', async () => {
    async function p95With(noisyCalls) {
      const [{ executor }, waits, began] = [setUp({ rate: 5, per: 100 }), [], now()];
      let starts = 0;
      const call = (tenant, at) =>
        sleep(at).then(() =>
          executor.execute(
            () => (
              now() < began + 20_000 && starts++,
              tenant !== 'noisy' && waits.push(now() - began - at)
            ),
            { tenant },
          ),
        );
      await finish([
        ...times(200, (index) => call(`quiet ${index % 10}`, 100 * index + ((index * 37) % 100))),
        ...times(noisyCalls, (index) => call('noisy', 10 * index)),
      ]);
      return [waits.sort((a, b) => a - b)[190], starts / 1000];
    }
    const [[alone], [crowded, used]] = [await p95With(0), await p95With(2000)];
    expect([crowded, used >= 0.98]).toEqual([expect.toBeBelow(2 * alone + 100 + 1), true]);
  });

  test('are not starved by a stream of newcomers', async () => {
    const { executor } = setUp({ concurrency: 1 });
    const steady = times(3, () => executor.execute(() => sleep(10, now()), { tenant: 'steady' }));
    const others = times(1000, (index) =>
      sleep(9 * index).then(() => executor.execute(() => sleep(10), { tenant: `${index}` })),
    );
    expect((await finish([...steady, ...others]))[2]).toBeLessThan(200);
  });

  test('keep their own calls’ order, below priority, and every call that stays runs', async () => {
    const call = fc.record({
      tenant: fc.constantFrom('a', 'b', 'c', undefined),
      priority: fc.nat(1),
      tokens: fc.nat(9),
      leaves: fc.boolean(),
    });
    const property = fc.asyncProperty(fc.array(call, { maxLength: 60 }), async (calls) => {
      const [{ executor }, order, leave] = [
        setUp({ ...TOKENS, concurrency: 1 }),
        [],
        new AbortController(),
      ];
      const ends = [executor.execute(() => sleep(10), { cost: { tokens: 1 } })];
      calls.forEach(({ tenant, priority, tokens, leaves }, index) => {
        const options = { tenant, cost: { tokens }, signal: leaves ? leave.signal : undefined };
        ends.push(executor.withPriority(priority).executeSettled(() => order.push(index), options));
      });
      leave.abort();
      await finish(ends);
      const byLane = (indexes) =>
        [...indexes].sort((a, b) => `${calls[a].tenant}`.localeCompare(`${calls[b].tenant}`));
      const staying = [...calls.keys()].filter((index) => !calls[index].leaves);
      expect(byLane(order)).toEqual(
        byLane(staying.sort((a, b) => calls[b].priority - calls[a].priority)),
      );
    });
    await fc.assert(property, { seed: 33 });
  });

  test('must be strings', () => {
    expect(() => quick().execute(now, { tenant: 7 })).toThrow(
      'options.tenant: expected a string, got 7',
    );
  });
});

describe('reportCost', () => {
  const cost = { tokens: 500 };

  test('frees what an estimate has reserved in vain', async () => {
    const { executor } = setUp(TOKENS);
    await finish(
      times(100, () =>
        executor.execute(({ reportCost }) => sleep(50).then(() => reportCost({ tokens: 50 })), {
          cost,
        }),
      ),
    );
    expect(now()).toBeLessThan(1300);
  });

  test('charges more than was estimated, and its last word stands', async () => {
    const { executor, throttle } = setUp(TOKENS);
    const reportCost = await executor.execute(({ reportCost }) => reportCost, { cost });
    const left = [9, 2000].map(
      (tokens) => (reportCost({ tokens }), throttle.snapshot().quotas.tokens.remaining),
    );
    expect(left).toEqual([4991, 3000]);
  });

  test('changes nothing once its attempt no longer counts', async () => {
    const { executor, throttle } = setUp(TOKENS);
    const reportCost = await executor.execute(({ reportCost }) => reportCost, { cost });
    jest.advanceTimersByTime(1000);
    await executor.execute(now, { cost });
    reportCost({ tokens: 0 });
    expect(throttle.snapshot().quotas.tokens.remaining).toBe(4500);
  });

  test('reaches the throttle from the end of a stream, and from a batch', async () => {
    const { executor, throttle } = setUp(TOKENS);
    async function* open({ reportCost }) {
      yield 'word';
      reportCost({ tokens: 7 });
    }
    for await (const word of retryStream(executor, { open }, { cost })) expect(word).toBe('word');
    await retryEach(executor, [3], (tokens, { reportCost }) => reportCost({ tokens }), {
      cost: () => cost,
    }).next();
    expect(throttle.snapshot().quotas.tokens.remaining).toBe(4990);
  });

  test('refuses a bad amount, with or without a throttle', async () => {
    const reportCost = await quick().execute(({ reportCost }) => reportCost);
    expect(() => reportCost({ tokens: NaN })).toThrow(/reportCost\.tokens: .*NaN/);
  });
});
