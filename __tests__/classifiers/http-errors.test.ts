import MockAdapter from 'axios-mock-adapter';
import { CircuitBreaker, Executor } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { withRetry } from 'retry-executor/http';
import { axiosWith, CLIENTS, fetchWith } from '../support/clients';
import { named, quick, rejection, sleep, throwsInTurn } from '../support/operations';
import { drop, endless, reply, serve, until } from '../support/server';

const date = 'Sun, 06 Nov 1994 08:49:37 GMT';
const inHalfAMinute = Date.parse(date) / 1000 + 30;

const tokens = (limit, remaining, reset) => ({
  'x-ratelimit-limit-tokens': `${limit}`,
  'x-ratelimit-remaining-tokens': `${remaining}`,
  'x-ratelimit-reset-tokens': reset,
});

test.each([
  [400, {}, 'permanent'],
  [403, {}, 'permanent'],
  [501, {}, 'permanent'],
  [507, {}, undefined],
  ...[408, 521, 522, 523, 524].map((status) => [status, {}, 'transient']),
  [529, {}, 'throttled'],
  [503, { 'Retry-After': '2.5' }, 'transient', 2500],
  [429, { 'retry-after-ms': '0', 'retry-after': '1' }, 'throttled', 1000],
  [429, { 'retry-after-ms': '0' }, 'throttled', 0],
  [429, tokens(5000, 0, '55s'), 'throttled', 11_000],
  [429, tokens(5000, 1000, '44s'), 'throttled', 11_000],
  [429, tokens(500, 0, '55s'), 'throttled', 55_000],
  [429, tokens(5000, 4000, '11s'), 'throttled'],
  [429, { 'x-ms-retry-after-ms': '150' }, 'throttled', 150],
  [429, { RateLimit: '"a";r=0;t=30' }, 'throttled', 30_000],
  [429, { RateLimit: '"day";r=7;t=9000, "a";r=0;t=30' }, 'throttled', 30_000],
  [429, { RateLimit: 'limit=10, remaining=0, reset=30' }, 'throttled', 30_000],
  [429, { 'RateLimit-Reset': '30' }, 'throttled', 30_000],
  [429, { 'X-RateLimit-Reset': '30' }, 'throttled', 30_000],
  [
    429,
    {
      'X-RateLimit-Reset': `${inHalfAMinute + 1e9}`,
      date: new Date(Date.parse(date) + 1e12).toUTCString(),
    },
    'throttled',
    30_000,
  ],
  [429, { 'X-RateLimit-Reset': '3000', 'X-RateLimit-Remaining': '12' }, 'throttled'],
  [429, { 'X-RateLimit-Reset': '30', 'Retry-After': '1' }, 'throttled', 1000],
  [503, { 'X-RateLimit-Reset': '30' }, 'transient'],
  [429, { 'x-amz-retry-after': '1500' }, 'throttled', 1500],
  [429, { 'Retry-After-short': '2', 'Retry-After-long': '7' }, 'throttled', 7000],
  [429, { 'x-ratelimit-reset-requests': '6m0s' }, 'throttled', 360_000],
  [429, { 'x-ratelimit-reset-requests': '1h2m3.5s20ms' }, 'throttled', 3_723_520],
  [
    429,
    {
      'x-ratelimit-limit-requests': '60',
      'x-ratelimit-remaining-requests': '0',
      'x-ratelimit-reset-requests': '6m0s',
    },
    'throttled',
    6000,
  ],
  [
    429,
    {
      'anthropic-ratelimit-requests-limit': '10',
      'anthropic-ratelimit-requests-remaining': '0',
      'anthropic-ratelimit-requests-reset': '1994-11-06T08:50:37Z',
      date,
    },
    'throttled',
    6000,
  ],
  [429, { 'X-RateLimit-Reset': '1994-11-06T08:50Z', date }, 'throttled', 23_000],
  [
    429,
    { 'X-RateLimit-Reset': '2000000000.5', 'X-RateLimit-Reset-After': '1.5' },
    'throttled',
    1500,
  ],
  [429, { 'X-RateLimit-Reset-short': '4', 'X-RateLimit-Remaining-short': '0' }, 'throttled', 4000],
  [429, { 'X-RateLimit-Reset': '-1', 'x-ratelimit-reset-tokens': '1.2.3s' }, 'throttled'],
  [403, { 'Retry-After': '3' }, 'throttled', 3000],
  [403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '5' }, 'throttled', 5000],
  [500, { 'x-should-retry': 'false' }, 'permanent'],
  [400, { 'x-should-retry': 'true' }, 'transient'],
  [409, { 'stripe-should-retry': 'true' }, 'conflict'],
])('%d with %j is %s', (status, headers, ...[kind, retryAfter]) => {
  const shapes = [
    { status, headers },
    { response: new Response(null, { status, headers }) },
    { cause: { statusCode: status, responseHeaders: headers } },
  ];
  const seen = shapes.map(httpErrors).map((known) => [known?.kind, known?.retryAfter]);
  expect(seen).toEqual(Array(3).fill([kind, retryAfter]));
});

test.each([
  [named('Error', { message: 'Network connection lost.', retryable: true }), 'transient'],
  [named('Error', { code: 'ERR_STREAM_PREMATURE_CLOSE' }), 'transient'],
  [
    named('AxiosError', {
      message: 'maxContentLength size of -1 exceeded',
      code: 'ERR_BAD_RESPONSE',
    }),
    'transient',
  ],
  [new TypeError('fetch failed', { cause: { code: 'UND_ERR_INFO' } }), 'transient'],
  [named('HttpError', { status: 500, cause: { code: 'CERT_HAS_EXPIRED' } }), 'permanent'],
  [named('ApiError', { status: 429 }), 'throttled'],
])('%p is %s', (error, kind) => {
  expect(httpErrors(error).kind).toBe(kind);
});

test('thirty calls that get one hint do not return together', async () => {
  const delays = new Set();
  const controller = new AbortController();
  const options = {
    signal: controller.signal,
    onRetry: (_attempt, _error, delay) => delays.add(delay),
  };
  const calls = Array.from({ length: 30 }, () =>
    withRetry(throwsInTurn({ status: 429, headers: { 'retry-after': '2' } }), options),
  );
  await sleep(1);
  controller.abort();
  await Promise.allSettled(calls);
  expect([delays.size > 15, Math.min(...delays) >= 2000, Math.max(...delays) <= 2200]).toEqual([
    true,
    true,
    true,
  ]);
});

test('axios-mock-adapter’s bare replies and network errors are retried', async () => {
  const api = axiosWith({});
  new MockAdapter(api).onGet().replyOnce(503).onGet().networkErrorOnce().onGet().replyOnce(200);
  expect((await api.get('/')).status).toBe(200);
});

test('the executor’s own classifier comes first, and an unknown 5xx closes no breaker', async () => {
  const custom = quick().withClassifier(({ status }) => status === 418 && { kind: 'transient' });
  expect((await fetchWith({ executor: custom })((await serve(418, 200)).url)).status).toBe(200);

  const breaker = new CircuitBreaker({ window: 2, minimumCalls: 2, failureRate: 1 });
  const [send, { url }] = [
    fetchWith({ executor: quick(0).withCircuitBreaker(breaker) }),
    await serve(503, 530, 503),
  ];
  for (let call = 0; call < 3; call++) await send(url);
  expect(breaker.state).toBe('open');
});

describe.each(CLIENTS)('%s', (_, create) => {
  const post = { method: 'POST', body: 'pay' };
  const keyed = { ...post, headers: { 'Idempotency-Key': 'k' } };

  test.each([
    ['a 409 to our re-send of a keyed POST is retried', keyed, [drop, 409, 200], 200],
    ['a 409 to the first send is final', keyed, [409, 200], 409],
    ['a 409 to a retry with no key is final', { method: 'PUT' }, [503, 409, 200], 409],
    ['x-should-retry: false is final', {}, [reply(500, { 'x-should-retry': 'false' }), 200], 500],
  ])('%s', async (_, init, steps, status) => {
    expect((await create()((await serve(...steps)).url, init)).status).toBe(status);
  });

  test.each([401, 425])('a POST that got %d is re-sent if shouldRetry says so', async (status) => {
    const [server, shouldRetry] = [await serve(status, 200), jest.fn(() => true)];
    const beforeRetry = (request) => request.headers.set('authorization', 'fresh');
    expect((await create({ shouldRetry, beforeRetry })(server.url, post)).status).toBe(200);
    expect([server.requests[1].headers.authorization, shouldRetry.mock.calls[0][1]]).toEqual([
      'fresh',
      1,
    ]);
  });

  test.each(['withMaxDuration', 'withTimeout'])(
    '%s(Infinity) holds no failed body through the wait',
    async (limit) => {
      const [server, controller] = [await serve(endless(503)), new AbortController()];
      const executor = new Executor().withDelay(60_000)[limit](Infinity);
      const error = rejection(create({ executor })(server.url, { signal: controller.signal }));
      await until(() => server.requests.length === 1 && server.held() === 0);
      controller.abort();
      await error;
    },
  );
});

test('a response whose comparator outlasts the timeout is freed', async () => {
  const server = await serve(endless(202));
  const executor = quick(0)
    .withTimeout(1500)
    .withResultComparator(() => sleep(1600, true));
  await rejection(withRetry(() => fetch(server.url), { executor }));
  await until(() => server.held() === 0);
});
