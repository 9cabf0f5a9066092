import fc from 'fast-check';
import { RetryBudget } from 'retry-executor';
import { seeded } from '../../examples/support/seeded.mjs';
import { alwaysThrows, quick, throwsInTurn } from '../support/operations';

const down = new Error('down');

beforeEach(() => {
  jest.useFakeTimers();
});

/** 100 calls a second. */
async function traffic(executor, seconds, fails) {
  const calls = [];
  for (let call = 0; call < seconds * 100; call++) {
    calls.push(executor.executeSettled(async () => fails() && Promise.reject(down)));
    await jest.advanceTimersByTimeAsync(10);
  }
  await jest.runAllTimersAsync();
  const ends = await Promise.all(calls);
  const mean = (measure) => ends.reduce((sum, end) => sum + measure(end), 0) / ends.length;
  return { attemptsPerCall: mean(({ attempts }) => attempts), successRate: mean(({ ok }) => ok) };
}

describe('at 100 calls a second for a minute, with 3 retries and the default budget', () => {
  const budgeted = () => quick(3).withDelay(1000).withBudget(new RetryBudget());

  test('an outage causes at most 1.15 attempts a call, and retries resume afterwards', async () => {
    const executor = budgeted();
    const { attemptsPerCall } = await traffic(executor, 60, () => true);
    expect(attemptsPerCall).toBeLessThanOrEqual(1.15);
    expect(attemptsPerCall).toBeGreaterThan(1.08);

    await traffic(executor, 2, () => false);
    const random = seeded(3);
    expect((await traffic(executor, 10, () => random() < 0.05)).successRate).toBeGreaterThan(0.99);
  });

  test('5% random failures leave at least 99.9% of calls succeeding', async () => {
    const random = seeded(5);
    expect(
      (await traffic(budgeted(), 60, () => random() < 0.05)).successRate,
    ).toBeGreaterThanOrEqual(0.999);
  });
});

test('in a long outage at 400 calls a second, no second after the first five has 1.4 times the load', async () => {
  const executor = quick(3).withDelay(1000).withBudget(new RetryBudget());
  const [outageAt, attempts] = [Date.now() + 15_000, []];
  const call = () => Date.now() >= outageAt && attempts.push(Date.now()) && Promise.reject(down);
  for (let tick = 0; tick < 6000; tick++) {
    for (let each = 0; each < 4; each++) void executor.executeSettled(call);
    await jest.advanceTimersByTimeAsync(10);
  }
  const loads = [];
  for (let from = outageAt + 5000; from < Date.now() - 1000; from += 100) {
    loads.push(attempts.filter((time) => time >= from && time < from + 1000).length / 400);
  }
  expect(Math.max(...loads)).toBeLessThanOrEqual(1.4);
});

test('executors share it, first attempts always run, and a refusal keeps the error', async () => {
  const budget = new RetryBudget({ ratio: 0, minRetries: 3, window: 1000 });
  const fail = () => quick(2).withBudget(budget).executeSettled(alwaysThrows(down));
  expect(await fail()).toMatchObject({ attempts: 3, stopReason: 'exhausted' });
  expect(await fail()).toMatchObject({ attempts: 2, stopReason: 'budget', error: down });
  jest.advanceTimersByTime(1000);
  expect(await fail()).toMatchObject({ attempts: 1, stopReason: 'budget' });
  jest.advanceTimersByTime(100);
  expect(await fail()).toMatchObject({ attempts: 3 });
  expect(jest.getTimerCount()).toBe(0);
});

test('successes through execute earn retries, and refused failures spend none', async () => {
  const executor = quick(9).withBudget(new RetryBudget({ ratio: 0.5, minRetries: 0 }));
  for (let call = 0; call < 4; call++) await executor.execute(() => 1);
  await executor.executeSettled(throwsInTurn(new TypeError('bug')));
  expect((await executor.executeSettled(alwaysThrows(down))).attempts).toBe(4);
});

test('no retry is granted that the last window does not allow', async () => {
  const calls = fc.array(fc.tuple(fc.nat(400), fc.nat(3)), { maxLength: 60 });
  await fc.assert(
    fc.asyncProperty(fc.nat(10), fc.nat(3), calls, async (tenths, minRetries, calls) => {
      const [executions, retries] = [[], []];
      const recent = (times) => times.filter((time) => time > performance.now() - 1000).length;
      const excess = [];
      const executor = quick(3)
        .withBudget(new RetryBudget({ ratio: tenths / 10, minRetries, window: 1000 }))
        .onRetry(() => {
          retries.push(performance.now());
          excess.push(recent(retries) - minRetries - (tenths / 10) * recent(executions));
        });
      for (const [pause, failures] of calls) {
        jest.advanceTimersByTime(pause);
        executions.push(performance.now());
        const { ok, attempts } = await executor.executeSettled(
          throwsInTurn(...Array(failures).fill(down)),
        );
        if (ok && attempts > 1) retries.pop(); // refunded
      }
      expect(Math.max(0, ...excess)).toBeLessThan(1e-9);
    }),
  );
});

test.each([
  [{ ratio: -0.1 }, /ratio: .*-0\.1/],
  [{ ratio: 10 }, /ratio: .*10/],
  [{ minRetries: 1.5 }, /minRetries: .*1\.5/],
  [{ window: 0 }, /window: .*0/],
  [{ ttl: 1 }, /options\.ttl/],
])('%j is refused', (options, message) => {
  expect(() => new RetryBudget(options)).toThrow(message);
});

test('a retry that succeeds, or that never runs, is refunded', async () => {
  const executor = quick().withBudget(new RetryBudget({ ratio: 0, minRetries: 1 }));
  const controller = new AbortController();
  await executor
    .onRetry(() => controller.abort())
    .executeSettled(alwaysThrows(down), { signal: controller.signal });
  for (let call = 0; call < 5; call++) {
    expect(await executor.execute(throwsInTurn(down))).toBe('done');
  }
  expect(await executor.executeSettled(alwaysThrows(down))).toMatchObject({
    attempts: 2,
    stopReason: 'budget',
  });
});
