// On an executor that has httpErrors, a response with a retryable status is a failure.
import { Readable } from 'node:stream';
import axios from 'axios';
import { CircuitBreaker, failover, Hedge, retryEach, States, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { quick, rejection } from '../support/operations';
import { endless, reply, serve, until } from '../support/server';

const api = quick().withClassifier(httpErrors);

describe.each([
  ['execute', (fn) => api.execute(fn)],
  ['wrap', (fn) => api.wrap(fn)()],
  [
    'a timeout and a throttle',
    (fn) => api.withTimeout(5000).withThrottle(new Throttle()).execute(fn),
  ],
  ['a hedge', (fn) => api.withHedge(new Hedge()).execute(fn)],
  ['failover', (fn) => failover(api, ['only'], fn)],
])('through %s', (_, call) => {
  test.each([503, 429])('a %d is retried, and its socket is freed', async (status) => {
    const server = await serve(endless(status), 200);
    expect(await (await call(() => fetch(server.url))).text()).toBe('status 200');
    await until(() => server.held() === 0);
  });

  test('the last response is given unread', async () => {
    const server = await serve(503, 502, 504);
    const response = await call(() => fetch(server.url));
    expect([await response.text(), server.requests.length]).toEqual(['status 504', 3]);
  });
});

test('executeSettled and retryEach report it as a failure that holds the response', async () => {
  const { url } = await serve(503);
  const settled = await api.executeSettled(() => fetch(url));
  const { value: item } = await retryEach(api, [url], (url) => fetch(url)).next();
  for (const end of [settled, item]) {
    expect(end).toMatchObject({ ok: false, attempts: 3, stopReason: 'exhausted' });
    expect(await end.error.response.text()).toBe('status 503');
  }
});

test.each([
  ['a 404', () => new Response('', { status: 404 })],
  ['a 501', () => new Response('', { status: 501 })],
  ['a 507, which no classifier knows', () => new Response('', { status: 507 })],
  ['a value that only has a status', () => ({ status: 503, headers: {} })],
  [
    'a value that throws when it is read',
    () => ({
      get status() {
        throw new Error('no');
      },
    }),
  ],
])('%s is a result', async (_, fn) => {
  expect(await api.executeSettled(fn)).toMatchObject({ ok: true, attempts: 1 });
});

const unavailable = (headers?) => () => new Response('', { status: 503, headers });

test('without httpErrors, a 503 is a result', async () => {
  expect(await quick().executeSettled(unavailable())).toMatchObject({ ok: true, attempts: 1 });
});

test('a 503 that says not to retry is a failure all the same', async () => {
  expect(await api.executeSettled(unavailable({ 'x-should-retry': 'false' }))).toMatchObject({
    ok: false,
    attempts: 1,
    stoppedBy: 'classifier',
  });
});

test('a result comparator decides instead', async () => {
  const executor = api.withResultComparator(({ status }) => status === 202);
  expect(await executor.executeSettled(unavailable())).toMatchObject({ ok: true, attempts: 1 });
});

test('its hint is obeyed', async () => {
  const delays = [];
  const server = await serve(reply(429, { 'retry-after-ms': '30' }), 200);
  await api
    .withRandom(() => 0)
    .onRetry(({ delay }) => delays.push(delay))
    .execute(() => fetch(server.url));
  expect(delays).toEqual([30]);
});

test('it counts against a breaker', async () => {
  const executor = api.withCircuitBreaker(new CircuitBreaker({ minimumCalls: 2 }));
  expect((await rejection(executor.execute(unavailable()))).name).toBe('CircuitOpenError');
});

test('failover moves on from it', async () => {
  const [primary, backup] = [await serve(endless(503)), await serve(200)];
  expect((await failover(api, [primary.url, backup.url], (url) => fetch(url))).status).toBe(200);
  await until(() => primary.held() === 0);
});

test.each([
  [429, 2],
  [504, 1],
])('at most once, a POST that gets %d is sent %d times', async (status, requests) => {
  const server = await serve(status, 200);
  await api.withAtMostOnce().execute(() => fetch(server.url, { method: 'POST' }));
  expect(server.requests).toHaveLength(requests);
});

const anyStatus = { proxy: false, validateStatus: () => true };

test('at most once, a 429 that follows a redirect is no proof', async () => {
  const server = await serve(reply(303, { location: '/receipt' }), 429, 200);
  await api.withAtMostOnce().execute(() => axios.post(server.url, 'pay', anyStatus));
  expect(server.requests.map(({ method }) => method)).toEqual(['POST', 'GET']);
});

test('a response that shows a spent body is not followed by an empty upload', async () => {
  const [server, body] = [await serve(503, 200), Readable.from(['upload'])];
  const end = await api.executeSettled(() => axios.put(server.url, body, anyStatus));
  expect([end.stoppedBy, server.bodies()]).toEqual(['spent-body', ['upload']]);
});

describe('a catch', () => {
  const caught = async (handler) => {
    const server = await serve(endless(503));
    const executor = api.withRetries(0).withCatch(States.ALL, handler);
    return [await executor.execute(() => fetch(server.url)), server];
  };

  test('that does not pass the response on frees its socket', async () => {
    const [result, server] = await caught(({ response }) => response.status);
    expect(result).toBe(503);
    await until(() => server.held() === 0);
  });

  test.each([
    ['the response', ({ response }) => response],
    ['its body', ({ response }) => new Response(response.body)],
  ])('that passes %s on leaves it whole', async (_, handler) => {
    const [{ body }] = await caught(handler);
    expect(Buffer.from((await body.getReader().read()).value).toString()).toBe('part');
  });
});
