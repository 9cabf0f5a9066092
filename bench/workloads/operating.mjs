import * as cockatiel from 'cockatiel';
import Opossum from 'opossum';
import pRetry from 'p-retry';
import { CircuitBreaker, RetryBudget, RetryStats, States, Throttle } from '../../dist/index.mjs';
import { otelObserver } from '../../dist/otel.mjs';
import { ours, theirs } from './core.mjs';
import { failureRow, successRow } from './interfaces.mjs';
import { shared, succeed, TIMEOUT, withOneTimer } from './operations.mjs';

const theirBreaker = () =>
  cockatiel.circuitBreaker(cockatiel.handleAll, {
    halfOpenAfter: 10_000,
    breaker: new cockatiel.CountBreaker({ threshold: 0.5, size: 100 }),
  });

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

const readSignal = async ({ signal }) => signal.aborted;

export const operating = [
  {
    id: 'as-taught',
    title: 'A timeout, a breaker and a throttle, and a function that reads its `signal`',
    target: 0.4,
    contenders: {
      bare: () => () => readSignal({ signal: {} }),
      ours: shared(
        () =>
          ours()
            .withTimeout(TIMEOUT)
            .withCircuitBreaker(new CircuitBreaker())
            .withThrottle(new Throttle()),
        (executor) => executor.execute(readSignal),
      ),
      cockatiel: shared(
        () =>
          cockatiel.wrap(
            theirs(),
            cockatiel.bulkhead(10),
            theirBreaker(),
            cockatiel.timeout(TIMEOUT, 'aggressive'),
          ),
        (policy) => policy.execute(readSignal),
      ),
    },
  },
  {
    id: 'full-stack',
    title: 'Retry, timeout, breaker and catch',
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
  }),
  successRow('stats', '`RetryStats`, beside an empty listener', {
    build: () => ours().withObserver(new RetryStats()),
    peer: theirsWatched,
  }),
  successRow('otel', '`otelObserver` with no SDK, beside the same', {
    build: () => ours().withObserver(otelObserver()),
    peer: theirsWatched,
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
