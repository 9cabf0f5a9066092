import axios from 'axios';
import { failover, Hedge, RetryableError, retryStream, TimeoutError } from 'retry-executor';
import { retryingProcessor } from 'retry-executor/bullmq';
import {
  grpcErrors,
  httpErrors,
  mysqlErrors,
  postgresErrors,
  redisErrors,
} from 'retry-executor/classifiers';
import { withRetry } from 'retry-executor/http';
import { fetchWith } from '../support/clients';
import {
  isRetried,
  named,
  never,
  play,
  quick,
  rejection,
  sleep,
  throwsInTurn,
} from '../support/operations';
import { deadUrl, drop, reply, serve } from '../support/server';

const once = (classifier = httpErrors) => quick().withClassifier(classifier).withAtMostOnce();
const status = (status, fields?) => named('Error', { status, headers: {}, ...fields });
const refused = named('Error', { code: 'ECONNREFUSED' });
const reset = named('Error', { code: 'ECONNRESET' });

test.each([
  [true, httpErrors, refused],
  [
    true,
    httpErrors,
    new Error('wrapped', { cause: new AggregateError([refused, { code: 'ENOTFOUND' }]) }),
  ],
  [false, httpErrors, new TypeError('fetch failed', { cause: refused })],
  [false, httpErrors, named('SomeClientThatRetries', { cause: refused })],
  [
    false,
    httpErrors,
    Object.assign(new Error("insert 'REFUSED_STREAM' - read"), { code: 'ECONNRESET' }),
  ],
  [false, httpErrors, status(502, { code: 'insufficient_quota' })],
  [false, httpErrors, status(409, { responseBody: '{"row":{"type":"Throttled"}}' })],
  [false, httpErrors, status(403, { message: 'Cannot post "a secondary rate limit"' })],
  [true, httpErrors, status(429)],
  [true, httpErrors, status(400, { name: 'ThrottlingException' })],
  [true, httpErrors, new RetryableError(status(500))],
  [false, httpErrors, reset],
  [false, httpErrors, new AggregateError([refused, reset])],
  [false, httpErrors, new AggregateError([status(429), status(500)])],
  [false, httpErrors, new TimeoutError('Deadline of 5 ms passed', { cause: refused })],
  [false, httpErrors, status(408)],
  [false, httpErrors, status(529)],
  [false, httpErrors, status(503, { name: 'SlowDown' })],
  [false, httpErrors, status(500, { headers: { 'x-should-retry': 'true' } })],
  [false, httpErrors, status(429, { $metadata: { attempts: 2 } })],
  [false, httpErrors, { response: { status: 429, headers: {}, redirected: true } }],
  [false, httpErrors, new Error('unknown')],
  [true, grpcErrors, { code: 14, details: 'No connection established. Last error: refused' }],
  [false, grpcErrors, { code: 8, details: 'quota' }],
  [false, grpcErrors, { code: 10, details: 'aborted' }],
  [false, grpcErrors, { code: 8, details: 'Bandwidth exhausted or memory limit exceeded' }],
  [false, grpcErrors, { code: 14, details: 'Connection dropped' }],
  [false, grpcErrors, { code: 10, rawMessage: 'aborted', details: [], cause: reset }],
  [true, postgresErrors, { code: '40001' }],
  [false, postgresErrors, { code: '57P01' }],
  [false, postgresErrors, new Error('Query read timeout')],
  [false, postgresErrors, new Error('Bad row: upstream connection timeout')],
  [false, postgresErrors, new Error('Bad row: a - timeout expired')],
  [false, postgresErrors, { code: '40P01', query: 'CALL settle()' }],
  [true, mysqlErrors, { errno: 1213 }],
  [true, mysqlErrors, { errno: 1040 }],
  [false, mysqlErrors, { errno: 1213, sql: 'call settle()' }],
  [false, mysqlErrors, { errno: 1180 }],
  [false, mysqlErrors, { errno: 2013 }],
  [false, redisErrors, new Error('BUSY the account is locked')],
  [true, redisErrors, new Error('LOADING Redis is loading the dataset in memory')],
  [false, redisErrors, new Error('OOM command not allowed script: 1a, on @user_script:2.')],
  [false, redisErrors, new Error('Command timed out')],
])('retried: %p, by %p, for %j (%#)', async (retried, classifier, error) => {
  expect(await isRetried(once(classifier), error)).toBe(retried);
});

test('a classifier of your own can give the proof, to the fetch client too', async () => {
  const nginx = ({ status }) => status === 503 && { kind: 'throttled', notApplied: true };
  expect(await isRetried(once(nginx), status(503))).toBe(true);
  const send = fetchWith({ executor: quick().withClassifier(nginx) });
  expect((await send((await serve(503, 200)).url, { method: 'POST' })).status).toBe(200);
});

test('one that says nothing of it does not stop the fetch client from re-sending after a 429', async () => {
  const send = fetchWith({ executor: quick().withClassifier(() => ({ kind: 'throttled' })) });
  expect((await send((await serve(429, 200)).url, { method: 'POST' })).status).toBe(200);
});

test.each([
  [
    'a handler',
    (executor) => executor.withErrorHandler(500, () => 'retry'),
    throwsInTurn(status(500)),
  ],
  ['a timeout', (executor) => executor.withTimeout(5), never],
  ['a poll', (executor) => executor.withResultComparator(() => true), () => 1],
  ['a hedge', (executor) => executor.withHedge(new Hedge({ after: 1 })), () => sleep(50)],
])('%s makes no second run', async (_, configure, operation) => {
  const fn = jest.fn(operation);
  await play(configure(once()), fn);
  expect(fn).toHaveBeenCalledTimes(1);
});

test.each([
  [status(429), 'b'],
  [status(401), 'b'],
  [status(503), 'failed'],
])('failover moves on only where nothing was applied (%#)', async (error, expected) => {
  const fn = (key) => (key === 'a' ? Promise.reject(error) : key);
  expect(await failover(once(), ['a', 'b'], fn).catch(() => 'failed')).toBe(expected);
});

test('withRetry re-sends after a refused connection, and not after a lost reply', async () => {
  const [dead, server] = [await deadUrl(), await serve(drop, 200)];
  const post = ({ attempt }) => axios.post(attempt > 1 ? server.url : dead, '', { proxy: false });
  await rejection(withRetry(post, { executor: quick().withAtMostOnce() }));
  expect(server.requests).toHaveLength(1);
});

test('plain fetch is not re-sent after a 303 to a port that is closed', async () => {
  const server = await serve(reply(303, { location: await deadUrl() }));
  await rejection(once().execute(() => fetch(server.url, { method: 'POST' })));
  expect(server.requests).toHaveLength(1);
});

test.each([
  ['manual', 3],
  ['follow', 1],
])('the fetch client knows what redirect: %p rules out', async (redirect, attempts) => {
  const counted = jest.fn(fetch);
  const send = fetchWith({ executor: once(), fetch: counted });
  await rejection(send(await deadUrl(), { method: 'POST', redirect }));
  expect(counted).toHaveBeenCalledTimes(attempts);
});

test('streams and BullMQ refuse it', () => {
  expect(() => retryStream(once(), { open: never })).toThrow(/retryStream: .*withAtMostOnce/);
  expect(() => retryingProcessor(once(), never)).toThrow(/retryingProcessor: .*withAtMostOnce/);
});
