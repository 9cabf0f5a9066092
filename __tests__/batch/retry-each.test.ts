import { getEventListeners } from 'node:events';
import fc from 'fast-check';
import { perKey, retryEach, States, Throttle } from 'retry-executor';
import { abortAfter, never, quick, sleep } from '../support/operations';
import { finish, times } from '../support/throttled';

const range = (count) => times(count, (index) => index);

/** An endless source that says how far it was pulled, and whether it was closed. */
function counter() {
  const source = {
    pulled: 0,
    closed: false,
    *[Symbol.iterator]() {
      try {
        for (;;) yield source.pulled++;
      } finally {
        source.closed = true;
      }
    },
  };
  return source;
}

async function read(batch) {
  const ends = [];
  try {
    for await (const end of batch) ends.push(end);
    return { ends };
  } catch (thrown) {
    return { ends, thrown };
  }
}

const readAll = async (batch) => (await finish([read(batch)]))[0];

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
});

test('it gives each item’s report as it ends, and a failure does not end it', async () => {
  const fn = (ms, { attempt }) =>
    ms === 20 ? Promise.reject(`failure ${attempt}`) : sleep(ms, 2 * ms);
  expect(await readAll(retryEach(quick(1), new Set([30, 20, 10]), fn))).toEqual({
    ends: [
      {
        item: 20,
        index: 1,
        ok: false,
        error: 'failure 2',
        stopReason: 'exhausted',
        attempts: 2,
        elapsed: 0,
        queued: 0,
        errors: ['failure 1', 'failure 2'],
      },
      { item: 10, index: 2, ok: true, value: 20, attempts: 1, elapsed: 10, queued: 0, errors: [] },
      { item: 30, index: 0, ok: true, value: 60, attempts: 1, elapsed: 30, queued: 0, errors: [] },
    ],
  });
});

test('nothing starts before the first read, and an empty source ends at once', async () => {
  const fn = jest.fn();
  retryEach(quick(), [1], fn);
  expect([await readAll(retryEach(quick(), [], fn)), fn.mock.calls]).toEqual([{ ends: [] }, []]);
});

test.each([
  [{}, 10],
  [{ concurrency: 3 }, 3],
])('with %j, a reader that stops reading stops the source', async (options, window) => {
  const source = counter();
  await retryEach(quick(), source, (item) => item, options).next();
  await jest.advanceTimersByTimeAsync(1000);
  expect(source.pulled).toBe(window + 1);
});

test.each([
  ['no throttle', quick(), 10],
  ['a throttle', quick().withThrottle(new Throttle({ concurrency: 5 })), 40],
])(
  'with ordered and %s, one slow item holds the window and does not grow it',
  async (_, executor, most) => {
    const source = counter();
    const batch = retryEach(executor, source, (item) => sleep(item ? 1 : 60_000), {
      ordered: true,
    });
    const firstThree = times(3, () => batch.next());
    await jest.advanceTimersByTimeAsync(59_000);
    expect(source.pulled).toBeLessThanOrEqual(most);
    await jest.advanceTimersByTimeAsync(1000);
    expect((await Promise.all(firstThree)).map(({ value }) => value.index)).toEqual([0, 1, 2]);
  },
);

test('it keeps a throttle as busy as starting every call at once would', async () => {
  const executor = quick().withThrottle(new Throttle({ rate: 200 }));
  const { ends } = await readAll(retryEach(executor, range(4000), () => sleep(3000)));
  expect(ends).toHaveLength(4000);
  expect(Date.now()).toBeLessThan(1.1 * 22_000);
});

test('one slow key does not hold up the others', async () => {
  const executor = quick().withThrottle(
    perKey((key) => new Throttle(key === 'slow' ? { rate: 1 } : {})),
  );
  const key = (item) => (item % 10 ? 'quick' : 'slow');
  const { ends } = await readAll(retryEach(executor, range(500), () => Date.now(), { key }));
  expect(Math.max(...ends.filter(({ item }) => item % 10).map(({ value }) => value))).toBeLessThan(
    2000,
  );
});

test('key, cost and meta are functions of the item, and meta is the item by default', async () => {
  const [events, throttle] = [[], new Throttle({ limits: [{ rate: 100, unit: 'tokens' }] })];
  const executor = quick().onSuccess(({ key, meta }) => events.push([key, meta]));
  await read(retryEach(executor, ['a'], () => 1));
  const options = {
    key: (item) => item + item,
    cost: () => ({ tokens: 30 }),
    meta: (item) => [item],
  };
  await read(retryEach(executor.withThrottle(throttle), ['b'], () => 1, options));
  expect(events).toEqual([
    [undefined, 'a'],
    ['bb', ['b']],
  ]);
  expect(throttle.snapshot().quotas.tokens.remaining).toBe(70);
});

test('an item whose cost is bad is reported as a fault, and the rest go on', async () => {
  const { ends } = await readAll(
    retryEach(quick(), [-1, 1], () => 'ran', { cost: (tokens) => ({ tokens }), ordered: true }),
  );
  expect(ends).toMatchObject([
    { stopReason: 'fault', error: { message: expect.stringMatching(/cost\.tokens: .*-1/) } },
    { value: 'ran' },
  ]);
});

test('a catch gives an item its value', async () => {
  const executor = quick(0).withCatch(States.ALL, () => 'fallback');
  expect((await readAll(retryEach(executor, [1], () => Promise.reject('x')))).ends).toMatchObject([
    { ok: true, value: 'fallback' },
  ]);
});

test('an abort reaches the running items, which are handed over before the reason is thrown', async () => {
  const source = counter();
  const fn = (_, { signal }) =>
    new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  const { ends, thrown } = await readAll(
    retryEach(quick(), source, fn, { signal: abortAfter(5, 'stop'), concurrency: 2 }),
  );
  expect([ends.map(({ stopReason }) => stopReason), thrown, source.closed]).toEqual([
    ['aborted', 'aborted'],
    'stop',
    true,
  ]);
});

test('a shutdown lets the running items finish', async () => {
  const executor = quick().withShutdown(abortAfter(5, 'closing'));
  const fn = async (_, { signal }) => (await sleep(50), signal.aborted);
  const { ends, thrown } = await readAll(retryEach(executor, counter(), fn, { concurrency: 2 }));
  expect([ends.map(({ value }) => value), thrown]).toEqual([[false, false], 'closing']);
});

test('an abort ends a batch whose source is stuck', async () => {
  const stuck = { [Symbol.asyncIterator]: () => ({ next: never, return: never }) };
  expect(
    await readAll(retryEach(quick(), stuck, never, { signal: abortAfter(5, 'stop') })),
  ).toEqual({ ends: [], thrown: 'stop' });
});

test('leaving the loop aborts what is running and waiting, but not what was handed over', async () => {
  const [source, signals, caught, { signal }] = [counter(), [], jest.fn(), new AbortController()];
  const executor = quick().withDelay(1000).withCatch(States.ALL, caught);
  const ask = (item, context) =>
    item < 2 ? (signals.push(context.signal), item ? never() : {}) : Promise.reject('x');
  for await (const end of retryEach(executor, source, ask, { concurrency: 3, signal })) {
    if (end.ok) break;
  }
  await jest.advanceTimersByTimeAsync(0);
  expect(signals.map(({ aborted }) => aborted)).toEqual([false, true]);
  expect([source.closed, jest.getTimerCount(), caught.mock.calls]).toEqual([true, 0, []]);
});

test('a batch that has ended leaves no listener on its signals', async () => {
  const [{ signal }, { signal: shutdown }] = [new AbortController(), new AbortController()];
  await readAll(
    retryEach(
      quick().withShutdown(shutdown),
      range(30),
      (item, context) => context.signal && item,
      { signal },
    ),
  );
  expect([signal, shutdown].map((one) => getEventListeners(one, 'abort'))).toEqual([[], []]);
});

test('every item that was pulled is reported exactly once, whatever stops the batch', async () => {
  const moment = fc.option(fc.nat(300), { nil: undefined });
  const item = fc.record({ gap: fc.nat(30), takes: fc.nat(60), failures: fc.nat(3) });
  const plan = fc.record({
    items: fc.array(item, { maxLength: 30 }),
    isAsync: fc.boolean(),
    ordered: fc.boolean(),
    throttled: fc.boolean(),
    concurrency: fc.option(fc.integer({ min: 1, max: 6 }), { nil: undefined }),
    readerTakes: fc.nat(20),
    sourceFails: fc.boolean(),
    abortAt: moment,
    shutdownAt: moment,
  });
  const property = fc.asyncProperty(plan, async ({ items, ordered, concurrency, ...plan }) => {
    let pulled = 0;
    function* pull() {
      for (const item of items) yield (pulled++, item);
      if (plan.sourceFails) throw 'source';
    }
    async function* pullSlowly() {
      for (const item of items) yield (await sleep(item.gap), pulled++, item);
      if (plan.sourceFails) throw 'source';
    }
    const signalAt = (at, reason) =>
      at === undefined
        ? new AbortController().signal
        : at
          ? abortAfter(at, reason)
          : AbortSignal.abort(reason);
    const base = quick(2).withDelay(15).withShutdown(signalAt(plan.shutdownAt, 'shutdown'));
    const executor = plan.throttled ? base.withThrottle(new Throttle({ rate: 3, per: 40 })) : base;
    const fn = async ({ takes, failures }, { attempt }) => (
      await sleep(takes),
      attempt > failures || Promise.reject('x')
    );
    const batch = retryEach(executor, plan.isAsync ? pullSlowly() : pull(), fn, {
      ordered,
      concurrency,
      signal: signalAt(plan.abortAt, 'abort'),
    });
    async function* slowly() {
      for await (const end of batch) yield (await sleep(plan.readerTakes), end);
    }

    const { ends, thrown } = await readAll(slowly());
    const indexes = ends.map(({ index }) => index);
    expect(ordered ? indexes : indexes.sort((a, b) => a - b)).toEqual(range(pulled));
    expect(ends.filter(({ item, index }) => item !== items[index])).toEqual([]);
    if (pulled < items.length || plan.sourceFails) {
      expect(['abort', 'shutdown', 'source']).toContain(thrown);
    }
  });
  await fc.assert(property, { seed: 23, numRuns: 400 });
});

test.each([
  [[5, never], /retryEach: items: expected an iterable.*got 5/],
  [[Promise.resolve([]), never], /retryEach: items/],
  [[undefined, never], /retryEach: items: .*undefined/],
  [[[], 'fn'], /retryEach: expected a function/],
  [[[], never, { concurrency: 0 }], /options\.concurrency: .*0/],
  [[[], never, { ordered: 1 }], /options\.ordered: .*1/],
  [[[], never, { signal: {} }], /options\.signal/],
  [[[], never, { key: 'a' }], /options\.key: expected a function/],
  [[[], never, { cost: {} }], /options\.cost: expected a function/],
  [[[], never, { limit: 1 }], /options\.limit/],
])('bad input throws at once (%#)', (args, message) => {
  expect(() => retryEach(quick(), ...args)).toThrow(message);
});

test('a perKey guard needs a key', () => {
  const executor = quick().withThrottle(perKey(() => new Throttle()));
  expect(() => retryEach(executor, [], never)).toThrow(/options\.key: expected a function/);
});
