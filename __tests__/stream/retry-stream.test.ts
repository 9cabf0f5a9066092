import { getEventListeners } from 'node:events';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { CircuitBreaker, Executor, RetryBudget, RetryStats, retryStream } from 'retry-executor';
import { never, quick, rejection, sleep } from '../support/operations';

async function collect(stream, items = []) {
  for await (const item of stream) items.push(item);
  return items;
}

async function onFakeTimers(start) {
  jest.useFakeTimers({ now: 0 });
  const settled = Promise.allSettled([start()]);
  await jest.runAllTimersAsync();
  const [{ value, reason }] = await settled;
  return value ?? reason;
}

/** Counts from 1 to `length`. Each opening gives as many items as the next of `breaks`, then throws. */
function counting(length, breaks = []) {
  const source = { opened: [], closed: 0 };
  const from = (last, { signal }) => {
    let left = breaks[source.opened.length] ?? Infinity;
    source.opened.push({ last, signal });
    const iterator = {
      async next() {
        if (left-- === 0) throw new Error(`broke after ${last}`);
        return last < length ? { done: false, value: ++last } : { done: true };
      },
      async return() {
        source.closed++;
        return { done: true };
      },
    };
    return { [Symbol.asyncIterator]: () => iterator };
  };
  return { source, open: (context) => from(0, context), resume: from };
}

test('a source that breaks after items 1, 2 and 3 of 6 gives 1 to 6, on one retry each time', async () => {
  const { source, ...methods } = counting(6, [1, 1, 1]);
  expect(await collect(retryStream(quick(1), methods))).toEqual([1, 2, 3, 4, 5, 6]);
  expect(source.opened.map(({ last, signal }) => [last, signal.aborted])).toEqual([
    [0, true],
    [1, true],
    [2, true],
    [3, false],
  ]);
});

test('broken at random points, it gives each item once, in order, and closes every source', async () => {
  const scenario = [fc.nat(20), fc.array(fc.nat(5), { maxLength: 8 }), fc.nat(25), fc.boolean()];
  await fc.assert(
    fc.asyncProperty(...scenario, async (length, breaks, leaveAt, limited) => {
      const [{ source, ...methods }, { signal }] = [
        counting(length, breaks),
        new AbortController(),
      ];
      const items = [];
      for await (const item of retryStream(
        limited ? quick(8).withTimeout(9000) : quick(8),
        methods,
        { signal },
      )) {
        if (items.push(item) === leaveAt) break;
      }
      expect(items).toEqual(
        Array.from({ length: Math.min(length, leaveAt || length) }, (_, index) => index + 1),
      );
      expect([source.closed, getEventListeners(signal, 'abort').length]).toEqual([
        source.opened.length,
        0,
      ]);
    }),
  );
});

test('failures with no progress between them use up the retries', async () => {
  const [{ source, ...methods }, items] = [counting(6, [2, 0, 0]), []];
  expect((await rejection(collect(retryStream(quick(2), methods), items))).message).toBe(
    'broke after 2',
  );
  expect([items, source.closed]).toEqual([[1, 2], 3]);
});

test('without resume, it retries until the first item, and never after', async () => {
  const [{ open }, items] = [counting(6, [0, 0, 2]), []];
  const executor = quick(9).withErrorHandler(() => 'retry');
  expect((await rejection(collect(retryStream(executor, { open }), items))).message).toBe(
    'broke after 2',
  );
  expect(items).toEqual([1, 2]);
});

test('takes promises and plain iterables, resumes after an undefined item, and keeps this', async () => {
  class Pages {
    rest = ['b'];
    async open() {
      return [undefined, { then: (_, reject) => reject('broke') }];
    }
    resume(last, { attempt, lastError }) {
      return [[last, attempt, lastError], ...this.rest];
    }
  }
  expect(await collect(retryStream(quick(), new Pages()))).toEqual([
    undefined,
    [undefined, 2, 'broke'],
    'b',
  ]);
});

test('opens nothing until it is read, and leaving early aborts the source’s signal', async () => {
  const { source, ...methods } = counting(6);
  const stream = retryStream(quick(), methods);
  expect(source.opened).toEqual([]);
  await stream.next();
  await stream.return();
  expect([source.closed, source.opened[0].signal.aborted]).toEqual([1, true]);
});

describe('time limits', () => {
  test.each(['withTimeout', 'withDeadline', 'withMaxDuration'])(
    '%s bounds each item, not the stream or its reader',
    async (limit) => {
      async function* from(last) {
        for (let item = last + 1; item <= 4; item++) {
          yield await sleep(30, item);
          if (item === 3) throw new Error('broke');
        }
      }
      const items = await onFakeTimers(async () => {
        const items = [];
        for await (const item of retryStream(quick()[limit](50), {
          open: () => from(0),
          resume: from,
        })) {
          items.push(await sleep(500, item));
        }
        return items;
      });
      expect(items).toEqual([1, 2, 3, 4]);
    },
  );

  test('withMaxDuration counts the wait for the item that failed', async () => {
    async function* open() {
      yield 1;
      await sleep(100);
      throw 'late';
    }
    expect(
      await onFakeTimers(() =>
        collect(retryStream(quick().withMaxDuration(50), { open, resume: () => [2] })),
      ),
    ).toBe('late');
  });

  test('a stalled source is aborted and replaced, and its late item is not delivered', async () => {
    let stalled;
    async function* open({ signal }) {
      stalled = signal;
      yield 1;
      yield await sleep(500, 'late');
    }
    const items = await onFakeTimers(() =>
      collect(retryStream(quick().withTimeout(50), { open, resume: () => [2] })),
    );
    expect([items, stalled.reason.name]).toEqual([[1, 2], 'TimeoutError']);
  });

  test('a Node stream that opens too late, or stalls, is destroyed', async () => {
    const [late, stalling] = [new Readable({ read() {} }), new Readable({ read() {} })];
    const open = ({ attempt }) => [() => sleep(80, late), () => stalling, () => [1]][attempt - 1]();
    expect(
      await onFakeTimers(() => collect(retryStream(quick().withTimeout(50), { open }))),
    ).toEqual([1]);
    expect([late.destroyed, stalling.destroyed]).toEqual([true, true]);
  });
});

test('an abort between items or in a wait rejects with its reason, and closes the source', async () => {
  for (const breaks of [[], [1]]) {
    const [{ source, ...methods }, controller] = [counting(6, breaks), new AbortController()];
    const stream = retryStream(
      new Executor().onRetry(() => controller.abort('stop')),
      methods,
      { signal: controller.signal },
    );
    await stream.next();
    if (!breaks.length) controller.abort('stop');
    expect(await rejection(stream.next())).toBe('stop');
    expect([source.opened.length, source.closed]).toEqual([1, 1]);
  }
});

test.each([[quick()], [quick().withTimeout(9000)]])(
  'observers and breakers see openings, not items',
  async (executor) => {
    const [stats, breaker, { open, resume }] = [
      new RetryStats(),
      new CircuitBreaker(),
      counting(50, [10]),
    ];
    const items = [];
    for await (const item of retryStream(executor.withObserver(stats).withCircuitBreaker(breaker), {
      open,
      resume,
    })) {
      if (items.push(item) === 20) breaker.isolate();
    }
    expect(items).toHaveLength(50);
    expect(stats.snapshot().default).toMatchObject({ executions: 2, retries: 1, recovered: 1 });
  },
);

test('bad input is refused', async () => {
  expect(() => retryStream({}, { open: never })).toThrow(
    'retryStream: executor: expected an Executor',
  );
  expect(() => retryStream(quick().withCatch('A', never), { open: never })).toThrow('no catch');
  expect(() => retryStream(quick().withResultComparator(never), { open: never })).toThrow(
    'does not poll',
  );
  expect(() => retryStream(quick())).toThrow('retryStream: open: expected a function');
  expect(() => retryStream(quick(), { open: never, resume: 1 })).toThrow('retryStream: resume');
  expect(() => retryStream(quick(), { open: never, resmue: never })).toThrow(
    'retryStream: source.resmue',
  );
  expect(() => retryStream(quick(), { open: never }, { signal: 1 })).toThrow(
    'retryStream: options.signal',
  );
  expect((await rejection(collect(retryStream(quick(), { open: () => 5 })))).message).toMatch(
    /an iterable.*got 5/,
  );
});

test('each recovery counts to a budget, so a stream that breaks after each item ends whole', async () => {
  const { open, resume } = counting(6, Array(6).fill(1));
  const executor = quick()
    .withDelay(20_000)
    .withBudget(new RetryBudget({ ratio: 1, minRetries: 0 }));
  expect(await onFakeTimers(() => collect(retryStream(executor, { open, resume })))).toHaveLength(
    6,
  );
});

describe('a subscription that is cut before it gives an item', () => {
  const guarded = () => quick(3).withCircuitBreaker(new CircuitBreaker());

  test.each([
    ['goes on if each connection was healthy for long', guarded(), 60_000, 'cut', 30],
    ['runs out if it dies at once', guarded(), 100, 'cut', 4],
    ['runs out if it never connected', guarded(), 60_000, { code: 'ETIMEDOUT' }, 4],
    ['runs out on a slow 504', guarded(), 60_000, { status: 504 }, 4],
    ['still obeys its deadline', guarded().withDeadline(150_000), 60_000, 'cut', 3],
  ])('%s', async (_, executor, lasts, error, expected) => {
    let connections = 0;
    async function* open() {
      if (++connections < 30) throw await sleep(lasts, error);
      yield 'news';
    }
    await onFakeTimers(() => collect(retryStream(executor, { open })));
    expect(connections).toBe(expected);
  });
});
