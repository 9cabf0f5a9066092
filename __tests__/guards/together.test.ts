// Guards that work alone must work together.
import { CircuitBreaker, Executor, failover, perKey, RetryBudget, Throttle } from 'retry-executor';
import { alwaysThrows, quick } from '../support/operations';
import { times } from '../support/throttled';
import { answer, api, failedOf, now, simulate, sleep, windowed } from '../support/virtual';

describe('a throttle for each key, beside a shared cap,', () => {
  function thousandCalls(send, prepare = jest.fn()) {
    const throttles = perKey(() => new Throttle());
    const executor = api.withThrottle(throttles).withThrottle(new Throttle({ concurrency: 10 }));
    return simulate(() => {
      prepare(throttles.get('a'));
      return Promise.all(times(1000, () => executor.executeSettled(send, { key: 'a' })));
    });
  }

  test('loses no call in an outage', async () => {
    const ends = await thousandCalls(() => answer(now() >= 1000 && now() < 31_000 && 500));
    expect(failedOf(ends)).toHaveLength(0);
  });

  test('stops sending when the service is limiting', async () => {
    const send = windowed(200, 60_000);
    const ends = await thousandCalls(send);
    expect([failedOf(ends).length, send.limited]).toEqual([0, expect.toBeBelow(50)]);
  });

  test('starts nothing while it is paused', async () => {
    const starts = [];
    const ends = await thousandCalls(
      () => (starts.push(now()), answer()),
      (throttle) => {
        setTimeout(() => throttle.pause(), 1225);
        setTimeout(() => throttle.resume(), 60_000);
      },
    );
    expect([failedOf(ends), starts.filter((at) => at > 1225 && at < 60_000)]).toEqual([[], []]);
  });

  test('keeps to a concurrency that is lowered while calls wait', async () => {
    let [running, most] = [0, 0];
    const send = () => {
      if (now() > 1300) most = Math.max(most, running + 1);
      running++;
      return answer().finally(() => running--);
    };
    await thousandCalls(send, (throttle) =>
      setTimeout(() => throttle.configure({ concurrency: 2 }), 1225),
    );
    expect(most).toBe(2);
  });
});

describe('failover, with a throttle for each key,', () => {
  const KEYS = ['primary', 'backup'];

  test('retries the backup while the primary is paused', async () => {
    const throttles = perKey(() => new Throttle());
    throttles.get('primary').pause();
    const send = (key, { attempt }) => answer(attempt === 1 && 500).then(() => key);
    expect(await simulate(() => failover(api.withThrottle(throttles), KEYS, send))).toBe('backup');
  });

  test.each([0, 2000])('does not wait for a primary that is down from %d ms', async (from) => {
    const executor = api.withDeadline(10_000).withThrottle(perKey(() => new Throttle()));
    const send = (key) =>
      answer(key === 'primary' ? now() >= from && 503 : Math.random() < 0.05 && 500);
    async function call(index) {
      await sleep(10 * index);
      const start = now();
      await failover(executor, KEYS, send);
      return now() - start;
    }
    expect(Math.max(...(await simulate(() => Promise.all(times(2000, call)))))).toBeLessThan(3000);
  });
});

test.each([
  ['no handler', (executor) => executor],
  ['a handler that never matches', (executor) => executor.withErrorHandler('Other', () => 'stop')],
  ['an async handler', (executor) => executor.withErrorHandler(async () => 'retry')],
])('a throttle with no classifier and %s loses no call', async (_, extend) => {
  const executor = extend(new Executor().withThrottle(new Throttle()));
  const send = windowed(20, 10_000, false);
  const ends = await simulate(() => Promise.all(times(200, () => executor.executeSettled(send))));
  expect(failedOf(ends)).toHaveLength(0);
});

test('a handler can call through the throttle whose only slot its own call had', async () => {
  const base = quick().withThrottle(new Throttle({ concurrency: 1 }));
  const executor = base.withErrorHandler(() => base.execute(() => 'retry'));
  expect(await executor.execute(({ attempt }) => attempt > 1 || Promise.reject('expired'))).toBe(
    true,
  );
});

test.each([0, 1])('two breakers both hold (%d)', async (index) => {
  const breakers = times(2, () => new CircuitBreaker());
  const executor = breakers.reduce((chain, breaker) => chain.withCircuitBreaker(breaker), quick());
  breakers[index].isolate();
  expect(await executor.executeSettled(() => 'ran')).toMatchObject({ stopReason: 'circuit-open' });
});

test.each([
  [1, 5],
  [5, 1],
])('budgets of %d and %d retries both hold, and both are charged alike', async (...sizes) => {
  const budgets = sizes.map((minRetries) => new RetryBudget({ minRetries, ratio: 0 }));
  const executor = budgets.reduce((chain, budget) => chain.withBudget(budget), quick(9));
  expect(await executor.executeSettled(alwaysThrows('down'))).toMatchObject({
    attempts: 2,
    stopReason: 'budget',
  });
  expect(budgets.map((budget) => budget.snapshot().retries)).toEqual([1, 1]);
});

test('a breaker that is added twice counts each attempt once', async () => {
  const breaker = new CircuitBreaker({ minimumCalls: 2 });
  await quick(0)
    .withCircuitBreaker(breaker)
    .withCircuitBreaker(breaker)
    .executeSettled(alwaysThrows('down'));
  expect(breaker.state).toBe('closed');
});

describe('a cost that is reported late', () => {
  const limits = [{ rate: 1000, per: 10_000, burst: 1000, unit: 'tokens' }];

  /** How many tokens can start at once, once five calls of 1,000 have said that they spent none. */
  const startedAfter = (gap, lateBy) =>
    simulate(async () => {
      const executor = api.withThrottle(new Throttle({ limits, maxQueue: 0 }));
      const spend = (tokens) =>
        executor.executeSettled(({ reportCost }) => reportCost, { cost: { tokens } });
      const reports = [];
      for (let call = 0; call < 5; call++) {
        reports.push((await sleep(gap), await spend(1000)).value);
      }
      await sleep(lateBy);
      let started = 0;
      for (const report of reports) {
        report({ tokens: 0 });
        while ((await spend(100)).ok) started += 100;
      }
      return started;
    });

  test('gives back nothing that the bucket has regained since', async () => {
    expect(await startedAfter(10_000, 60_000)).toBe(1000);
  });

  test('gives back what it has not', async () => {
    expect(await startedAfter(10_000, 1000)).toBe(1000);
  });
});
