// On an executor that has httpErrors, a response with a status of 400 or more is a failure.
import { Readable } from 'node:stream';
import axios from 'axios';
import {
  CircuitBreaker,
  failover,
  Hedge,
  retryEach,
  RetryStats,
  States,
  Throttle,
} from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { withRetry } from 'retry-executor/http';
import { fetchWith } from '../support/clients';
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
  ['a 304', () => new Response(null, { status: 304 })],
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

describe.each([400, 401, 404, 410, 501, 507])('a %d, which is not worth retrying,', (status) => {
  test('fails every item of a batch, after one request each', async () => {
    const [server, ends] = [await serve(status), []];
    for await (const end of retryEach(api, [1, 2, 3], () => fetch(server.url))) ends.push(end);
    const failed = { ok: false, stopReason: 'not-retryable', error: { response: { status } } };
    expect([ends, server.requests.length]).toMatchObject([[failed, failed, failed], 3]);
  });

  test.each([
    ['execute', (executor, url) => executor.execute(() => fetch(url))],
    ['withRetry', (executor, url) => withRetry(() => fetch(url), { executor })],
    ['the fetch client', (executor, url) => fetchWith({ executor })(url)],
  ])('is given unread by %s, and counted as a failure', async (_, send) => {
    const [server, stats] = [await serve(status), new RetryStats()];
    const response = await send(api.withObserver(stats), server.url);
    expect([await response.text(), server.requests.length]).toEqual([`status ${status}`, 1]);
    expect(stats.snapshot().default).toMatchObject({ successes: 0, failures: 1 });
  });

  test('reaches a catch, and a handler only if that names it', async () => {
    const answer = jest.fn(() => new Response('', { status }));
    const caught = api.withErrorHandler(() => 'retry').withCatch(status, () => 'caught');
    expect([await caught.execute(answer), answer.mock.calls.length]).toEqual(['caught', 1]);
    const named = await api.withErrorHandler(status, () => 'retry').executeSettled(answer);
    expect(named.attempts).toBe(3);
  });
});

test('a handler can retry fetch’s 423', async () => {
  const { url } = await serve(423, 200);
  const response = await api.withErrorHandler(423, () => 'retry').execute(() => fetch(url));
  expect(response.status).toBe(200);
});

test('a 404 is a success to a breaker', async () => {
  const breaker = new CircuitBreaker({ minimumCalls: 3 });
  const executor = api.withRetries(0).withCircuitBreaker(breaker);
  const states = [];
  for (const status of [404, 404, 503, 503]) {
    await executor.execute(() => new Response('', { status }));
    states.push(breaker.state);
  }
  expect(states).toEqual(['closed', 'closed', 'closed', 'open']);
});

test('failover moves on from a 401, and stops at a 404', async () => {
  const respond = (status) => new Response('', { status: Number(status) });
  expect((await failover(api, ['401', '404', '200'], respond)).status).toBe(404);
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
