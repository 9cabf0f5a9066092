// The real frameworks are run in integration/clients/frameworks.mjs.
import { CircuitBreaker, failover, RetryStats, retryStream, States } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { withRetry } from 'retry-executor/http';
import { Workflow } from 'retry-executor/workflow';
import { alwaysThrows, isRetried, named, quick, rejection } from '../support/operations';
import { serve } from '../support/server';

const redirect = named('Error', { digest: 'NEXT_REDIRECT;replace;/done;307;' });

test.each([
  ['execute', (executor, fn) => executor.withCatch(States.ALL, () => 'caught').execute(fn)],
  ['withAtMostOnce', (executor, fn) => executor.withAtMostOnce().execute(fn)],
  ['withRetry', (executor, fn) => withRetry(fn, { executor })],
  ['failover', (executor, fn) => failover(executor, ['a', 'b'], fn)],
  ['retryStream', (executor, open) => retryStream(executor, { open }).next()],
  ['a workflow', (_, run) => new Workflow({ steps: [{ name: 'a', run }] }).run()],
])('a redirect passes through %s after one attempt, and is counted as nothing', async (_, call) => {
  const [fn, stats] = [alwaysThrows(redirect), new RetryStats()];
  const breaker = new CircuitBreaker({ minimumCalls: 1 });
  const executor = quick()
    .withClassifier(() => ({ kind: 'transient' }))
    .withErrorHandler(() => 'retry')
    .withCircuitBreaker(breaker)
    .withObserver(stats)
    .withErrorChannel();
  expect(await rejection(call(executor, fn))).toBe(redirect);
  expect(fn).toHaveBeenCalledTimes(1);
  expect([breaker.state, stats.snapshot(), executor.errorChannel.drain()]).toEqual([
    'closed',
    {},
    [],
  ]);
});

test('a thrown Response keeps its body', async () => {
  const thrown = await rejection(withRetry(alwaysThrows(new Response('gone', { status: 404 }))));
  expect(await thrown.text()).toBe('gone');
});

test('a redirect that a driver has wrapped is not retried either', async () => {
  const wrapped = new Error('Query failed', { cause: redirect });
  expect(await quick().executeSettled(alwaysThrows(wrapped))).toMatchObject({
    attempts: 1,
    stoppedBy: 'control-flow',
  });
});

test.each([
  ['a 503 that was made by hand', new Response('', { status: 503 })],
  ['a 429 that was made by hand', new Response('', { status: 429 })],
  ['a plain object with a status and a body', { status: 404, body: {} }],
  ['an error with a status and a location', named('Moved', { status: 302, location: '/' })],
  ['an error that Next.js has given a digest', named('Error', { digest: '2873450' })],
])('%s is a failure', async (_, thrown) => {
  expect(await isRetried(quick(), thrown)).toBe(true);
});

test('a thrown 404 that came from fetch is a failure, which a catch gets', async () => {
  const response = await fetch((await serve(404)).url);
  const executor = quick()
    .withClassifier(httpErrors)
    .withCatch(States.ALL, () => 'caught');
  expect(await executor.execute(alwaysThrows(response))).toBe('caught');
});
