import { failover, Hedge, RetryableError, retryStream, TimeoutError } from 'retry-executor';
import { retryingProcessor } from 'retry-executor/bullmq';
import { grpcErrors, httpErrors, postgresErrors, redisErrors } from 'retry-executor/classifiers';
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
import { deadUrl, drop, serve } from '../support/server';

const once = (classifier = httpErrors) => quick().withClassifier(classifier).withAtMostOnce();
const status = (status, fields?) => named('Error', { status, headers: {}, ...fields });
const refused = named('Error', { code: 'ECONNREFUSED' });
const reset = named('Error', { code: 'ECONNRESET' });

test.each([
  [true, httpErrors, refused],
  [
    true,
    httpErrors,
    new TypeError('fetch failed', { cause: new AggregateError([refused, { code: 'ENOTFOUND' }]) }),
  ],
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
  [true, grpcErrors, { code: 8, details: 'quota' }],
  [false, grpcErrors, { code: 8, details: 'Bandwidth exhausted or memory limit exceeded' }],
  [false, grpcErrors, { code: 14, details: 'Connection dropped' }],
  [false, grpcErrors, { code: 10, rawMessage: 'aborted', details: [], cause: reset }],
  [true, postgresErrors, { code: '40001' }],
  [false, postgresErrors, { code: '57P01' }],
  [false, postgresErrors, new Error('Query read timeout')],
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
  const post = ({ attempt }) => fetch(attempt > 1 ? server.url : dead, { method: 'POST' });
  await rejection(withRetry(post, { executor: quick().withAtMostOnce() }));
  expect(server.requests).toHaveLength(1);
});

test('streams and BullMQ refuse it', () => {
  expect(() => retryStream(once(), { open: never })).toThrow(/retryStream: .*withAtMostOnce/);
  expect(() => retryingProcessor(once(), never)).toThrow(/retryingProcessor: .*withAtMostOnce/);
});
