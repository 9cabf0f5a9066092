// An item that a guard turns away has not failed.
import { CircuitBreaker, Executor, perKey, RetryBudget, retryEach, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { gitHub, stating } from '../simulation/dialects.mjs';
import { fixedWindow } from '../simulation/limiters.mjs';
import { createService } from '../simulation/service.mjs';
import { onVirtualClock, sleep } from '../simulation/virtual-clock.mjs';
import { abortAfter } from '../support/operations';
import { times } from '../support/throttled';

const base = new Executor().withRetries(3).withClassifier(httpErrors);
const withBreaker = (executor = base) => executor.withCircuitBreaker(new CircuitBreaker());
const withBudget = () => base.withBudget(new RetryBudget());
const withThrottle = (options?) => base.withThrottle(new Throttle(options));
const range = (count) => times(count, (index) => index);
const now = () => performance.now();

const answer = async (fails) => (await sleep(50), fails ? Promise.reject({ status: 500 }) : now());
const downFor =
  (ms, from = 5000) =>
  () =>
    answer(now() >= from && now() < from + ms);
const badRows = (from, to) => (row) => answer(row >= from && row < to);

/** `start` gives a batch, which is read to its end on a virtual clock. */
function run(start) {
  return onVirtualClock(1, async () => {
    const [batch, ends] = [start(), []];
    let thrown;
    try {
      for await (const end of batch) ends.push(end);
    } catch (error) {
      thrown = error;
    }
    const failed = ends.filter(({ ok }) => !ok);
    return { ends, failed, thrown, seconds: now() / 1000 };
  });
}

test.each([
  ['a breaker', 8, withBreaker, 20],
  ['a budget', 30, withBudget, 100],
  ['a throttle', 180, () => withThrottle({ rate: 200 }), 20],
  ['all three', 300, () => withBreaker(withThrottle().withBudget(new RetryBudget())), 20],
])('with %s, an outage of %i s costs hardly an item', async (_, seconds, guard, most) => {
  const items = range(20_000);
  const { ends, failed, thrown } = await run(() =>
    retryEach(guard(), items, downFor(1000 * seconds, 500)),
  );
  expect([ends.length, failed.length, thrown]).toEqual([
    20_000,
    expect.toBeBelow(most + 1),
    undefined,
  ]);
});

test('an hourly quota is waited out, for however long', async () => {
  const limits = () => [stating(gitHub(), fixedWindow(5000, 3_600_000))];
  const service = createService({ limits, latency: 50 });
  const send = () =>
    service
      .request({ firstLatency: 50 })
      .then((answer) => (answer.status === 200 ? answer : Promise.reject(answer)));
  const { ends, failed, seconds } = await run(() => retryEach(withThrottle(), range(12_000), send));
  expect([ends.length, failed.length, seconds]).toEqual([12_000, 0, expect.toBeBelow(7230)]);
  expect(service.requests).toBeLessThan(12_050);
});

describe('a run of bad rows is no outage', () => {
  test.each([
    ['a throttle', 0, 100, withThrottle, undefined, 90],
    ['a throttle', 3000, 5000, withThrottle, undefined, 120],
    ['a throttle', 3000, 3200, withThrottle, 10, 200],
    ['a breaker', 0, 100, withBreaker, undefined, 200],
    ['a breaker', 3000, 3500, withBreaker, undefined, 300],
    ['a throttle and a breaker', 3000, 3500, () => withBreaker(withThrottle()), undefined, 90],
    ['a budget', 3000, 3200, withBudget, undefined, 400],
  ])('with %s, rows %i to %i', async (_, from, to, guard, concurrency, most) => {
    const rows = range(10_000).values();
    const { ends, failed, seconds } = await run(() =>
      retryEach(guard(), rows, badRows(from, to), { concurrency }),
    );
    expect([ends.length, failed.length, seconds]).toEqual([
      10_000,
      to - from,
      expect.toBeBelow(most),
    ]);
  });

  test('and items that are ordered stay so', async () => {
    const { ends } = await run(() =>
      retryEach(withBreaker(), range(2000), badRows(500, 600), { ordered: true }),
    );
    expect(ends.map(({ index, ok }) => [index, ok])).toEqual(
      range(2000).map((row) => [row, row < 500 || row >= 600]),
    );
  });
});

describe('maxStall', () => {
  function* endless(count) {
    for (;;) yield count.pulled++;
  }

  test('ends a batch whose service stays down, and every item that was pulled is handed over', async () => {
    const count = { pulled: 0 };
    const { ends, thrown, seconds } = await run(() =>
      retryEach(withBreaker(), endless(count), downFor(Infinity)),
    );
    expect([thrown.name, ends.length]).toEqual(['CircuitOpenError', count.pulled]);
    expect([seconds > 600, seconds, count.pulled]).toEqual([
      true,
      expect.toBeBelow(620),
      expect.toBeBelow(6200),
    ]);
  });

  test('of 0 lets nothing wait', async () => {
    const { failed, thrown } = await run(() =>
      retryEach(withBreaker(), range(2000), downFor(8000), { maxStall: 0 }),
    );
    expect([failed.length > 900, thrown]).toEqual([true, undefined]);
  });

  test('with keys, fails only the key that has stalled', async () => {
    const executor = base.withCircuitBreaker(perKey(() => new CircuitBreaker()));
    const send = (row) => (row % 2 ? downFor(Infinity, 1000)() : answer(false));
    const options = { key: (row) => `${row % 2}`, maxStall: 60_000 };
    const { ends, failed, thrown } = await run(() =>
      retryEach(executor, range(2000), send, options),
    );
    expect([ends.length, failed.filter(({ item }) => item % 2 === 0), thrown]).toEqual([
      2000,
      [],
      undefined,
    ]);
  });

  test('does not count the time in which a source was quiet', async () => {
    async function* jobs() {
      yield* range(2);
      await sleep(3_600_000);
      yield* range(100);
    }
    const send = () =>
      now() < 10_000 ? Promise.reject({ status: 404 }) : downFor(8000, 3_600_000)();
    const executor = withBreaker(withThrottle({ rate: 1, burst: 1, per: 10, learn: false }));
    const { ends, thrown } = await run(() => retryEach(executor, jobs(), send));
    expect([ends.length, thrown]).toEqual([102, undefined]);
  });

  test('must be a number', () => {
    expect(() => retryEach(base, [], now, { maxStall: -1 })).toThrow(/options\.maxStall: .*-1/);
  });
});

describe('with perKey', () => {
  test('a key that has never worked is not waited for long', async () => {
    const executor = base.withCircuitBreaker(perKey(() => new CircuitBreaker()));
    const { failed, seconds } = await run(() =>
      retryEach(executor, range(4000), (row) => answer(row % 2), { key: (row) => `${row % 2}` }),
    );
    expect([failed.length, seconds]).toEqual([2000, expect.toBeBelow(45)]);
  });

  test('but keeps its items for as long as other keys keep the batch going', async () => {
    const executor = base.withCircuitBreaker(perKey(() => new CircuitBreaker()));
    const send = (row) => (row % 2 ? answer(now() < 100_000) : sleep(1000));
    const { failed } = await run(() =>
      retryEach(executor, range(4000), send, { key: (row) => `${row % 2}` }),
    );
    expect(failed.length).toBeLessThan(10);
  });

  test.each([
    ['an array', (rows) => rows, 6000],
    ['a lazy source', (rows) => rows.values(), 4000],
  ])('a slow key at the front of %s holds up no other', async (_, sourceOf, slow) => {
    const executor = base.withThrottle(
      perKey((key) => new Throttle(key === 'slow' ? { rate: 2 } : {})),
    );
    const options = { key: (row) => (row < slow ? 'slow' : `${row % 7}`), concurrency: 20 };
    let [running, most] = [0, 0];
    const send = () => ((most = Math.max(most, ++running)), answer(false).finally(() => running--));
    const { ends } = await run(() =>
      retryEach(executor, sourceOf(range(slow + 1000)), send, options),
    );
    const others = ends.filter(({ item }) => item >= slow).map(({ value }) => value);
    expect([others.length, Math.max(...others), most]).toEqual([1000, expect.toBeBelow(5000), 20]);
  });
});

describe('a wait changes no promise', () => {
  test('an item keeps its count of attempts', async () => {
    const send = jest.fn(() => answer(true));
    const { ends } = await run(() => retryEach(withBreaker(), range(10), send));
    expect([ends.map(({ attempts }) => attempts), send.mock.calls.length]).toEqual([
      Array(10).fill(4),
      40,
    ]);
  });

  test('a write that may have been applied is not sent again', async () => {
    const send = jest.fn(downFor(30_000, 200));
    await run(() => retryEach(withBreaker().withAtMostOnce(), range(500), send));
    expect(send).toHaveBeenCalledTimes(500);
  });

  test.each([
    ['an abort', (signal) => [withBreaker(), { signal }], 'aborted'],
    ['a shutdown', (signal) => [withBreaker().withShutdown(signal), {}], 'shutdown'],
  ])('%s ends it at once', async (_, setUp, stopReason) => {
    const { failed, thrown, seconds } = await run(() => {
      const [executor, options] = setUp(abortAfter(4000, 'stop'));
      return retryEach(executor, range(100), () => answer(true), options);
    });
    expect([failed, thrown, seconds]).toMatchObject([Array(10).fill({ stopReason }), 'stop', 4]);
  });

  test('and so does a deadline', async () => {
    const { failed } = await run(() =>
      retryEach(withBreaker().withDeadline(3000), range(20), () => answer(true)),
    );
    expect(failed).toMatchObject(Array(20).fill({ elapsed: 3000 }));
  });

  test('an item that can never fit a limit does not wait', async () => {
    const executor = withThrottle({ limits: [{ rate: 10, unit: 'tokens' }] });
    const { failed, seconds } = await run(() =>
      retryEach(executor, [11], now, { cost: (tokens) => ({ tokens }) }),
    );
    expect([failed.length, seconds]).toEqual([1, 0]);
  });
});

test('the snapshot says how far it has got, and when it rests', async () => {
  const snapshots = [];
  await run(() => {
    const batch = retryEach(withBreaker(), range(4000), downFor(8000));
    for (const at of [0, 2025, 12_000]) setTimeout(() => snapshots.push(batch.snapshot()), at);
    return batch;
  });
  expect(snapshots).toEqual([
    {
      total: 4000,
      succeeded: 0,
      failed: 0,
      running: 10,
      waiting: 0,
      perSecond: 0,
      timeLeft: undefined,
      restingFor: 0,
    },
    {
      total: 4000,
      succeeded: 400,
      failed: 0,
      running: 10,
      waiting: 0,
      perSecond: expect.closeTo(200, -1),
      timeLeft: expect.closeTo(18_000, -3),
      restingFor: 0,
    },
    expect.objectContaining({ running: 0, restingFor: expect.closeTo(10_000, -4) }),
  ]);
  expect(retryEach(base, range(3).values(), now).snapshot()).toMatchObject({
    total: undefined,
    timeLeft: undefined,
  });
});
