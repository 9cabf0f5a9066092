import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import {
  CircuitBreaker,
  Hedge,
  PermanentError,
  RetryableError,
  RetryStats,
  retryStream,
  Throttle,
} from 'retry-executor';
import { CLIENTS } from '../support/clients';
import { alwaysThrows, never, quick, rejection, sleep } from '../support/operations';
import { endless, hang, reply, serve, until } from '../support/server';

const hedged = (options = { after: 10 }, base = quick(1)) => base.withHedge(new Hedge(options));
const failAfter = (ms, error) => sleep(ms).then(alwaysThrows(error));

async function settle(executor, fn) {
  if (!('clock' in setTimeout)) jest.useFakeTimers();
  const settled = executor.executeSettled(fn);
  await jest.runAllTimersAsync();
  return settled;
}

test('the first success wins, the other is aborted, and no retry is spent', async () => {
  const [stats, contexts, onHedge] = [new RetryStats(), [], jest.fn()];
  const executor = hedged().withObserver(stats).withObserver({ onHedge });
  const fn = (context) => contexts.push(context) && (context.hedged ? sleep(5, 'copy') : never());
  expect(await settle(executor, fn)).toMatchObject({ value: 'copy', attempts: 1, elapsed: 15 });
  expect(contexts.map(({ attempt, hedged, signal }) => [attempt, hedged, signal.aborted])).toEqual([
    [1, false, true],
    [1, true, false],
  ]);
  expect(onHedge.mock.calls).toEqual([[{ attempt: 1, elapsed: 10 }]]);
  expect(stats.snapshot().default).toMatchObject({ hedges: 1, retries: 0, attempts: 1 });
});

test.each([
  [
    'the first can still win',
    () => sleep(12, 'first'),
    () => sleep(50),
    { value: 'first', elapsed: 12 },
  ],
  [
    'if the first fails, the copy is awaited',
    () => failAfter(12, 'x'),
    () => sleep(20, 'copy'),
    { value: 'copy', attempts: 1 },
  ],
  [
    'if the copy fails, the first is awaited',
    () => sleep(50, 'first'),
    () => failAfter(1, 'x'),
    { value: 'first', attempts: 1 },
  ],
  [
    'a failure that is not retryable ends both',
    never,
    () => failAfter(1, new PermanentError('no')),
    { error: 'no', elapsed: 11 },
  ],
  [
    'both failing is one failed attempt',
    () => failAfter(30, 'a'),
    () => failAfter(1, 'b'),
    { error: 'a', attempts: 2, errors: [...'baba'] },
  ],
])('%s', async (_, first, copy, expected) => {
  expect(await settle(hedged(), ({ hedged }) => (hedged ? copy() : first()))).toMatchObject(
    expected,
  );
});

test.each([
  ['hint', { retryAfter: 500 }],
  ['marker', new RetryableError('busy', { retryAfter: 500 })],
])('one copy’s %s holds for the retry, though the other failed last', async (_, error) => {
  const executor = hedged()
    .withRandom(() => 0)
    .withClassifier(({ retryAfter }) => retryAfter && { kind: 'throttled', retryAfter });
  const fn = ({ attempt, hedged }) =>
    attempt > 1 || (hedged ? failAfter(1, error) : failAfter(30, 'x'));
  expect(await settle(executor, fn)).toMatchObject({ ok: true, elapsed: 530 });
});

test('after the caller’s abort, a copy that succeeds is still returned', async () => {
  const controller = new AbortController();
  const fn = ({ hedged }) =>
    hedged ? (controller.abort(), sleep(30, 'copy')) : failAfter(20, 'x');
  expect(await hedged().execute(fn, { signal: controller.signal })).toBe('copy');
});

test('a breaker hears each copy that fails, and nothing of one that lost', async () => {
  const breaker = new CircuitBreaker({ window: 2, minimumCalls: 2, failureRate: 1 });
  const executor = hedged({ after: 10 }, quick(0).withCircuitBreaker(breaker));
  await settle(executor, ({ hedged }) =>
    hedged ? failAfter(1, new RetryableError(1)) : failAfter(30, 2),
  );
  expect(breaker.state).toBe('open');

  breaker.reset();
  await settle(executor, alwaysThrows(1));
  await settle(executor.withError('Other'), ({ hedged }) =>
    hedged ? Promise.reject(new TypeError('bug')) : never(),
  );
  await settle(executor, alwaysThrows(1));
  expect(breaker.state).toBe('open');
});

test('each copy has its own timeout, and both share the deadline', async () => {
  expect(await settle(hedged({ after: 10 }, quick(0).withTimeout(50)), never)).toMatchObject({
    elapsed: 60,
    error: { name: 'TimeoutError' },
  });
  expect(await settle(hedged({ after: 10 }, quick().withDeadline(50)), never)).toMatchObject({
    elapsed: 50,
    stopReason: 'out-of-time',
  });
});

test.each([
  [0.1, 10 + 19],
  [0, 0],
])('at most a ratio of %d is hedged, beside a small burst', async (ratio, expected) => {
  const stats = new RetryStats();
  const executor = hedged({ after: 1, ratio }).withObserver(stats);
  for (let call = 0; call < 200; call++) await settle(executor, () => sleep(5));
  expect(stats.snapshot().default.hedges).toBe(expected);
});

test('it learns its delay from recent attempts', async () => {
  const executor = hedged({});
  const stalling = async () =>
    (await settle(executor, ({ hedged }) => sleep(hedged ? 0 : 9000))).elapsed;
  for (const latency of [20, 300]) {
    for (let call = 0; call < 200; call++) await settle(executor, () => sleep(latency));
    const after = await stalling();
    expect([after > latency, after < 1.3 * latency]).toEqual([true, true]);
  }
});

test('it is skipped unless the throttle has room and the breaker is closed', async () => {
  jest.useFakeTimers();
  const breaker = new CircuitBreaker({ minimumCalls: 1, resetAfter: 1, probes: 5 });
  await quick(0).withCircuitBreaker(breaker).executeSettled(alwaysThrows('x'));
  jest.advanceTimersByTime(1);
  for (const executor of [
    hedged().withThrottle(new Throttle({ concurrency: 1 })),
    hedged().withCircuitBreaker(breaker),
  ]) {
    const fn = jest.fn(() => sleep(50));
    expect([(await settle(executor, fn)).ok, fn.mock.calls.length]).toEqual([true, 1]);
  }
});

describe.each(CLIENTS)('through %s', (_, create) => {
  test('the loser’s socket is freed, and the winner’s body is readable', async () => {
    const server = await serve(hang, 200);
    const { stream } = await create({ executor: hedged({ after: 200 }) })(server.url);
    expect(await text(stream)).toBe('status 200');
    await until(() => server.held() === 0);
  });

  test('a copy that fails has its socket freed while the other is awaited', async () => {
    const [server, controller] = [await serve(hang, endless(503)), new AbortController()];
    const send = create({ executor: hedged({ after: 200 }) });
    const error = rejection(send(server.url, { signal: controller.signal }));
    await until(() => server.requests.length === 2 && server.held() === 1);
    controller.abort();
    await error;
  });

  test('the winner’s body follows the caller’s abort', async () => {
    const [server, controller] = [await serve(hang, endless(200)), new AbortController()];
    const { stream } = await create({ executor: hedged({ after: 200 }) })(server.url, {
      signal: controller.signal,
    });
    const reading = rejection(text(stream));
    controller.abort();
    expect((await reading).name).toMatch(/AbortError|CanceledError/);
    await until(() => server.held() === 0);
  });

  test.each([
    [{ method: 'POST', body: 'pay', headers: { 'Idempotency-Key': 'k' } }],
    [{ method: 'PUT', body: 'new' }],
    [{ method: 'DELETE' }],
    [
      {
        method: 'OPTIONS',
        get body() {
          return Readable.from([Buffer.from('once')]);
        },
      },
    ],
  ])('a write or a one-shot body is never hedged (%#)', async (init) => {
    const server = await serve((response) => setTimeout(reply(200), 50, response));
    await create({ executor: hedged({ after: 1 }) })(server.url, init);
    expect(server.requests).toHaveLength(1);
  });
});

test('bad input is refused', () => {
  expect(() => new Hedge({ ratio: 1.5 })).toThrow(/Hedge: ratio: .*1\.5/);
  expect(() => new Hedge({ after: -1 })).toThrow(/Hedge: after: .*-1/);
  expect(() => new Hedge({ delay: 1 })).toThrow('options.delay');
  expect(() => retryStream(hedged(), { open: never })).toThrow('does not hedge');
});
