import * as cockatiel from 'cockatiel';
import pRetry, { makeRetriable } from 'p-retry';
import * as lib from '../../dist/index.mjs';
import { Workflow } from '../../dist/workflow.mjs';
import { ours, theirs, theirsNoDelay } from './core.mjs';
import { failTwice, shared, succeed, TIMEOUT, tryThrice, withOneTimer } from './operations.mjs';

/** A successful call of `fn` through `execute`, beside cockatiel's. */
export function successRow(id, title, { fn = succeed, build = ours, peer = theirs }) {
  const call = (policy) => policy.execute(fn);
  const bare = () => () => fn({ signal: undefined });
  return {
    id,
    title,
    contenders: { bare, ours: shared(build, call), cockatiel: shared(peer, call) },
  };
}

/** Two failures with `error` and then a success, with no delay. */
export function failureRow(id, title, error, build, peers) {
  const retrying = (build) => () => {
    const [policy, fn] = [build(), failTwice(() => error)];
    return () => policy.execute(fn);
  };
  const contenders = { bare: () => ({ execute: tryThrice }), ours: build, ...peers };
  const entries = Object.entries(contenders).map(([name, build]) => [name, retrying(build)]);
  return { id, title, attempts: 3, contenders: Object.fromEntries(entries) };
}

/** p-retry is the one peer that has a filter and sets no timer for a zero delay. */
export const filteredPeer = (test) => ({
  'p-retry': () => ({
    execute: (fn) =>
      pRetry(fn, { retries: 2, minTimeout: 0, shouldRetry: ({ error }) => test(error) }),
  }),
});

const readSignal = async ({ signal }) => signal?.aborted;

const variations = [
  (executor) => executor,
  (executor) => executor.withFullJitter().withMaxDelay(500),
  (executor) => executor.withError('Busy').withPanic(),
  (executor) => executor.withRules([{ errorEquals: 'Busy' }]),
  (executor) => executor.withCatch('Busy', () => 0).withName('named'),
  (executor) => executor.withErrorChannel().withUnrefTimers(),
  (executor) => executor.withErrorHandler(() => 'retry').withRetries(Infinity),
];

function inTurn(build) {
  const policies = Array.from({ length: 200 }, (_, index) => build(index));
  let turn = 0;
  return { execute: (fn) => policies[turn++ % policies.length].execute(fn) };
}

const atOnce = (call) => () => () => Promise.all(Array.from({ length: 100_000 }, call));

const longChain = Array.from({ length: 100 }).reduce(
  (cause) => new Error('wrapper', { cause }),
  Object.assign(new Error('root'), { code: 'EBUSY' }),
);
const hasCode = (error) => !!error && (error.code === 'EBUSY' || hasCode(error.cause));

function workflowRow(length) {
  const steps = Array.from({ length }, (_, index) => ({
    name: `step ${index}`,
    run: succeed,
    store: `result${index}`,
    retry: [{ errorEquals: lib.States.ALL }],
    next: index + 1 < length ? `step ${index + 1}` : undefined,
  }));
  const inSequence = async (run) => {
    const state = {};
    for (const { store } of steps) state[store] = await run();
  };
  const contenders = {
    bare: () => () => inSequence(succeed),
    ours: shared(
      () => new Workflow({ steps }),
      (workflow) => workflow.run({}),
    ),
    cockatiel: shared(theirs, (policy) => inSequence(() => policy.execute(succeed))),
  };
  return {
    id: `workflow-${length}`,
    title: `A workflow of ${length} steps, for each step`,
    callsPerRun: length,
    contenders,
  };
}

const ITEMS = 10_000;

async function* count() {
  for (let item = 0; item < ITEMS; item++) yield item;
}

async function sum(items) {
  let total = 0;
  for await (const item of items) total += item;
  return total;
}

export const interfaces = [
  successRow('sync', 'A synchronous function', { fn: () => 1 }),
  successRow('read-signal', 'A function that reads `context.signal`', { fn: readSignal }),
  {
    id: 'read-signal-timeout',
    title: 'The same, with `withTimeout`',
    contenders: {
      bare: () => () => withOneTimer(() => readSignal(new AbortController())),
      ours: shared(
        () => ours().withTimeout(TIMEOUT),
        (executor) => executor.execute(readSignal),
      ),
      cockatiel: shared(
        () => cockatiel.wrap(theirs(), cockatiel.timeout(TIMEOUT, 'aggressive')),
        (policy) => policy.execute(readSignal),
      ),
    },
  },
  successRow('many-executors', '200 differently configured executors in turn', {
    build: () => inTurn((index) => variations[index % 7](variations[(index >> 3) % 7](ours()))),
    peer: () =>
      inTurn((index) => (index % 2 ? theirs() : theirsNoDelay(cockatiel.handleType(RangeError)))),
  }),
  {
    id: 'at-once',
    title: '100,000 calls at once, for each call',
    callsPerRun: 100_000,
    contenders: {
      bare: atOnce(succeed),
      ours: atOnce(shared(ours, (executor) => executor.execute(succeed))()),
      cockatiel: atOnce(shared(theirs, (policy) => policy.execute(succeed))()),
    },
  },
  {
    id: 'settled',
    title: '`executeSettled`',
    contenders: {
      bare: () => succeed,
      ours: shared(ours, (executor) => executor.executeSettled(succeed)),
      cockatiel: shared(theirs, (policy) => {
        const start = performance.now();
        return policy
          .execute(succeed)
          .then((value) => ({ ok: true, value, elapsed: performance.now() - start }));
      }),
    },
  },
  {
    id: 'wrap',
    title: '`wrap`',
    contenders: {
      bare: () => succeed,
      ours: shared(
        () => ours().wrap(succeed),
        (wrapped) => wrapped(1, 2),
      ),
      cockatiel: shared(theirs, (policy) => policy.execute(() => succeed(1, 2))),
      'p-retry': shared(
        () => makeRetriable(succeed, { retries: 2 }),
        (wrapped) => wrapped(1, 2),
      ),
    },
  },
  ...['retryConstant', 'retryExponential', 'retryFibonacci'].map((name) => ({
    id: name,
    title: `\`${name}\``,
    contenders: {
      bare: () => succeed,
      ours: shared(
        () => lib[name],
        (retry) => retry(100, succeed),
      ),
      cockatiel: () => () => theirs().execute(succeed),
    },
  })),
  successRow('rules', 'Rules and a catch, first attempt succeeds', {
    build: () =>
      ours()
        .withRules([{ errorEquals: 'Busy' }])
        .withCatch('Busy', () => 0),
  }),
  failureRow(
    'fifty-rules',
    'Two failures that match the last of 50 rules',
    Object.assign(new Error(), { code: 'E49' }),
    () =>
      ours().withRules(
        Array.from({ length: 50 }, (_, index) => ({ errorEquals: [`E${index}`], baseDelay: 0 })),
      ),
    filteredPeer(({ code }) => code === 'E49'),
  ),
  failureRow(
    'long-cause',
    'Two failures, matched at the end of 100 causes',
    longChain,
    () => ours().withDelay(0).withError('EBUSY'),
    filteredPeer(hasCode),
  ),
  workflowRow(100),
  workflowRow(1000),
  {
    id: 'stream',
    title: '`retryStream` for each item, beside a plain `for await`',
    callsPerRun: ITEMS,
    contenders: {
      bare: () => () => sum(count()),
      ours: shared(ours, (executor) => sum(lib.retryStream(executor, { open: count }))),
    },
  },
  {
    id: 'stream-timeout',
    title: 'The same, with `withTimeout`',
    callsPerRun: ITEMS,
    contenders: {
      bare: () => () => sum(count()),
      ours: shared(
        () => ours().withTimeout(TIMEOUT),
        (executor) => sum(lib.retryStream(executor, { open: count })),
      ),
    },
  },
];
