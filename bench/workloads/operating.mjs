import * as cockatiel from 'cockatiel';
import Opossum from 'opossum';
import pRetry from 'p-retry';
import { CircuitBreaker, RetryBudget, RetryStats, States } from '../../dist/index.mjs';
import { otelObserver } from '../../dist/otel.mjs';
import { ours, theirs } from './core.mjs';
import { failureRow, successRow } from './interfaces.mjs';
import { shared, succeed, TIMEOUT, withOneTimer } from './operations.mjs';

const theirBreaker = () =>
  cockatiel.circuitBreaker(cockatiel.handleAll, {
    halfOpenAfter: 10_000,
    breaker: new cockatiel.CountBreaker({ threshold: 0.5, size: 100 }),
  });

/** Rows with a listener have no target: `elapsed` takes two clock reads, which cockatiel pays too. */
function theirsWatched() {
  const policy = theirs();
  policy.onSuccess(() => {});
  return policy;
}

function oursSubscribed() {
  const executor = ours().withDelay(0).withErrorChannel();
  executor.errorChannel.subscribe(() => {});
  return executor;
}

export const operating = [
  {
    id: 'full-stack',
    title: 'Retry, timeout, breaker and catch',
    target: 2 / 3,
    contenders: {
      bare: () => () => withOneTimer(succeed),
      ours: shared(
        () =>
          ours()
            .withTimeout(TIMEOUT)
            .withCircuitBreaker(new CircuitBreaker())
            .withCatch(States.ALL, () => 0),
        (executor) => executor.execute(succeed),
      ),
      opossum: shared(
        () => new Opossum(succeed, { timeout: TIMEOUT }).fallback(() => 0),
        (breaker) => breaker.fire(),
      ),
      cockatiel: shared(
        () =>
          cockatiel.wrap(
            cockatiel.fallback(cockatiel.handleAll, 0),
            theirs(),
            theirBreaker(),
            cockatiel.timeout(TIMEOUT, 'aggressive'),
          ),
        (policy) => policy.execute(succeed),
      ),
    },
  },
  successRow('breaker', 'Retry and breaker', {
    build: () => ours().withCircuitBreaker(new CircuitBreaker()),
    peer: () => cockatiel.wrap(theirs(), theirBreaker()),
  }),
  {
    id: 'budget',
    title: 'A budget, which no peer has',
    contenders: {
      bare: () => succeed,
      ours: shared(
        () => ours().withBudget(new RetryBudget()),
        (executor) => executor.execute(succeed),
      ),
    },
  },
  successRow('listener', 'An `onSuccess` listener', {
    build: () => ours().onSuccess(() => {}),
    peer: theirsWatched,
    target: null,
  }),
  successRow('stats', '`RetryStats`, beside an empty listener', {
    build: () => ours().withObserver(new RetryStats()),
    peer: theirsWatched,
    target: null,
  }),
  successRow('otel', '`otelObserver` with no SDK, beside the same', {
    build: () => ours().withObserver(otelObserver()),
    peer: theirsWatched,
    target: null,
  }),
  successRow('channel', 'The error channel, first attempt succeeds', {
    build: () => ours().withErrorChannel(),
  }),
  failureRow(
    'channel-failures',
    'The error channel, two failures',
    new Error('flaky'),
    oursSubscribed,
    {
      'p-retry': () => ({
        execute: (fn) => pRetry(fn, { retries: 2, minTimeout: 0, onFailedAttempt() {} }),
      }),
    },
  ),
];
