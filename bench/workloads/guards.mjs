import * as cockatiel from 'cockatiel';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import { httpErrors } from '../../dist/classifiers.mjs';
import { createRetryableFetch, withRetry } from '../../dist/http.mjs';
import { CircuitBreaker, failover, Hedge, perKey, Throttle } from '../../dist/index.mjs';
import { ours, theirs } from './core.mjs';
import { failureRow, filteredPeer, successRow } from './interfaces.mjs';
import { shared, succeed, TIMEOUT, withOneTimer } from './operations.mjs';

const execute = (policy) => policy.execute(succeed);
const throttled = (options) => ours().withThrottle(new Throttle(options));
const bulkhead = (queue = 0) => cockatiel.wrap(theirs(), cockatiel.bulkhead(10, queue));
const keyedBreakers = () => ours().withCircuitBreaker(perKey(() => new CircuitBreaker()));

function countingGuard(count = { running: 0 }) {
  const permit = { release: () => count.running-- };
  return { acquire: () => (count.running++, permit) };
}

function countingPolicy(count = { running: 0 }) {
  const { onSuccess, onFailure } = cockatiel.noop;
  async function execute(fn, signal) {
    count.running++;
    try {
      return await fn({ signal });
    } finally {
      count.running--;
    }
  }
  return { onSuccess, onFailure, execute };
}

const response = new Response('ok');
const stubFetch = async () => response;

function atOnce(id, count) {
  const all = (build, call) =>
    shared(build, (built) => Promise.all(Array.from({ length: count }, () => call(built))));
  return {
    id,
    title: `${count.toLocaleString('en-US')} calls queued behind a \`concurrency\` of 10, for each call`,
    callsPerRun: count,
    contenders: {
      bare: all(() => {}, succeed),
      ours: all(() => throttled({ concurrency: 10 }), execute),
      'p-retry in p-limit': all(
        () => pLimit(10),
        (limit) => limit(() => pRetry(succeed)),
      ),
      cockatiel: all(() => bulkhead(count), execute),
    },
  };
}

function withKeys(id, count) {
  const keys = Array.from({ length: count }, (_, index) => `host-${index}`);
  let turn = 0;
  const call = (executor) => executor.execute(succeed, { key: keys[turn++ % count] });
  const title = `\`perKey\` breakers, ${count.toLocaleString('en-US')} keys in turn`;
  return { id, title, contenders: { bare: () => succeed, ours: shared(keyedBreakers, call) } };
}

const overStub = (id, title, build, call) => ({
  id,
  title,
  contenders: { bare: () => stubFetch, ours: shared(build, call) },
});

export const guards = [
  {
    id: 'throttle',
    title: 'An idle throttle with a fixed `concurrency`',
    contenders: {
      bare: () => succeed,
      ours: shared(() => throttled({ concurrency: 10 }), execute),
      'p-limit': shared(
        () => pLimit(10),
        (limit) => limit(succeed),
      ),
      cockatiel: shared(bulkhead, execute),
    },
  },
  {
    id: 'custom-guard',
    title: 'A custom guard that counts the calls in flight',
    isNew: true,
    contenders: {
      bare: () => succeed,
      ours: shared(() => ours().withGuard(countingGuard()), execute),
      cockatiel: shared(() => cockatiel.wrap(theirs(), countingPolicy()), execute),
    },
  },
  atOnce('queued', 1000),
  atOnce('queued-many', 50_000),
  withKeys('keys', 100),
  withKeys('keys-many', 100_000),
  {
    id: 'hedge',
    title: 'A hedged call that finishes in time',
    contenders: {
      bare: () => () => withOneTimer(succeed),
      ours: shared(() => ours().withHedge(new Hedge()), execute),
      'our timeout and two clock reads': shared(
        () => ours().withTimeout(TIMEOUT),
        (executor) => (performance.now(), performance.now(), execute(executor)),
      ),
    },
  },
  {
    id: 'failover',
    title: '`failover`, first key succeeds',
    contenders: {
      bare: () => succeed,
      ours: shared(ours, (executor) => failover(executor, ['a', 'b'], succeed)),
    },
  },
  successRow('classifier', '`httpErrors`, first attempt succeeds', {
    build: () => ours().withClassifier(httpErrors),
  }),
  failureRow(
    'classified-failures',
    '`httpErrors`, two 503s',
    Object.assign(new Error('503'), { status: 503, headers: new Headers({ server: 'x' }) }),
    () => ours().withDelay(0).withClassifier(httpErrors),
    filteredPeer(({ status }) => status >= 500),
  ),
  overStub(
    'fetch-throttled',
    'fetch with `perKey` throttles',
    () =>
      createRetryableFetch({
        fetch: stubFetch,
        executor: ours().withThrottle(perKey(() => new Throttle())),
      }),
    (send) => send('http://127.0.0.1/items'),
  ),
  overStub(
    'fetch-hedged',
    'fetch with a hedge',
    () => createRetryableFetch({ fetch: stubFetch, executor: ours().withHedge(new Hedge()) }),
    (send) => send('http://127.0.0.1/items'),
  ),
  overStub('with-retry-throttled', '`withRetry` with a throttle', throttled, (executor) =>
    withRetry(stubFetch, { executor }),
  ),
];
