import { retry as attempt } from '@lifeomic/attempt';
import asyncRetry from 'async-retry';
import * as cockatiel from 'cockatiel';
import { backOff } from 'exponential-backoff';
import pRetry from 'p-retry';
import { Executor, exponentialDelayBackoff } from '../../dist/index.mjs';
import { failTwice, shared, succeed, TIMEOUT, tryThrice, withOneTimer } from './operations.mjs';

export const ours = () =>
  new Executor().withRetries(2).withBackoff(exponentialDelayBackoff(100, 2));

export const theirs = (policy = cockatiel.handleAll) =>
  cockatiel.retry(policy, {
    maxAttempts: 2,
    backoff: new cockatiel.ExponentialBackoff({ initialDelay: 100 }),
  });

export const theirsNoDelay = (policy = cockatiel.handleAll) =>
  cockatiel.retry(policy, { maxAttempts: 2, backoff: new cockatiel.ConstantBackoff(0) });

const { signal } = new AbortController();

function twoFailures(id, title, makeError) {
  const withFlaky = (call) => shared(() => failTwice(makeError), call);
  const executor = ours().withDelay(0);
  const contenders = {
    bare: withFlaky(tryThrice),
    ours: withFlaky((fn) => executor.execute(fn)),
    '@lifeomic/attempt': withFlaky((fn) => attempt(fn, { maxAttempts: 3, delay: 0 })),
    'p-retry': withFlaky((fn) => pRetry(fn, { retries: 2, minTimeout: 0 })),
  };
  return { id, title, contenders, attempts: 3 };
}

const flaky = new Error('flaky');

export const core = [
  {
    id: 'success',
    title: 'First attempt succeeds, shared executor',
    target: 0.4,
    contenders: {
      bare: () => succeed,
      ours: shared(ours, (executor) => executor.execute(succeed)),
      cockatiel: shared(theirs, (policy) => policy.execute(succeed)),
      '@lifeomic/attempt': () => () => attempt(succeed, { maxAttempts: 3 }),
      'p-retry': () => () => pRetry(succeed, { retries: 2 }),
      'async-retry': () => () => asyncRetry(succeed, { retries: 2 }),
      'exponential-backoff': () => () => backOff(succeed, { numOfAttempts: 3 }),
    },
  },
  {
    id: 'signal',
    title: 'The same, with a caller’s signal',
    target: 0.4,
    contenders: {
      bare: () => succeed,
      ours: shared(ours, (executor) => executor.execute(succeed, { signal })),
      cockatiel: shared(theirs, (policy) => policy.execute(succeed, signal)),
      'p-retry': () => () => pRetry(succeed, { retries: 2, signal }),
    },
  },
  {
    id: 'inline',
    title: 'The chain built inline for each call',
    target: 0.5,
    contenders: {
      bare: () => succeed,
      ours: () => () => ours().execute(succeed),
      cockatiel: () => () => theirs().execute(succeed),
      '@lifeomic/attempt': () => () => attempt(succeed, { maxAttempts: 3, delay: 100, factor: 2 }),
    },
  },
  twoFailures('two-failures', 'Two failures, then success, zero delay', () => flaky),
  twoFailures('new-errors', 'The same, with a new `Error` each time', () => new Error('flaky')),
  {
    id: 'timeout',
    title: 'With `withTimeout`',
    contenders: {
      bare: () => () => withOneTimer(succeed),
      ours: shared(
        () => ours().withTimeout(TIMEOUT),
        (executor) => executor.execute(succeed),
      ),
      '@lifeomic/attempt': () => () => attempt(succeed, { maxAttempts: 3, timeout: TIMEOUT }),
      cockatiel: shared(
        () => cockatiel.wrap(theirs(), cockatiel.timeout(TIMEOUT, 'aggressive')),
        (policy) => policy.execute(succeed),
      ),
    },
  },
];
