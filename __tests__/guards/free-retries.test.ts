import {
  Executor,
  failover,
  perKey,
  RetryBudget,
  retryBatch,
  retryEach,
  retryStream,
  Throttle,
} from 'retry-executor';
import { createRetryableAxiosInstance } from 'retry-executor/axios';
import { createRetryableFetch, withRetry } from 'retry-executor/http';
import { alwaysThrows, quick, sleep } from '../support/operations';
import { finish, limited, meetLimit, setUp, times } from '../support/throttled';

const oneRetry = new Executor().withRetries(1);

/** A window that stays shut for 30 s. */
const isShut = () => Date.now() < 30_000;
const ask = () => (isShut() ? Promise.reject(limited()) : 'served');
const respond = async () => new Response('served', { status: isShut() ? 429 : 200 });

beforeEach(() => {
  jest.useFakeTimers({ now: 0, doNotFake: ['nextTick', 'queueMicrotask'] });
});

test.each([
  ['execute', (executor) => executor.execute(ask)],
  ['wrap', (executor) => executor.wrap(ask)()],
  ['failover', (executor) => failover(executor, ['only'], ask)],
  ['retryEach', async (executor) => (await retryEach(executor, [1], ask).next()).value.value],
  ['retryBatch', (executor) => retryBatch(executor, [1], async () => (await ask(), [])).then(ask)],
  [
    'retryStream',
    async (executor) =>
      (await retryStream(executor, { open: async () => [await ask()] }).next()).value,
  ],
  ['withRetry', async (executor) => (await withRetry(respond, { executor })).text()],
  [
    'fetch',
    async (executor) =>
      (await createRetryableFetch({ executor, fetch: respond })('http://127.0.0.1/')).text(),
  ],
  [
    'axios',
    async (executor) => {
      const adapter = async (config) => ({
        data: 'served',
        status: isShut() ? 429 : 200,
        headers: {},
        config,
      });
      const { status, data } = await createRetryableAxiosInstance({ adapter }, { executor }).get(
        'http://127.0.0.1/',
      );
      return status === 200 && data;
    },
  ],
])('a lone call with one retry waits out a closed window, through %s', async (_, call) => {
  expect(await finish([call(setUp({}, oneRetry).executor)])).toEqual(['served']);
});

test.each([
  ['freeRetries: 0 makes the count a hard cap', { freeRetries: 0 }, quick(2), 3],
  ['freeRetries is the most that a call gets', { freeRetries: 4 }, quick(2), 7],
  ['withRetries(0) is one attempt', {}, quick(0), 1],
  [
    'so is a rule with no retries',
    {},
    quick(2).withRules([{ errorEquals: 429, maxRetries: 0 }]),
    1,
  ],
  ['and a filter that rules it out', {}, quick(2).withError('Other'), 1],
])('%s', async (_, options, base, attempts) => {
  const { executor } = setUp(options, base);
  expect(await finish([executor.executeSettled(alwaysThrows(limited()))])).toMatchObject([
    { attempts },
  ]);
});

test('a loop that meets calls which are always refused loses no other, and soon stops waiting for them', async () => {
  jest.useFakeTimers({ now: 0 });
  const { executor } = setUp();
  async function loop(oks = []) {
    for (let call = 0; call < 100; call++) {
      oks.push(
        (await executor.executeSettled(() => call % 10 < 9 || Promise.reject(limited()))).ok,
      );
    }
    return oks.filter(Boolean).length;
  }
  expect([await finish([loop()]), Date.now()]).toEqual([[90], expect.toBeBelow(500_000)]);
});

test('two throttles do not use them up twice as fast', async () => {
  const { executor } = setUp(
    { freeRetries: 4 },
    quick(2).withThrottle(new Throttle({ freeRetries: 4 })),
  );
  expect(await finish([executor.executeSettled(alwaysThrows(limited()))])).toMatchObject([
    { attempts: 7 },
  ]);
});

test('a bad freeRetries is refused by name', () => {
  expect(() => new Throttle({ freeRetries: -1 })).toThrow(
    'Throttle: freeRetries: expected a whole number ≥ 0 or Infinity, got -1',
  );
});

test('a write that may have been applied gets none, even as a probe', async () => {
  const { executor } = setUp({}, quick(2).withAtMostOnce());
  await meetLimit(executor, limited());
  expect(await finish([executor.executeSettled(alwaysThrows({ status: 503 }))])).toMatchObject([
    { attempts: 1, stoppedBy: 'unsafe-write' },
  ]);
});

test('the deadline holds', async () => {
  const [{ ok, elapsed }] = await finish([
    setUp({}, oneRetry.withDeadline(5000)).executor.executeSettled(ask),
  ]);
  expect([ok, elapsed <= 5000]).toEqual([false, true]);
});

test('they spend no budget, and observers see them as retries with no delay', async () => {
  const [budget, delays] = [new RetryBudget({ minRetries: 1, ratio: 0 }), []];
  const base = oneRetry.withBudget(budget).onRetry(({ delay }) => delays.push(delay));
  const [{ ok, attempts }] = await finish([setUp({}, base).executor.executeSettled(ask)]);
  expect([ok, delays]).toEqual([true, [1000, ...Array(attempts - 2).fill(0)]]);
});

test('calls that are refused for their own reason, while others pass, end after about their usual attempts', async () => {
  const { executor } = setUp({}, new Executor().withRetries(3));
  const call = (index) =>
    sleep(20 * index).then(() =>
      executor.executeSettled(() => (index % 50 === 7 ? Promise.reject(limited()) : sleep(100))),
    );
  const attempts = (await finish(times(2000, call)))
    .filter(({ ok }) => !ok)
    .map(({ attempts }) => attempts);
  expect([attempts.length, Math.max(...attempts), attempts.at(-1)]).toEqual([40, 6, 4]);
});

test('beside perKey throttles, one that all keys share learns nothing', async () => {
  const { executor, throttle } = setUp({}, quick(3).withThrottle(perKey(() => new Throttle())));
  await meetLimit(executor, limited('30'), { key: 'a' });
  expect(throttle.snapshot().pausedFor).toBe(0);
  expect(
    await finish(['a', 'b'].map((key) => executor.execute(() => Date.now(), { key }))),
  ).toEqual([30_000, 0]);
});
