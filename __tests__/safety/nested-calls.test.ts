// What an inner executor, client or guard has decided holds for the executors around it.
import {
  CircuitBreaker,
  failover,
  RetryableError,
  retryBatch,
  retryEach,
  retryStream,
  Throttle,
} from 'retry-executor';
import { httpErrors, mysqlErrors, postgresErrors, redisErrors } from 'retry-executor/classifiers';
import { withRetry } from 'retry-executor/http';
import { Workflow } from 'retry-executor/workflow';
import { axiosWith, fetchWith } from '../support/clients';
import {
  alwaysThrows,
  named,
  never,
  quick,
  rejection,
  sleep,
  throwsInTurn,
} from '../support/operations';
import { node } from '../support/run';
import { drop, serve } from '../support/server';

const ordinary = quick(3).withClassifier(httpErrors);
const atMostOnce = ordinary.withAtMostOnce();
const status = (status) => named('Error', { status, headers: {} });
const oneItem = async (executor, fn) => (await retryEach(executor, [1], fn).next()).value;

describe.each([
  ['execute', (fn) => ordinary.execute(fn)],
  ['an executor with no classifier', (fn) => quick(3).execute(fn)],
  ['a timeout', (fn) => ordinary.withTimeout(5000).execute(fn)],
  ['a handler', (fn) => ordinary.withErrorHandler(() => 'retry').execute(fn)],
  ['retryEach', (fn) => oneItem(ordinary, fn)],
  ['withRetry', (fn) => withRetry(fn, { retryDelay: 0 })],
  ['failover', (fn) => failover(ordinary, ['a', 'b'], fn)],
  ['two executors', (fn) => ordinary.execute(() => ordinary.execute(fn))],
])('%s does not repeat', (_, around) => {
  const quietly = (fn) => around(fn).catch(() => {});

  test.each([
    ['a 504', () => status(504)],
    ['a thrown string', () => 'lost'],
    ['a frozen error', () => Object.freeze(status(504))],
  ])('an at-most-once call that met %s', async (_, failure) => {
    const write = jest.fn(() => Promise.reject(failure()));
    await quietly(() => atMostOnce.execute(write));
    expect(write).toHaveBeenCalledTimes(1);
  });

  test('one whose error has been wrapped', async () => {
    const write = alwaysThrows(status(504));
    const wrap = (cause) => Promise.reject(new Error('The order failed', { cause }));
    await quietly(() => atMostOnce.execute(write).catch(wrap));
    expect(write).toHaveBeenCalledTimes(1);
  });

  test('one that passed its deadline', async () => {
    const write = jest.fn(never);
    await quietly(() => atMostOnce.withDeadline(5).execute(write));
    expect(write).toHaveBeenCalledTimes(1);
  });

  test.each([
    ['the fetch client, answered 504', 504, (url) => fetchWith()(url, { method: 'POST' })],
    ['the fetch client, with no reply', drop, (url) => fetchWith()(url, { method: 'POST' })],
    ['the axios client', 504, (url) => axiosWith({}).post(url)],
    [
      'an SDK that keeps only the headers',
      504,
      async (url) => {
        const { status, headers } = await fetchWith()(url, { method: 'POST' });
        throw named('APIError', { status, headers });
      },
    ],
    [
      'the fetch client, with a spent body',
      503,
      (url) => fetchWith()(url, { method: 'PUT', body: new Blob(['a']).stream(), duplex: 'half' }),
    ],
  ])('a write by %s', async (_, step, send) => {
    const server = await serve(step, 200);
    await quietly(() => send(server.url));
    expect(server.requests).toHaveLength(1);
  });
});

test('the outer report says why, and RetryableError overrules it', async () => {
  const write = () => atMostOnce.execute(alwaysThrows(status(504)));
  expect(await ordinary.executeSettled(write)).toMatchObject({
    attempts: 1,
    stoppedBy: 'unsafe-write',
  });
  const again = () => write().catch((error) => Promise.reject(new RetryableError(error)));
  expect(await ordinary.executeSettled(again)).toMatchObject({ attempts: 4 });
});

test('an inner call that was only ever refused may be repeated', async () => {
  const refused = () => atMostOnce.withRetries(1).execute(alwaysThrows(status(429)));
  expect((await atMostOnce.executeSettled(refused)).attempts).toBe(4);
});

test('the same error is still retried by a later call, and by one beside it', async () => {
  const shared = status(504);
  const lost = sleep(5).then(() => Promise.reject(shared));
  const write = atMostOnce.executeSettled(() => lost);
  const read = ordinary.executeSettled(({ attempt }) => (attempt > 1 ? 'row' : lost));
  expect([(await write).stoppedBy, (await read).value]).toEqual(['unsafe-write', 'row']);
  expect(await ordinary.execute(throwsInTurn(shared))).toBe('done');
});

test('a stream that cannot resume may be read again from its start', async () => {
  const open = jest.fn(function* () {
    yield 1;
    throw new Error('cut');
  });
  await ordinary.executeSettled(async () => {
    for await (const item of retryStream(quick(), { open })) void item;
  });
  expect(open).toHaveBeenCalledTimes(4);
});

test('the ESM and the CommonJS copy hear each other', async () => {
  const script = `import('retry-executor').then(async (esm) => {
    const inner = new (require('retry-executor').Executor)().withAtMostOnce();
    const end = await new esm.Executor().executeSettled(() => inner.execute(() => Promise.reject(new Error())));
    console.log(end.stoppedBy);
  })`;
  expect(await node(['--eval', script])).toBe('unsafe-write');
});

describe('the last error of an inner call proves nothing of', () => {
  test.each([
    ['at most once', atMostOnce, atMostOnce],
    ['only the outer at most once', atMostOnce, ordinary],
    ['only the inner at most once', ordinary, atMostOnce],
  ])('a partial batch’s progress, with %s', async (_, outer, inner) => {
    const stored = [];
    const send = (items) => {
      if (items.length < 3) throw status(429);
      stored.push(items[0]);
      return items.slice(1);
    };
    const end = await oneItem(outer, () => retryBatch(inner, ['a', 'b', 'c'], send));
    expect([stored, end.error.left]).toEqual([['a'], ['b', 'c']]);
  });

  test('its earlier attempts', async () => {
    const inner = () => ordinary.withRetries(1).execute(throwsInTurn(status(504), status(429)));
    expect((await atMostOnce.executeSettled(inner)).attempts).toBe(1);
  });

  test('a workflow’s earlier steps', async () => {
    const charge = jest.fn();
    const steps = [
      { name: 'charge', run: charge, next: 'mail' },
      { name: 'mail', run: alwaysThrows(status(429)) },
    ];
    await rejection(atMostOnce.execute(() => new Workflow({ steps }).run()));
    expect(charge).toHaveBeenCalledTimes(1);
  });
});

describe('a breaker', () => {
  async function stateAfter(executor, fn) {
    const breaker = new CircuitBreaker();
    for (let call = 0; call < 10; call++) {
      await executor.withCircuitBreaker(breaker).executeSettled(fn);
    }
    return breaker.state;
  }

  test('stays closed when an inner bulkhead or breaker refuses', async () => {
    const bulkhead = quick(0).withThrottle(new Throttle({ concurrency: 1, maxQueue: 0 }));
    void bulkhead.execute(never);
    const isolated = new CircuitBreaker();
    isolated.isolate();
    for (const inner of [bulkhead, quick(0).withCircuitBreaker(isolated)]) {
      expect(await stateAfter(quick(0), () => inner.execute(() => 1))).toBe('closed');
    }
  });

  test.each([
    ['postgresErrors', postgresErrors],
    ['mysqlErrors', mysqlErrors],
    ['redisErrors', redisErrors],
  ])(
    'under %s is opened by the database’s errors, and not by the function’s own',
    async (_, classifier) => {
      const database = quick(0).withClassifier(classifier).withAtMostOnce();
      expect([
        await stateAfter(database, alwaysThrows(new Error('balance too low'))),
        await stateAfter(database, alwaysThrows(named('Error', { code: 'ECONNRESET' }))),
        await stateAfter(database.withTimeout(1), never),
      ]).toEqual(['closed', 'open', 'open']);
    },
  );

  test('under httpErrors is opened by an error that was made by hand', async () => {
    for (const executor of [ordinary, atMostOnce, atMostOnce.withClassifier(postgresErrors)]) {
      expect(await stateAfter(executor, alwaysThrows(new Error('HTTP 503')))).toBe('open');
    }
  });
});
