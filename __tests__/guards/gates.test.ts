import {
  CircuitBreaker,
  Executor,
  failover,
  Hedge,
  perKey,
  RetryBudget,
  Throttle,
} from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { withRetry } from 'retry-executor/http';
import { quick } from '../support/operations';

test('a gate that throws ends the call as a fault, with every permit released', async () => {
  const [throttle, onGiveUp, fn] = [new Throttle({ concurrency: 1 }), jest.fn(), jest.fn()];
  const broken = perKey(() => JSON.parse('{'));
  const executor = quick().withThrottle(throttle).withBudget(broken).onGiveUp(onGiveUp);
  expect(await executor.executeSettled(fn, { key: 'a' })).toMatchObject({
    stopReason: 'fault',
    error: { errors: [{ name: 'SyntaxError' }, undefined] },
  });
  expect([onGiveUp.mock.calls.length, throttle.snapshot().running, fn.mock.calls]).toEqual([
    1,
    0,
    [],
  ]);
});

test('so does one that breaks while the call is queued', async () => {
  const throttle = new Throttle({ concurrency: 1 });
  let isBroken = false;
  const breakers = perKey(() => (isBroken ? JSON.parse('{') : new CircuitBreaker()), {
    maxKeys: 1,
  });
  const executor = quick().withThrottle(throttle);
  const first = executor.execute(
    async () => (await null, breakers.get('other'), (isBroken = true)),
  );
  const queued = executor.withCircuitBreaker(breakers).executeSettled(() => 'ran', { key: 'a' });
  await first;
  expect([(await queued).stopReason, throttle.snapshot().running]).toEqual(['fault', 0]);
});

test('a backup that has no access does not stop the primary from being retried', async () => {
  const answers = { primary: [{ status: 503 }], backup: [{ status: 401 }] };
  const ask = (key) => (answers[key].length ? Promise.reject(answers[key].shift()) : key);
  expect(await failover(quick().withClassifier(httpErrors), ['primary', 'backup'], ask)).toBe(
    'primary',
  );
});

describe('a stack trace has at most six of our frames, so the caller’s fit:', () => {
  const guarded = quick()
    .withTimeout(1000)
    .withThrottle(new Throttle())
    .withCircuitBreaker(new CircuitBreaker())
    .withBudget(new RetryBudget());
  const keyedHedge = quick().withHedge(perKey(() => new Hedge()));

  test.each([
    ['execute', (fn) => new Executor().execute(fn)],
    ['executeSettled', (fn) => new Executor().executeSettled(fn)],
    ['wrap', (fn) => new Executor().wrap(fn)()],
    ['withRetry', (fn) => withRetry(fn)],
    ['a timeout and guards', (fn) => guarded.execute(fn)],
    ['a hedge', (fn) => quick().withHedge(new Hedge()).execute(fn)],
    ['a hedge for each key', (fn) => keyedHedge.executeSettled(fn, { key: 'a' })],
    ['failover, with guards', (fn) => failover(guarded, ['a', 'b'], fn)],
    ['failover, with a hedge', (fn) => failover(quick().withHedge(new Hedge()), ['a', 'b'], fn)],
    [
      'a retry',
      (fn) =>
        guarded.withDelay(1).execute(({ attempt }) => (attempt > 1 ? fn() : Promise.reject('x'))),
    ],
  ])('%s', async (_, call) => {
    let stack;
    await call(() => (stack = new Error().stack));
    const ours = stack.split('\n').filter((line) => /[\\/]src[\\/]/.test(line));
    expect(ours.length).toBeGreaterThan(0);
    expect(ours.length).toBeLessThanOrEqual(6);
  });
});
