import {
  CircuitBreaker,
  failover,
  Hedge,
  perKey,
  RejectedError,
  retryBatch,
  retryEach,
  retryStream,
  Throttle,
} from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { withRetry } from 'retry-executor/http';
import { axiosWith, fetchWith } from '../support/clients';
import {
  abortAfter,
  alwaysThrows,
  never,
  play,
  quick,
  rejection,
  sleep,
  throwsInTurn,
} from '../support/operations';
import { finish } from '../support/throttled';

/** A guard that first does `before`, and notes what its permits hear. */
function noting(before = jest.fn()) {
  const results = [];
  const permit = { release: (result) => results.push(result) };
  return {
    results,
    acquire(context) {
      const waiting = before(context);
      return waiting ? waiting.then(() => permit) : permit;
    },
  };
}

const reject = (options?) => {
  throw new RejectedError('Down for maintenance', options);
};

beforeEach(() => {
  jest.useFakeTimers({ now: 0, doNotFake: ['nextTick', 'queueMicrotask'] });
});

test('it is told of each attempt, and hears what each says of the service', async () => {
  const seen = [];
  const guard = noting((context) => void seen.push({ ...context }));
  const executor = quick(9)
    .withDelay(100)
    .withDeadline(1000)
    .withClassifier(httpErrors)
    .withGuard(guard);
  const options = { key: 'api', cost: { tokens: 5 }, tenant: 'acme' };
  await play(executor, throwsInTurn({ status: 503 }, { status: 429 }, { status: 404 }), options);
  await play(executor, throwsInTurn(new TypeError('bug')));
  await play(executor, throwsInTurn());
  expect(guard.results).toEqual(['failure', 'throttled', 'success', 'ignored', 'success']);
  expect(seen.slice(0, 2)).toMatchObject([
    { ...options, attempt: 1, timeLeft: 1000 },
    { ...options, attempt: 2, timeLeft: 900 },
  ]);
});

const URL = 'http://127.0.0.1/';
const respond = async () => new Response('');
const adapter = async (config) => ({ data: '', status: 200, headers: {}, config });

describe.each([
  ['execute', (executor) => executor.execute(() => 1)],
  ['withRetry', (executor) => withRetry(respond, { executor })],
  ['the fetch client', (executor) => fetchWith({ executor, fetch: respond })(URL)],
  ['the axios client', (executor) => axiosWith({ adapter }, { executor }).get(URL)],
  ['failover', (executor) => failover(executor, ['a'], () => 1)],
  ['a hedge', (executor) => executor.withHedge(new Hedge()).execute(() => 1)],
  [
    'retryBatch',
    (executor) => retryBatch(executor, [1], () => []).catch(({ cause }) => Promise.reject(cause)),
  ],
  [
    'retryStream',
    async (executor) => {
      for await (const item of retryStream(executor, { open: () => [1, 2] })) await sleep(item);
    },
  ],
])('through %s', (_, call) => {
  test('it can make the call wait', async () => {
    const guard = noting(() => sleep(500));
    await finish([call(quick().withTimeout(100).withGuard(guard))]);
    expect([guard.results, Date.now() >= 500]).toEqual([['success'], true]);
  });

  test('it can reject the call', async () => {
    expect(
      await rejection(call(quick().withGuard({ acquire: async () => reject() }))),
    ).toBeInstanceOf(RejectedError);
  });
});

test('custom guards run first, in order, and one whose attempt is then rejected hears "ignored"', async () => {
  const [order, breaker] = [[], new CircuitBreaker()];
  const guards = ['first', 'second'].map((name) => noting(() => void order.push(name)));
  breaker.isolate();
  const executor = quick()
    .withThrottle(new Throttle())
    .withCircuitBreaker(breaker)
    .withGuard(guards[0])
    .withGuard(guards[1]);
  expect((await executor.executeSettled(never)).stopReason).toBe('circuit-open');
  expect([order, ...guards.map(({ results }) => results)]).toEqual([
    ['first', 'second'],
    ['ignored'],
    ['ignored'],
  ]);
});

test.each([
  ['an abort', () => [quick(), { signal: abortAfter(100) }], 'aborted'],
  ['a deadline', () => [quick().withDeadline(100)], 'out-of-time'],
  ['a shutdown', () => [quick().withShutdown(abortAfter(100))], 'shutdown'],
])('%s ends the wait, and a permit that comes later is released', async (_, setUp, stopReason) => {
  let signal;
  const guard = noting((context) => ((signal = context.signal), sleep(5000)));
  const [executor, options] = setUp();
  const [settled] = await finish([executor.withGuard(guard).executeSettled(never, options)]);
  expect(settled).toMatchObject({ stopReason, attempts: 0, elapsed: 100 });
  expect([signal.aborted, guard.results]).toEqual([true, ['ignored']]);
});

test('after a shutdown, an async guard that does not wait still lets a new call start', async () => {
  const executor = quick()
    .withShutdown(AbortSignal.abort())
    .withGuard({ async acquire() {} });
  expect(await executor.execute(() => 'ran')).toBe('ran');
});

test('a rejection is no failure, to its own breaker or an outer one', async () => {
  const breaker = new CircuitBreaker({ minimumCalls: 1 });
  const outer = quick(0).withCircuitBreaker(breaker);
  const inner = outer.withGuard({ acquire: () => reject() });
  expect(await inner.executeSettled(never)).toMatchObject({ stopReason: 'rejected', attempts: 0 });
  await outer.executeSettled(() => inner.execute(never));
  expect(breaker.state).toBe('closed');
});

test('a batch waits, and asks again', async () => {
  const executor = quick().withGuard({
    acquire: () => void (Date.now() < 20_000 && reject({ retryAfter: 20_000 - Date.now() })),
  });
  const [{ value }] = await finish([retryEach(executor, [1], () => Date.now()).next()]);
  expect(value).toMatchObject({ ok: true, value: 20_000, attempts: 1 });
});

test('failover tries its next key, and perKey makes a guard for each', async () => {
  const guards = perKey((key) => ({ acquire: () => void (key === 'primary' && reject()) }));
  expect(await failover(quick(0).withGuard(guards), ['primary', 'backup'], (key) => key)).toBe(
    'backup',
  );
  expect([...guards].map(([key]) => key)).toEqual(['primary', 'backup']);
});

test('perKey keeps a custom guard that a call is waiting for', () => {
  const guards = perKey(() => ({ acquire: never }), { maxKeys: 1 });
  const [executor, kept] = [quick().withGuard(guards), guards.get('a')];
  for (const key of 'abc') void executor.execute(never, { key });
  expect(guards.get('a')).toBe(kept);
});

test('it is released when the work has ended, and not when its attempt times out', async () => {
  const guard = noting();
  const settled = quick(0)
    .withTimeout(100)
    .withGuard(guard)
    .executeSettled(() => sleep(500));
  await jest.advanceTimersByTimeAsync(499);
  expect([(await settled).ok, guard.results]).toEqual([false, []]);
  await jest.advanceTimersByTimeAsync(1);
  expect(guard.results).toEqual(['failure']);
});

test('a stream that is cut is a failure', async () => {
  const guard = noting();
  async function* open() {
    yield 1;
    throw new Error('cut');
  }
  const stream = retryStream(quick().withGuard(guard), { open });
  await stream.next();
  expect(guard.results).toEqual([]);
  await rejection(stream.next());
  expect(guard.results).toEqual(['failure']);
});

test.each([
  ['throws', () => JSON.parse('{'), /JSON/],
  ['rejects', alwaysThrows(new Error('broken')), /broken/],
  [
    'answers false',
    () => false,
    /withGuard: acquire: expected nothing, or \{ release \}, got false/,
  ],
])('a guard that %s is at fault', async (_, acquire, message) => {
  const { stopReason, error } = await quick().withGuard({ acquire }).executeSettled(never);
  expect([stopReason, error.errors[0].message]).toEqual(['fault', expect.stringMatching(message)]);
});

test('a release that throws is logged, and changes no outcome', async () => {
  const logged = jest.spyOn(console, 'error').mockImplementation();
  const executor = quick().withGuard({ acquire: () => ({ release: () => JSON.parse('{') }) });
  expect([await executor.execute(() => 'ran'), logged.mock.calls.length]).toEqual(['ran', 1]);
});

test('mistakes are loud', () => {
  for (const bad of [undefined, {}, { acquire: 1 }, () => {}, new Throttle()]) {
    expect(() => quick().withGuard(bad)).toThrow('withGuard: expected a CustomGuard');
  }
  const keyed = quick().withGuard(perKey(() => new Throttle()));
  expect(() => keyed.execute(never, { key: 'a' })).toThrow(
    'withGuard: perKey: expected a CustomGuard, got "Throttle"',
  );
  expect(() => new RejectedError('no', { retryAfter: -1 })).toThrow(
    /RejectedError: retryAfter: .*-1/,
  );
});
