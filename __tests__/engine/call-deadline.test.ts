import {
  CircuitBreaker,
  failover,
  retryBatch,
  retryStream,
  States,
  Throttle,
  TimeoutError,
} from 'retry-executor';
import { createRetryableFetch, withRetry } from 'retry-executor/http';
import { axiosWith } from '../support/clients';
import { alwaysThrows, never, play, quick, rejection, sleep } from '../support/operations';
import { finish, times } from '../support/throttled';

const URL = 'http://127.0.0.1/';

beforeEach(() => {
  jest.useFakeTimers({ now: 0, doNotFake: ['nextTick', 'queueMicrotask'] });
});

describe.each([
  ['execute', (executor, fn, options) => executor.execute(fn, options)],
  [
    'executeSettled',
    (executor, fn, options) =>
      executor.executeSettled(fn, options).then(({ error }) => Promise.reject(error)),
  ],
  ['withRetry', (executor, fn, options) => withRetry(fn, { executor, ...options })],
  ['failover', (executor, fn, options) => failover(executor, ['a', 'b'], fn, options)],
  ['retryStream', (executor, open, options) => retryStream(executor, { open }, options).next()],
  [
    'retryBatch',
    (executor, fn, options) =>
      retryBatch(executor, [1], fn, options).catch(({ cause }) => Promise.reject(cause)),
  ],
  [
    'the fetch client',
    (executor, fetch, retry) => createRetryableFetch({ executor, fetch })(URL, { retry }),
  ],
  [
    'the axios client',
    (executor, adapter, retry) => axiosWith({ adapter }, { executor }).get(URL, { retry }),
  ],
])('the deadline of one call of %s', (_, call) => {
  test.each([
    [quick(), 250, 250],
    [quick().withDeadline(1000), 250, 250],
    [quick().withDeadline(1000), 5000, 1000],
    [quick().withDeadline(1000), undefined, 1000],
  ])('can only shorten the executor’s (%#)', async (executor, deadline, elapsed) => {
    const [error] = await finish([rejection(call(executor, never, { deadline }))]);
    expect([error, Date.now()]).toEqual([expect.any(TimeoutError), elapsed]);
  });

  test.each([0, -5])('ends it without running if it is %d', async (deadline) => {
    const fn = jest.fn();
    const error = await rejection(call(quick().withThrottle(new Throttle()), fn, { deadline }));
    expect([error.name, fn.mock.calls]).toEqual(['TimeoutError', []]);
  });

  test('must be a number', async () => {
    await expect(async () => call(quick(), never, { deadline: NaN })).rejects.toThrow(
      /deadline: expected a number, got NaN/,
    );
  });
});

test('timeLeft shows it', async () => {
  expect(
    await quick()
      .withTimeout(900)
      .execute(({ timeLeft }) => timeLeft, { deadline: 250 }),
  ).toBe(250);
});

test.each([
  ['cuts short', () => sleep(40)],
  ['the service gives up at', ({ timeLeft }) => sleep(timeLeft - 1).then(alwaysThrows('too late'))],
])('attempts that it %s count for nothing in a breaker or a throttle', async (_, fn) => {
  const [breaker, throttle] = [new CircuitBreaker(), new Throttle()];
  const executor = quick(0).withCircuitBreaker(breaker).withThrottle(throttle);
  for (let round = 0; round < 5; round++) {
    await finish(times(10, () => executor.executeSettled(fn, { deadline: 10 })));
  }
  expect([breaker.snapshot().calls, throttle.snapshot().concurrency >= 10]).toEqual([0, true]);
});

test('the executor’s own timeout still counts under it', async () => {
  const breaker = new CircuitBreaker();
  await play(quick(0).withTimeout(10).withCircuitBreaker(breaker), never, { deadline: 50 });
  expect(breaker.snapshot().failures).toBe(1);
});

test.each([
  [false, 1],
  [{ maxRetries: 1 }, 2],
  [0, 4],
])('the fetch client, given retry: %j, sends %d requests', async (retry, requests) => {
  const fetch = jest.fn(async () => new Response('', { status: 503 }));
  await finish([createRetryableFetch({ fetch })(URL, { retry, cache: 'no-store' })]);
  const passedOn = fetch.mock.calls.map(([, init]) => [init.cache, init.retry]);
  expect(passedOn).toEqual(Array(requests).fill(['no-store', retry === 0 ? 0 : undefined]));
});

test('queued is the time that a call has waited for guards, over all its attempts', async () => {
  const heard = [];
  const note = ({ queued }) => heard.push(queued);
  const executor = quick(1)
    .withDelay(100)
    .withThrottle(new Throttle({ rate: 1, learn: false }))
    .onSuccess(note)
    .onGiveUp(note);
  const ends = await finish([
    executor.executeSettled(() => 1),
    executor.executeSettled(alwaysThrows('x')),
  ]);
  expect([ends.map(({ queued }) => queued), heard]).toEqual([
    [0, 1900],
    [0, 1900],
  ]);
});

test('a catch is told the key and the meta', async () => {
  const executor = quick(0).withCatch(States.ALL, (_, { key, meta }) => [key, meta]);
  expect(await executor.execute(alwaysThrows('x'), { key: 'a', meta: 7 })).toEqual(['a', 7]);
});
