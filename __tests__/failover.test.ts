import {
  CircuitBreaker,
  failover,
  Hedge,
  perKey,
  RetryBudget,
  States,
  Throttle,
} from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { never, quick, sleep } from './support/operations';
import { meetLimit } from './support/throttled';

const base = quick(1)
  .withDelay(100)
  .withClassifier(httpErrors)
  .withRandom(() => 0);
const status = (status, seconds?) => ({
  status,
  headers: seconds ? { 'retry-after': seconds } : {},
});

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
});

/** Each key gives its answers in turn, and then succeeds. The trace is each run's key and time. */
async function play(executor, answers) {
  const [trace, began] = [[], Date.now()];
  const fn = (key) => {
    trace.push(`${key}@${Date.now() - began}`);
    const answer = answers[key].shift();
    return answer === never ? never() : answer ? Promise.reject(answer) : key;
  };
  const ending = failover(executor, Object.keys(answers), fn).catch((error) => error);
  await jest.runAllTimersAsync();
  return [await ending, trace.join(' ')];
}

test('a retryable failure moves on at once, and spends no retry and no budget', async () => {
  const executor = base.withRetries(0).withBudget(new RetryBudget({ ratio: 0, minRetries: 0 }));
  expect(await play(executor, { a: [status(503)], b: [status(503)], c: [] })).toEqual([
    'c',
    'a@0 b@0 c@0',
  ]);
});

test('a round of failures is one failed attempt, and the next starts from the first key', async () => {
  const [onRetry, last] = [jest.fn(), status(504)];
  const answers = { a: [status(503), status(503)], b: [status(502), last] };
  expect(await play(base.onRetry(onRetry), answers)).toEqual([last, 'a@0 b@0 a@100 b@100']);
  expect(onRetry.mock.calls).toMatchObject([[{ attempt: 1, key: 'b', error: { status: 502 } }]]);
});

test.each([
  ['a classifier', base, status(400)],
  ['a rule', base.withRules([{ errorEquals: 503, maxRetries: 0 }]), status(503)],
  ['a handler', base.withErrorHandler(async () => 'stop'), status(503)],
])('an error that %s rules out ends the call', async (_, executor, error) => {
  expect(await play(executor, { a: [error], b: [] })).toEqual([error, 'a@0']);
  expect(
    await play(
      executor.withCatch(States.ALL, () => 'caught'),
      { a: [error], b: [] },
    ),
  ).toEqual(['caught', 'a@0']);
});

test('each key has its own timeout, within one deadline', async () => {
  const [error, trace] = await play(base.withTimeout(30).withDeadline(50), {
    a: [never],
    b: [never],
    c: [],
  });
  expect([error.message, trace]).toEqual(['Deadline of 50 ms passed', 'a@0 b@30']);
});

test('a key is skipped until its own hint has run out, and the wait is for the soonest', async () => {
  expect(await play(base, { a: [status(429, '5')], b: [status(503)] })).toEqual([
    'b',
    'a@0 b@0 b@100',
  ]);
  expect(await play(base, { a: [status(429, '1')], b: [status(429, '5')] })).toEqual([
    'a',
    'a@0 b@0 a@1000',
  ]);
});

test('a key whose breaker is open is skipped, and if all are, the soonest refuses', async () => {
  const breakers = perKey(
    (key) =>
      new CircuitBreaker({
        minimumCalls: 1,
        failureRate: 0.1,
        resetAfter: key === 'a' ? 9000 : 5000,
      }),
  );
  const executor = base.withCircuitBreaker(breakers);
  expect(await play(executor, { a: [status(503)], b: [] })).toEqual(['b', 'a@0 b@0']);
  const refused = { name: 'CircuitOpenError', retryAfter: 5000 };
  expect(await play(executor, { a: [], b: [status(503)] })).toMatchObject([refused, 'b@0']);
  expect(await play(executor, { a: [], b: [] })).toMatchObject([refused, '']);
});

test('a key whose throttle is paused is skipped, and if all are, the call waits for the soonest', async () => {
  const executor = base.withRetries(0).withThrottle(perKey(() => new Throttle()));
  await meetLimit(executor, status(429, '9'), { key: 'a' });
  expect((await play(executor, { a: [], b: [] }))[1]).toBe('b@0');
  await meetLimit(executor, status(429, '2'), { key: 'b' }, 6);
  expect(await play(executor, { a: [], b: [] })).toEqual([
    'b',
    expect.stringMatching(/^b@2\d\d\d$/),
  ]);
});

test('what the first key’s rate has no room for goes to the next', async () => {
  const executor = base.withThrottle(perKey((key) => new Throttle(key === 'a' ? { rate: 2 } : {})));
  const calls = Array.from({ length: 4 }, () =>
    failover(executor, ['a', 'b'], (key) => sleep(1, key)),
  );
  await jest.runAllTimersAsync();
  expect((await Promise.all(calls)).join('')).toBe('aabb');
});

test('a hedge goes to the next key, which then has had its turn', async () => {
  const executor = base.withTimeout(50).withHedge(new Hedge({ after: 10 }));
  expect(await play(executor, { a: [never], b: [] })).toEqual(['b', 'a@0 b@10']);
  expect(await play(executor, { a: [never], b: [status(503)], c: [] })).toEqual([
    'c',
    'a@0 b@10 c@50',
  ]);
});

test.each([
  ['401', status(401)],
  ['402', status(402)],
  ['out of credit', { ...status(429), code: 'insufficient_quota' }],
])('a key that answers %s is passed over, and left out of later rounds', async (_, error) => {
  expect(await play(base, { a: [error], b: [] })).toEqual(['b', 'a@0 b@0']);
  expect(await play(base, { a: [error], b: [status(503)] })).toEqual(['b', 'a@0 b@0 b@100']);
  expect(await play(base, { a: [error], b: [error] })).toEqual([error, 'a@0 b@0']);
});

test.each([401, 400])(
  'a hedge that the backup answers with %d does not fail a healthy primary',
  async (code) => {
    const executor = base.withHedge(new Hedge({ after: 10 }));
    const fn = (key) => (key === 'a' ? sleep(50, key) : Promise.reject(status(code)));
    const ending = failover(executor, ['a', 'b'], fn).catch((error) => error);
    await jest.runAllTimersAsync();
    expect(await ending).toBe('a');
  },
);

test('bad input is refused', () => {
  expect(() => failover(base, [], never)).toThrow(
    'failover: keys: expected at least one key, got []',
  );
  expect(() => failover(base, ['a', 'b', 'a'], never)).toThrow(
    'failover: keys: expected no key twice, got "a"',
  );
  expect(() => failover(base, ['a', 1], never)).toThrow(
    'failover: keys[1]: expected a string, got 1',
  );
  expect(() => failover({}, ['a'], never)).toThrow('failover: executor');
  expect(() => failover(base, ['a'])).toThrow('failover: expected a function');
  expect(() => failover(base, ['a'], never, { key: 'a' })).toThrow('failover: options.key');
});

describe('a call that has to queue', () => {
  async function thirtyCalls(ask, executor = quick(3)) {
    jest.useFakeTimers({ now: 0 });
    const throttles = perKey(() => new Throttle({ concurrency: 4 }));
    const guarded = executor.withClassifier(httpErrors).withThrottle(throttles);
    const calls = Promise.all(
      Array.from({ length: 30 }, () => failover(guarded, ['primary', 'backup'], ask)),
    );
    await Promise.allSettled([calls, jest.runAllTimersAsync()]);
    const idle = [...throttles].map(([, throttle]) => throttle.snapshot());
    expect(idle).toMatchObject(Array(2).fill({ running: 0, queued: 0 }));
    return calls;
  }

  test('does not stay behind a key that fails', async () => {
    const ask = (key) =>
      sleep(50).then(() => (key === 'primary' ? Promise.reject({ status: 500 }) : key));
    expect(await thirtyCalls(ask, quick(3).withDeadline(5000))).toEqual(Array(30).fill('backup'));
    expect(Date.now()).toBeLessThan(1000);
  });

  test('goes to whichever key has room first, and runs once', async () => {
    const ask = jest.fn((key) => sleep(200, key));
    const keys = await thirtyCalls(ask);
    expect([keys.filter((key) => key === 'backup').length, ask.mock.calls.length]).toEqual([
      14, 30,
    ]);
  });

  test('leaves every queue on a shutdown', async () => {
    const stop = new AbortController();
    const ask = () => sleep(100).then(() => (stop.abort('closing'), sleep(10)));
    expect(
      await thirtyCalls(ask, quick(3).withShutdown(stop.signal)).catch((reason) => reason),
    ).toBe('closing');
  });
});
