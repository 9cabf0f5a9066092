import { CircuitBreaker, perKey, retryStream, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { abortAfter, never, quick, rejection, sleep } from '../support/operations';
import { finish, times } from '../support/throttled';

async function all(stream, items = []) {
  for await (const item of stream) items.push(item);
  return items;
}

async function* cutAfter(...items) {
  yield* items;
  throw new Error('cut');
}

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
});

describe('an open stream', () => {
  test('keeps its place until its source is closed', async () => {
    const executor = quick().withThrottle(new Throttle({ concurrency: 2 }));
    let [open, most] = [0, 0];
    async function* download() {
      most = Math.max(most, ++open);
      for (let chunk = 0; chunk < 3; chunk++) yield await sleep(100, chunk);
      open--;
    }
    const results = await finish(times(30, () => all(retryStream(executor, { open: download }))));
    expect([most, results.flat().length]).toEqual([2, 90]);
  });

  test.each([
    ['the reader leaves', (stream) => stream.return()],
    ['it is cut', (stream) => rejection(stream.next())],
    ['it is aborted, though nobody reads', () => jest.advanceTimersByTimeAsync(100)],
  ])('frees its place when %s', async (_, end) => {
    const throttle = new Throttle({ concurrency: 1 });
    const stream = retryStream(
      quick().withThrottle(throttle),
      { open: () => cutAfter(1) },
      { signal: abortAfter(100) },
    );
    await stream.next();
    const before = throttle.snapshot().running;
    await end(stream);
    await jest.advanceTimersByTimeAsync(0);
    expect([before, throttle.snapshot().running]).toEqual([1, 0]);
  });

  test('may hold calls back for longer than any outage', async () => {
    const executor = quick(0).withThrottle(new Throttle({ concurrency: 1, maxPause: 1000 }));
    await finish([executor.withTimeout(10).executeSettled(() => sleep(20))]);
    async function* slow() {
      yield* [1, await sleep(0), 2];
      await sleep(60_000);
    }
    const [, end] = await finish([
      all(retryStream(executor, { open: slow })),
      executor.executeSettled(() => 1),
    ]);
    expect(end.ok).toBe(true);
  });

  test('that is cut midway counts against a breaker', async () => {
    const breaker = new CircuitBreaker();
    const streams = times(10, () =>
      retryStream(quick().withCircuitBreaker(breaker), { open: () => cutAfter(1) }),
    );
    await Promise.all(streams.map((stream) => stream.next()));
    const states = [];
    for (const stream of streams.slice(0, 5)) {
      states.push((await rejection(stream.next()), breaker.state));
    }
    expect(states).toEqual([...Array(4).fill('closed'), 'open']);
  });

  test('but not if it is a subscription that was healthy for long', async () => {
    const breaker = new CircuitBreaker();
    async function* subscribe() {
      yield 'event';
      yield* cutAfter(await sleep(60_000, 'event'));
    }
    const stream = retryStream(quick().withCircuitBreaker(breaker), {
      open: subscribe,
      resume: subscribe,
    });
    await finish(times(60, () => stream.next()));
    expect(breaker.state).toBe('closed');
  });
});

test.each([undefined, ['a', 'b']])(
  'a source that only ever says hello is backed off, with keys %j',
  async (keys) => {
    const greet = jest.fn(() => sleep(10, cutAfter('hello')));
    await finish([
      rejection(
        all(
          retryStream(
            quick(),
            { open: greet, resume: greet },
            { keys, signal: abortAfter(60_000) },
          ),
        ),
      ),
    ]);
    expect([greet.mock.calls.length > 10, greet.mock.calls.length]).toEqual([
      true,
      expect.toBeBelow(100),
    ]);
  },
);

describe('keys', () => {
  const keys = ['primary', 'backup'];
  const executor = quick(0).withClassifier(httpErrors).withTimeout(1000);

  test.each([
    ['fails to open', () => Promise.reject({ status: 503 })],
    ['fails before its first item', () => cutAfter()],
    ['stalls', () => ({ [Symbol.asyncIterator]: () => ({ next: never }) })],
    ['turns the credentials away', () => Promise.reject({ status: 401 })],
  ])('a stream moves on, with no retry, from a key that %s', async (_, primary) => {
    const open = ({ key }) => (key === 'primary' ? primary() : [key, 'done']);
    expect(await finish([all(retryStream(executor, { open }, { keys }))])).toEqual([
      ['backup', 'done'],
    ]);
  });

  test.each([executor, quick(0)])(
    'after the first item, it moves on only if it can resume (%#)',
    async (executor) => {
      const open = jest.fn(({ key }) => cutAfter(key));
      const resume = (last, { key }) => [`${key} after ${last}`];
      expect(await all(retryStream(executor, { open, resume }, { keys }))).toEqual([
        'primary',
        'backup after primary',
      ]);
      const items = [];
      expect([
        (await rejection(all(retryStream(executor, { open }, { keys }), items))).message,
        items,
      ]).toEqual(['cut', ['primary']]);
      expect(open).toHaveBeenCalledTimes(2);
    },
  );

  test('each key’s guards see its own streams', async () => {
    const [throttles, breakers] = [
      perKey(() => new Throttle({ concurrency: 2 })),
      perKey(() => new CircuitBreaker()),
    ];
    const guarded = quick().withThrottle(throttles).withCircuitBreaker(breakers);
    const streams = times(4, () =>
      retryStream(guarded, { open: ({ key }) => [key, key] }, { keys }),
    );
    const firsts = await finish(streams.map((stream) => stream.next()));
    expect(firsts.map(({ value }) => value)).toEqual(['primary', 'primary', 'backup', 'backup']);
    await Promise.all(streams.map((stream) => all(stream)));
    expect([...throttles].map(([, throttle]) => throttle.snapshot().running)).toEqual([0, 0]);
  });

  test.each([
    [{ keys: [] }, /options\.keys: expected at least one key/],
    [{ keys, key: 'a' }, /options\.key: expected nothing beside keys, got "a"/],
  ])('bad ones are refused (%#)', (options, message) => {
    expect(() => retryStream(executor, { open: never }, options)).toThrow(message);
  });
});
