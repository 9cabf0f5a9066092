import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundleSize } from '../support/bundle-size.mjs';
import { node, ROOT } from '../support/run';

const NAMES = {
  'retry-executor': [
    'Backoff',
    'CircuitBreaker',
    'CircuitOpenError',
    'Executor',
    'Hedge',
    'PermanentError',
    'RejectedError',
    'RetryBudget',
    'RetryStats',
    'RetryableError',
    'States',
    'Throttle',
    'ThrottledError',
    'TimeoutError',
    'UnexpectedResultError',
    'UnfinishedBatchError',
    'boundedDelayBackoff',
    'decorrelatedJitterBackoff',
    'errorWhere',
    'exponentialDelayBackoff',
    'failover',
    'fibonacciBackoff',
    'fixedDelayBackoff',
    'linearBackoff',
    'perKey',
    'retryBatch',
    'retryConstant',
    'retryEach',
    'retryExponential',
    'retryFibonacci',
    'retryStream',
    'retrying',
    'sequenceBackoff',
    'toErrorOutput',
    'uniformRandomBackoff',
  ],
  'retry-executor/http': ['createRetryableFetch', 'parseRetryAfter', 'withRetry'],
  'retry-executor/classifiers': [
    'grpcErrors',
    'httpErrors',
    'mysqlErrors',
    'postgresErrors',
    'redisErrors',
  ],
  'retry-executor/axios': ['attachRetry', 'createRetryableAxiosInstance'],
  'retry-executor/workflow': ['Workflow', 'WorkflowError', 'WorkflowFailedError'],
  'retry-executor/otel': ['observeGuards', 'otelObserver'],
  'retry-executor/redis': ['redisStore'],
  'retry-executor/bullmq': ['retryingProcessor'],
};

async function evaluate(body) {
  const script = `(async () => { ${body} })().then((value) => console.log(JSON.stringify(value)))`;
  return JSON.parse(await node(['--eval', script]));
}

test.each(Object.entries(NAMES))(
  '%s exports just its names, by import and by require',
  async (entry, names) => {
    const both = await evaluate(
      `return [await import('${entry}'), require('${entry}')].map((m) => Object.keys(m).sort())`,
    );
    expect(both).toEqual([names, names]);
  },
);

test('the ESM and the CommonJS copy know each other’s markers and executors', async () => {
  const results = await evaluate(`
    const [esm, cjs] = [await import('retry-executor'), require('retry-executor')];
    const executor = new esm.Executor().withDelay(0).withError('Nothing');
    const marked = await executor.executeSettled(({ attempt }) => {
      throw attempt === 1 ? new cjs.RetryableError('again') : new cjs.PermanentError('no');
    });
    return [marked.errors, await require('retry-executor/http').withRetry(() => 1, { executor })];
  `);
  expect(results).toEqual([['again', 'no'], 1]);
});

test('entries share one copy of the core', async () => {
  const shared = await evaluate(`
    const [{ TimeoutError }, { Workflow }] = await Promise.all([import('retry-executor'), import('retry-executor/workflow')]);
    const steps = [{ name: 'a', timeout: 1, run: () => new Promise(() => {}) }];
    return new Workflow({ steps }).run().catch((error) => error.cause instanceof TimeoutError);
  `);
  expect(shared).toBe(true);
});

test('a stack trace leads to the source, which the source maps hold', async () => {
  const script = `try { new (require('retry-executor').Executor)().withRetries(-1) } catch (error) { console.log(error.stack) }`;
  expect(await node(['--enable-source-maps', '--eval', script])).toMatch(
    /withRetries \(.*src.executor\.ts:\d+/,
  );
  const map = JSON.parse(readFileSync(join(ROOT, 'dist/index.mjs.map'), 'utf8'));
  expect(map.sourcesContent.join()).toContain('export class CircuitBreaker extends Guard');
  expect(map.sources.filter((path) => !path.startsWith('../src/'))).toEqual([]);
});

test('an unreferenced wait lets the process exit', async () => {
  const script = `new (require('retry-executor').Executor)().withUnrefTimers().withDelay(1e9).execute(() => { console.log('tried'); throw 1 })`;
  expect(await node(['--eval', script])).toBe('tried');
});

test.each([
  ['Executor', 'index', 16_500],
  ['createRetryableFetch', 'http', 19_500],
])('a bundle of %s holds no built-in guard, and does not grow unnoticed', (name, entry, limit) => {
  const { text, bytes } = bundleSize(`export { ${name} } from './dist/${entry}.mjs'`, ROOT);
  expect(text).not.toMatch(
    /Throttle: |Hedge: |CircuitBreaker: |RetryBudget: |perKey:|failover|retryEach|retryBatch/,
  );
  expect(bytes).toBeLessThanOrEqual(limit);
});
