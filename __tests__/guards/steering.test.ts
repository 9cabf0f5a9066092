import fc from 'fast-check';
import { CircuitBreaker, failover, perKey, Throttle } from 'retry-executor';
import { alwaysThrows, never, quick, sleep } from '../support/operations';
import { finish, limited, meetLimit, setUp, times } from '../support/throttled';

const now = () => Date.now();

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
});

describe('pause()', () => {
  test('holds every call until resume(), past maxPause, and lets those in flight end', async () => {
    const { executor, throttle } = setUp({ maxPause: 1000 });
    const running = executor.execute(() => sleep(50).then(now));
    throttle.pause();
    throttle.reset();
    setTimeout(() => throttle.resume(), 3_600_000);
    expect(await finish([running, ...times(2, () => executor.execute(now))])).toEqual([
      50, 3_600_000, 3_600_000,
    ]);
  });

  test('does not hold a call past its deadline', async () => {
    const { executor, throttle } = setUp();
    throttle.pause();
    expect(await finish([executor.withDeadline(500).executeSettled(now)])).toMatchObject([
      { stopReason: 'throttled', elapsed: 500 },
    ]);
  });

  test('of one key sends a failover to the next, and is never dropped', async () => {
    const throttles = perKey(() => new Throttle(), { maxKeys: 2 });
    throttles.get('primary').pause();
    for (const key of 'abcdef') throttles.get(key);
    expect(
      await failover(quick().withThrottle(throttles), ['primary', 'backup'], (key) => key),
    ).toBe('backup');
  });
});

describe('burst', () => {
  test('starts that many at once, and then the rate, evenly', async () => {
    const { executor } = setUp({ rate: 2, burst: 40 });
    expect(await finish(times(43, () => executor.execute(now)))).toEqual([
      ...Array(40).fill(0),
      500,
      1000,
      1500,
    ]);
  });

  test('bounds a cost, and takes a reported one', async () => {
    const { executor, throttle } = setUp({ limits: [{ rate: 10, burst: 100, unit: 'tokens' }] });
    await executor.execute(({ reportCost }) => reportCost({ tokens: 30 }), {
      cost: { tokens: 90 },
    });
    expect(throttle.snapshot().quotas).toEqual({ tokens: { remaining: 70, changesIn: 100 } });
    expect(await executor.executeSettled(now, { cost: { tokens: 101 } })).toMatchObject({
      stopReason: 'throttled',
    });
  });

  test('is not refilled by configure', async () => {
    const { executor, throttle } = setUp({ rate: 1, burst: 5 });
    await finish(times(5, () => executor.execute(now)));
    throttle.configure({ rate: 2 });
    expect(await finish([executor.execute(now)])).toEqual([500]);
  });

  test('never lets more start in any span than it and the rate allow', async () => {
    const limit = fc.record({
      rate: fc.integer({ min: 1, max: 50 }),
      burst: fc.integer({ min: 1, max: 20 }),
    });
    const property = fc.asyncProperty(
      limit,
      fc.array(fc.nat(3000), { maxLength: 50 }),
      async ({ rate, burst }, arrivals) => {
        const { executor } = setUp({ rate, burst, learn: false });
        const starts = (
          await finish(arrivals.map((at) => sleep(at).then(() => executor.execute(now))))
        ).sort((a, b) => a - b);
        const excesses = starts.flatMap((from, first) =>
          starts.slice(first).map((to, index) => index + 1 - (rate * (to - from)) / 1000),
        );
        expect(Math.max(0, ...excesses)).toBeLessThanOrEqual(burst + 1e-3);
      },
    );
    await fc.assert(property, { seed: 34, numRuns: 60 });
  });

  test.each([
    [{ burst: 5 }, /burst: expected a rate beside it, got 5/],
    [{ rate: 1, burst: 0 }, /burst: .*0/],
    [{ limits: [{ rate: 1, burst: '2' }] }, /limits\[0\]\.burst: .*"2"/],
  ])('%j is refused', (options, message) => {
    expect(() => new Throttle(options)).toThrow(message);
  });
});

describe('heldBy and onHold', () => {
  const spent = { status: 429, headers: { 'ratelimit-remaining': '0', 'ratelimit-reset': '30' } };

  test.each([
    ['rate', { rate: 1 }, ({ executor }) => executor.execute(now), 1000],
    ['concurrency', { concurrency: 1 }, ({ executor }) => void executor.execute(never), 0],
    ['quota', {}, ({ executor }) => meetLimit(executor, spent, undefined, 1), 30_000],
    ['refusals', {}, ({ executor }) => meetLimit(executor, limited('7')), 7000],
    [
      'latency',
      {},
      ({ executor }) => void times(10, () => executor.execute(never)),
      expect.toBeBelow(50),
    ],
    ['paused', {}, ({ throttle }) => throttle.pause(), Infinity],
  ])('say %s', async (heldBy, options, prepare, wait) => {
    const [guarded, onHold] = [setUp(options), jest.fn()];
    expect(guarded.throttle.snapshot().heldBy).toBeUndefined();
    await prepare(guarded);
    void guarded.executor.withObserver({ onHold }).execute(now, { key: 'api' });
    expect([guarded.throttle.snapshot().heldBy, onHold.mock.calls]).toEqual([
      heldBy,
      [[expect.objectContaining({ heldBy, wait, attempt: 1, key: 'api' })]],
    ]);
  });

  test('an attempt that queues for two throttles is announced once', async () => {
    const onHold = jest.fn();
    const executor = quick(1)
      .withThrottle(new Throttle({ rate: 1, learn: false }))
      .withThrottle(new Throttle({ rate: 1, per: 5000, learn: false }));
    await finish([
      executor.execute(now),
      executor.withObserver({ onHold }).executeSettled(alwaysThrows('x')),
    ]);
    expect(onHold.mock.calls.map(([{ attempt }]) => attempt)).toEqual([1, 2]);
  });
});

test('a clock that goes back is not waited for', async () => {
  const [{ executor }, breaker, took] = [setUp({ rate: 5 }), new CircuitBreaker(), []];
  for (let run = 0; run < 4; run++) {
    jest.useRealTimers().useFakeTimers({ now: 0 });
    took.push(Math.max(...(await finish(times(50, () => executor.execute(now))))));
  }
  await finish(
    times(5, () => quick().withCircuitBreaker(breaker).executeSettled(alwaysThrows('x'))),
  );
  const before = breaker.state;
  jest.useRealTimers().useFakeTimers({ now: 0 });
  expect([took, before, breaker.state]).toEqual([Array(4).fill(9000), 'open', 'half-open']);
});
