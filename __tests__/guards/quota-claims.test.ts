// Figures that are wrong, or are about other calls.
import { perKey, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { createRetryableFetch } from 'retry-executor/http';
import { fixedWindow } from '../simulation/limiters.mjs';
import { quick, sleep } from '../support/operations';
import { finish, limited, meetLimit, setUp, times } from '../support/throttled';

const EPOCH = 1.8e12;
const now = () => Date.now() - EPOCH;

beforeEach(() => {
  jest.useFakeTimers({ now: EPOCH });
});

/** Answers in 50 ms. `resetOf` writes the milliseconds that are left of the window. */
function route(quota, length, resetOf = (left) => Math.ceil(left / 1000), more = {}) {
  const window = fixedWindow(quota, length, { fromFirstHit: true });
  return jest.fn(() => {
    const wait = window.waitAt(now());
    if (!wait) window.take();
    const { remaining, reset } = window.stateAt(now());
    const headers = {
      'x-ratelimit-limit': `${quota}`,
      'x-ratelimit-remaining': `${remaining}`,
      'x-ratelimit-reset': `${resetOf(reset)}`,
      ...(wait && { 'retry-after': `${Math.ceil(wait / 1000)}` }),
      ...more,
    };
    return sleep(50, new Response('', { status: wait ? 429 : 200, headers }));
  });
}

const plain = () => sleep(50, new Response(''));
const servedOf = (ends) => ends.filter(({ ok }) => ok).length;

describe('one route has spent its 5 in 15 minutes, and another states nothing', () => {
  test('the other is served', async () => {
    const [{ executor }, login] = [setUp(), route(5, 900_000)];
    await finish(times(5, () => executor.execute(login)));
    expect(servedOf(await finish(times(100, () => executor.executeSettled(plain))))).toBe(100);
    expect(now()).toBeLessThan(2000);
  });

  test('and goes on being so while the first is refused', async () => {
    const [{ executor }, login] = [setUp(undefined, quick(0)), route(5, 900_000)];
    const ends = await finish(
      times(200, (index) =>
        sleep(100 * index).then(() => executor.executeSettled(index % 2 ? plain : login)),
      ),
    );
    expect(servedOf(ends)).toBe(105);
  });
});

test('one host’s spent quota does not reach another through a shared throttle', async () => {
  const executor = quick(3)
    .withClassifier(httpErrors)
    .withThrottle(perKey(() => new Throttle()))
    .withThrottle(new Throttle());
  const spent = route(5, 3_600_000);
  await finish(times(20, () => executor.executeSettled(spent, { key: 'a' })));
  const ends = await finish(times(20, () => executor.executeSettled(plain, { key: 'b' })));
  expect(servedOf(ends)).toBe(20);
});

test.each([
  ['milliseconds left', (left) => left],
  ['microseconds since the epoch', (left) => 1000 * (Date.now() + left)],
])('a reset in %s gives way to a true Retry-After', async (_, resetOf) => {
  const [{ executor }, service] = [setUp(), route(100, 10_000, resetOf)];
  expect(servedOf(await finish(times(720, () => executor.executeSettled(service))))).toBe(720);
  expect(now()).toBeLessThan(80_000);
  expect(service.mock.calls.length).toBeLessThan(760);
});

test('ten channels that share a bucket’s name, but not its limit, take a few seconds', async () => {
  const channels = times(10, () => route(5, 5000, undefined, { 'x-ratelimit-bucket': 'abc' }));
  const { executor } = setUp();
  const ends = await finish(
    times(50, (index) => executor.executeSettled(channels[Math.floor(index / 5)])),
  );
  expect([servedOf(ends), now()]).toEqual([50, expect.toBeBelow(3000)]);
});

test.each([
  ['frozen', () => 0],
  ['erratic', (call) => (call * 7919) % 13],
])('%s figures hold nobody for long', async (_, remainingAt) => {
  const { executor } = setUp();
  const headersAt = (call) => ({
    'ratelimit-remaining': `${remainingAt(call)}`,
    'ratelimit-reset': '3600',
  });
  const calls = times(2000, (call) =>
    executor.executeSettled(() => sleep(50, { headers: headersAt(call) })),
  );
  expect(servedOf(await finish(calls))).toBe(2000);
  expect(now()).toBeLessThan(4000);
});

describe('an hourly quota that is really spent', () => {
  test('refuses calls once a check has been refused, until reset()', async () => {
    const [{ executor, throttle }, service] = [setUp(), route(5, 3_600_000)];
    await finish(times(5, () => executor.execute(service)));
    expect(throttle.snapshot().pausedFor).toBe(0);
    const ends = await finish(times(10, () => executor.executeSettled(service)));
    expect(ends).toMatchObject(
      Array(10).fill({ stopReason: 'throttled', error: { retryAfter: 3_600_000 } }),
    );
    expect([service.mock.calls.length, throttle.snapshot().pausedFor]).toEqual([6, 3_600_000]);
    throttle.reset();
    expect(await executor.execute(() => 'ran')).toBe('ran');
  });

  test('is waited out under a long maxPause, by the calls that check it too', async () => {
    const [{ executor }, service] = [setUp({ maxPause: 7_200_000 }), route(50, 3_600_000)];
    const send = createRetryableFetch({ executor, fetch: service });
    const responses = await finish(times(120, () => send('http://a.test')));
    expect(responses.filter(({ ok }) => ok)).toHaveLength(120);
    expect([now(), service.mock.calls.length]).toEqual([
      expect.toBeBelow(7_210_000),
      expect.toBeBelow(150),
    ]);
  });
});

test('a pause of 57 years ends at the first check that is accepted', async () => {
  const { executor } = setUp();
  await meetLimit(executor, limited(`${EPOCH / 1000}`));
  expect(await executor.executeSettled(now)).toMatchObject({ stopReason: 'throttled' });
  jest.advanceTimersByTime(1000);
  expect(servedOf(await finish(times(20, () => executor.executeSettled(now))))).toBe(20);
});
