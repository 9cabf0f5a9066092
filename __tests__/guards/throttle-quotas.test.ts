import { retryStream } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';
import { alwaysThrows, quick, sleep } from '../support/operations';
import { finish, setUp, times } from '../support/throttled';

const stating = (remaining, reset = 30, more = {}) => ({
  'x-ratelimit-limit': '100',
  'x-ratelimit-remaining': String(remaining),
  'x-ratelimit-reset': String(reset),
  ...more,
});

const tokensLeft = (remaining) => ({
  'x-ratelimit-limit-tokens': '10000',
  'x-ratelimit-remaining-tokens': String(remaining),
  'x-ratelimit-reset-tokens': `${10_000 - remaining}ms`,
});

const now = () => Date.now();

/** Makes one call for each set of headers, in turn. */
async function hear(executor, ...answers) {
  for (const headers of answers) await executor.execute(() => ({ headers }));
}

/** A refusal bears a quota out, and a second later its window or its bucket has room again. */
async function prove(executor, headers = stating(0, 1)) {
  jest.setSystemTime(now() - 1000);
  await executor
    .withRetries(0)
    .executeSettled(alwaysThrows({ status: 429, headers }), { cost: { tokens: 100 } });
  jest.advanceTimersByTime(1000);
}

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
});

test('it stays within what is left, counting the calls in flight, and goes on at the reset', async () => {
  const { executor, throttle } = setUp();
  await prove(executor);
  await hear(executor, stating(4), stating(3));
  expect(throttle.snapshot().quotas).toEqual({ requests: { remaining: 3, changesIn: 30_000 } });
  const calls = times(5, () => executor.execute(() => sleep(40_000, now())));
  expect(await finish(calls)).toEqual([0, 0, 0, 30_000, 30_000]);
});

test.each([
  ['headers', (headers) => ({ headers: new Headers(headers) })],
  ['response.headers', (headers) => ({ response: { headers } })],
  ['lastResponse.headers', (headers) => ({ lastResponse: { headers } })],
  ['an error', (headers) => Promise.reject({ response: { status: 404, headers } })],
])('it finds them on %s', async (_, answer) => {
  const { executor, throttle } = setUp();
  await executor.executeSettled(() => answer(stating(7)));
  expect(throttle.snapshot().quotas.requests.remaining).toBe(7);
});

test.each([
  [
    'the fetch client',
    (executor, answer) =>
      createRetryableFetch({ executor, fetch: async () => answer })('http://a.test'),
  ],
  [
    'a stream’s first item',
    (executor, answer) => retryStream(executor, { open: () => [answer] }).next(),
  ],
  [
    'a stream’s source',
    (executor, { headers }) =>
      retryStream(executor, { open: () => Object.assign([1], { headers }) }).next(),
  ],
])('and through %s', async (_, call) => {
  const { executor, throttle } = setUp();
  await call(executor, new Response('', { headers: stating(7) }));
  expect(throttle.snapshot().quotas.requests.remaining).toBe(7);
});

test('a result whose getters throw or would use up a stream is returned untouched', async () => {
  const read = jest.fn(() => JSON.parse('{'));
  const streaming = Object.defineProperty({ consumeStream() {} }, 'response', { get: read });
  const hostile = new Proxy(
    {},
    { get: (_, key) => (key === 'then' ? undefined : JSON.parse('{')) },
  );
  const { executor } = setUp();
  expect((await executor.execute(() => streaming)) === streaming).toBe(true);
  expect((await executor.execute(() => hostile)) === hostile).toBe(true);
  expect(read).not.toHaveBeenCalled();
});

test('a bucket is waited for only until the cost fits', async () => {
  const { executor } = setUp();
  await prove(executor, tokensLeft(0));
  for (const left of [500, 0]) {
    await executor.execute(() => ({ headers: tokensLeft(left) }), { cost: { tokens: 500 } });
  }
  expect(await finish([executor.execute(now, { cost: { tokens: 700 } })])).toEqual([700]);
});

test('once a higher priority has used a bucket, lower ones leave a little in it', async () => {
  const { executor } = setUp();
  const [urgent, cost] = [executor.withPriority(1), { tokens: 150 }];
  await prove(executor, tokensLeft(0));
  await urgent.execute(() => ({ headers: tokensLeft(450) }), { cost: { tokens: 550 } });
  for (const left of [300, 150]) {
    await urgent.execute(() => ({ headers: tokensLeft(left) }), { cost });
  }
  const calls = [
    executor.execute(now, { cost }),
    sleep(20).then(() => urgent.execute(now, { cost })),
  ];
  expect(await finish(calls)).toEqual([350, 20]);
});

test('a bucket that is nearly full, and rounded up to full, keeps the rate that it had shown', async () => {
  const { executor } = setUp();
  const cost = { tokens: 100 };
  await prove(executor, tokensLeft(0));
  jest.advanceTimersByTime(9000);
  jest.setSystemTime(0);
  for (const headers of [
    tokensLeft(9900),
    { ...tokensLeft(10_000), 'x-ratelimit-reset-tokens': '1s' },
  ]) {
    await executor.execute(() => ({ headers }), { cost });
  }
  const calls = times(2, () => executor.execute(now, { cost: { tokens: 6000 } }));
  const [, second] = await finish(calls);
  expect(second).toBeGreaterThanOrEqual(2000);
  expect(second).toBeLessThan(5000); // it keeps a reserve too;
});

test('a refusal with most of a bucket left does not make retries wait for a full one', async () => {
  const { executor } = setUp({}, quick(1));
  await hear(executor, tokensLeft(7001));
  const started = executor.execute(({ attempt }) =>
    attempt > 1 ? now() : Promise.reject({ status: 429, headers: tokensLeft(7000) }),
  );
  expect((await finish([started]))[0]).toBeLessThan(100);
});

test.each([
  ['a cost that is always too low is corrected', { tokens: 10 }],
  ['a call with no cost is charged the mean', undefined],
])('%s', async (_, cost) => {
  const { executor, throttle } = setUp();
  for (let call = 1; call <= 60; call++) {
    await executor.execute(() => ({ headers: tokensLeft(10_000 - 100 * call) }), { cost });
  }
  times(10, () => executor.execute(() => sleep(5), { cost }));
  const charged = (4000 - throttle.snapshot().quotas.tokens.remaining) / 10;
  expect(Math.abs(charged - 100)).toBeLessThan(10);
});

test('a window of a minute, with its reset rounded up, is waited out under the default maxPause', async () => {
  jest.setSystemTime(2e12);
  const { executor } = setUp();
  await prove(executor);
  await hear(executor, stating(1, 2e9 + 61), stating(0, 2e9 + 61));
  expect(await finish([executor.execute(now)])).toEqual([2e12 + 61_000]);
});

test('one refusal that states a spent quota is believed at once', async () => {
  const { executor } = setUp({}, quick(0));
  await executor.executeSettled(alwaysThrows({ status: 429, headers: stating(0, 20) }));
  expect(await finish([executor.execute(now)])).toEqual([20_000]);
});

test('only the loosest resource holds calls back', async () => {
  const { executor } = setUp();
  const [core, search] = ['core', 'search'].map(
    (resource) => (left) => stating(left, 30, { 'x-ratelimit-resource': resource }),
  );
  await prove(executor, { ...search(0), 'x-ratelimit-reset': '1' });
  await hear(executor, core(50), search(1), core(49), search(0));
  expect(await finish(times(5, () => executor.execute(now)))).toEqual([0, 0, 0, 0, 0]);
});

test.each([
  ['negative', [stating(-1, 0), stating(-2)]],
  ['malformed', [stating('1e'), stating('none')]],
  ['huge', [stating('1'.padStart(900, '0')), stating('0'.repeat(900))]],
  ['cached', [stating(1, 30, { age: '5' }), stating(0, 30, { age: '5' })]],
])('figures that are %s hold nobody back', async (_, answers) => {
  const { executor } = setUp();
  await prove(executor);
  await hear(executor, ...answers);
  expect(await finish([executor.execute(now)])).toEqual([0]);
});

test('under learn: false it reads none', async () => {
  const { executor, throttle } = setUp({ learn: false });
  await hear(executor, stating(1), stating(0));
  expect([await executor.execute(now), throttle.snapshot().quotas]).toEqual([0, {}]);
});

const named = (suffix, limit, remaining, reset?) => ({
  [`x-ratelimit-limit-${suffix}`]: limit,
  [`x-ratelimit-remaining-${suffix}`]: remaining,
  ...(reset && { [`x-ratelimit-reset-${suffix}`]: reset }),
});

test.each([
  ['Azure’s reset in milliseconds', named('requests', '2500', '2499', '24'), 'requests', 24],
  ['Azure’s reset in seconds', named('requests', '6', '5', '10'), 'requests', 10_000],
  [
    'Azure’s renewal period',
    { ...named('requests', '100', '99'), 'x-ratelimit-renewalperiod-requests': '10' },
    'requests',
    100,
  ],
  ['Cerebras’s tokens', named('tokens-minute', '60000', '500', '11.5'), 'tokens', 11_500],
  ['Mistral’s requests', named('req-minute', '60', '30'), 'requests', 1000],
  [
    'IETF draft 12',
    { ratelimit: '"n";a=50;w=30', 'ratelimit-policy': '"n";q=100;w=60' },
    'requests',
    30_000,
  ],
])('it reads %s', async (_, headers, unit, changesIn) => {
  const { executor, throttle } = setUp();
  await hear(executor, headers);
  expect(throttle.snapshot().quotas).toEqual({ [unit]: expect.objectContaining({ changesIn }) });
});

test('the units that it remembers are bounded', async () => {
  const { executor, throttle } = setUp();
  const unit = (index) => [`anthropic-ratelimit-${'a'.repeat(index + 1)}-remaining`, '5'];
  await hear(executor, Object.fromEntries(times(100, unit)));
  expect(Object.keys(throttle.snapshot().quotas)).toHaveLength(8);
});

test('a resource that no answer has been about for long is forgotten', async () => {
  const { executor } = setUp();
  await prove(executor);
  await hear(
    executor,
    stating(99, 30, { 'x-ratelimit-resource': 'other' }),
    ...times(20, (index) => stating(19 - index)),
  );
  expect(await finish([executor.execute(now)])).toEqual([30_000]);
});
