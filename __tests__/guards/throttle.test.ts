import { AsyncLocalStorage } from 'node:async_hooks';
import { CircuitBreaker, RetryBudget, retryStream, Throttle, ThrottledError } from 'retry-executor';
import { withRetry } from 'retry-executor/http';
import { CLIENTS } from '../support/clients';
import { abortAfter, alwaysThrows, never, quick, rejection, sleep } from '../support/operations';
import { reply, serveWith } from '../support/server';
import { finish, limited, meetLimit, setUp, times } from '../support/throttled';

describe('on a fake clock', () => {
  beforeEach(() => {
    jest.useFakeTimers({ now: 0 });
  });

  test('concurrency is a cap, and a place is held until fn has really settled', async () => {
    const { executor, throttle } = setUp({ concurrency: 2 }, quick(0).withTimeout(10));
    const starts = [];
    const calls = times(5, () =>
      executor.executeSettled(() => starts.push(Date.now()) && sleep(100)),
    );
    expect(throttle.snapshot()).toEqual({
      running: 2,
      queued: 3,
      heldBy: 'concurrency',
      concurrency: 2,
      rate: Infinity,
      pausedFor: 0,
      quotas: {},
    });
    await finish(calls);
    expect([starts, throttle.snapshot().running]).toEqual([[0, 0, 100, 100, 200], 0]);
  });

  test('at most rate attempts start in any per, and time in the queue is no part of a timeout', async () => {
    const { executor } = setUp({ rate: 2, per: 500 }, quick(0).withTimeout(10));
    const now = () => executor.execute(() => Date.now());
    const first = now();
    await jest.advanceTimersByTimeAsync(400);
    expect(await finish([first, ...times(4, now)])).toEqual([0, 400, 500, 900, 1000]);
  });

  test('retries go ahead of first attempts, and a delay holds no place', async () => {
    const [{ executor }, order] = [setUp({ concurrency: 1 }, quick().withDelay(5)), []];
    await finish(
      [...'abc'].map((name) =>
        executor.execute(({ attempt }) =>
          order.push(name) && name === 'a' && attempt === 1 ? Promise.reject('x') : sleep(10),
        ),
      ),
    );
    expect(order.join('')).toBe('abac');
  });

  describe('refuses, with the last error as the cause,', () => {
    test.each([0, 2])('a call that finds maxQueue (%d) waiting', async (maxQueue) => {
      const { executor } = setUp({ concurrency: 1, maxQueue });
      times(1 + maxQueue, () => executor.execute(never));
      const settled = await executor.executeSettled(never);
      expect(settled).toMatchObject({
        stopReason: 'throttled',
        attempts: 0,
        error: { name: 'ThrottledError' },
      });
      expect(settled.error).toBeInstanceOf(ThrottledError);
    });

    test('every call, waiting or new, while the pause is longer than maxPause', async () => {
      const [{ executor }, error] = [
        setUp({ concurrency: 1, maxPause: 5000 }, quick(0)),
        limited('9'),
      ];
      const ends = await Promise.all(
        times(7, () => rejection(executor.execute(alwaysThrows(error)))),
      );
      const refusal = { name: 'ThrottledError', retryAfter: 9000, cause: error };
      expect([...ends.slice(5), await rejection(executor.execute(never))]).toMatchObject(
        Array(3).fill(refusal),
      );
      jest.advanceTimersByTime(4000);
      expect(await finish([executor.execute(() => Date.now() >= 9000)])).toEqual([true]);
    });

    test('a call that can no longer finish by its deadline, without running it', async () => {
      const [{ executor }, fn] = [
        setUp({ concurrency: 1 }, quick(0).withDeadline(250)),
        jest.fn(() => sleep(100)),
      ];
      const ends = await finish(times(4, () => executor.executeSettled(fn)));
      expect(ends.map(({ stopReason }) => stopReason)).toEqual([
        undefined,
        undefined,
        'throttled',
        'throttled',
      ]);
      expect(fn).toHaveBeenCalledTimes(2);
    });
  });

  test('a call is refused at once if a pause outlasts its deadline, and else when its time is up', async () => {
    const { executor } = setUp({}, quick(0).withDeadline(5000));
    await meetLimit(executor, limited('9'));
    const { error, elapsed } = await executor.executeSettled(never);
    expect([error.name, 'cause' in error, elapsed]).toEqual(['ThrottledError', false, 0]);

    const { executor: blocked } = setUp({ concurrency: 1 }, quick(0));
    void blocked.execute(never);
    const [late] = await finish([
      blocked.withDeadline(300).withMaxDuration(5).executeSettled(never),
    ]);
    expect(late).toMatchObject({ stopReason: 'throttled', elapsed: 300 });
  });

  test('a refusal says when to come back, and an attempt that never ran spends no rate', async () => {
    const breaker = new CircuitBreaker();
    const { executor, throttle } = setUp(
      { rate: 1, per: 500, maxQueue: 2 },
      quick().withCircuitBreaker(breaker),
    );
    const calls = times(3, () => executor.executeSettled(() => 1));
    expect([
      (await rejection(executor.execute(never))).retryAfter,
      throttle.snapshot().rate,
    ]).toEqual([1500, 1]);
    breaker.isolate();
    expect((await finish(calls)).map(({ elapsed }) => elapsed)).toEqual([0, 500, 500]);
  });

  test('one call that leaves the queue does not strand the next', async () => {
    const { executor } = setUp({ rate: 1 });
    const calls = [undefined, { signal: abortAfter(5) }, undefined].map((options) =>
      executor.executeSettled(() => 1, options),
    );
    expect((await finish(calls)).map(({ elapsed }) => elapsed)).toEqual([0, 5, 1000]);
  });

  test('a retry does not wait in the queue past withMaxDuration', async () => {
    const { executor } = setUp({ concurrency: 1 }, quick().withDelay(5).withMaxDuration(50));
    const [end] = await finish([
      executor.executeSettled(alwaysThrows('x')),
      executor.execute(() => sleep(500)),
    ]);
    expect(end).toMatchObject({ stopReason: 'out-of-time', error: 'x', attempts: 1, elapsed: 51 });
  });

  test('an abort leaves the queue at once, and an empty throttle holds no timer', async () => {
    const { executor, throttle } = setUp({ rate: 1, per: 60_000 });
    await executor.execute(() => 1);
    const queued = executor.executeSettled(never, { signal: abortAfter(5, 'stop') });
    await jest.advanceTimersByTimeAsync(5);
    expect(await queued).toMatchObject({ stopReason: 'aborted', error: 'stop' });
    expect([throttle.snapshot().queued, jest.getTimerCount()]).toEqual([0, 0]);
  });

  test('a second throttle adds to the first, and both hold', async () => {
    const [all, own] = [new Throttle({ concurrency: 1 }), new Throttle({ rate: 2, per: 500 })];
    const executor = quick().withThrottle(all).withThrottle(own).withThrottle(all);
    const calls = times(3, () => executor.execute(() => sleep(10, Date.now())));
    expect(await finish(calls)).toEqual([0, 10, 500]);
  });

  test('an open breaker refuses before the queue, and is asked again after it', async () => {
    const [breaker, fn] = [new CircuitBreaker(), jest.fn()];
    const { executor, throttle } = setUp({ concurrency: 1 }, quick().withCircuitBreaker(breaker));
    const calls = [
      executor.execute(() => sleep(10)),
      ...times(3, () => rejection(executor.execute(fn))),
    ];
    breaker.isolate();
    expect([(await rejection(executor.execute(fn))).name, throttle.snapshot().queued]).toEqual([
      'CircuitOpenError',
      3,
    ]);
    expect((await finish(calls)).slice(1)).toMatchObject(
      Array(3).fill({ name: 'CircuitOpenError' }),
    );
    expect(fn).not.toHaveBeenCalled();
  });

  test('a budget counts an execution when it first runs', async () => {
    const budgeted = quick(9).withBudget(new RetryBudget({ ratio: 1, minRetries: 0 }));
    const { executor } = setUp({ concurrency: 1 }, budgeted);
    times(5, () => executor.execute(never));
    expect((await budgeted.executeSettled(alwaysThrows('x'))).attempts).toBe(3);
  });
});

test('each queued call keeps its own AsyncLocalStorage context', async () => {
  const [storage, { executor }] = [new AsyncLocalStorage(), setUp({ concurrency: 1 })];
  const seen = times(3, (id) =>
    storage.run(id, () => executor.execute(() => sleep(1, storage.getStore()))),
  );
  expect(await Promise.all(seen)).toEqual([0, 1, 2]);
});

test.each([
  ...CLIENTS.map(([name, create]) => [name, (executor, url) => create({ executor })(url)]),
  ['withRetry', (executor, url) => withRetry(() => fetch(url), { executor })],
  [
    'a stream’s opening',
    (executor, url) => retryStream(executor, { open: async () => (await fetch(url), []) }).next(),
  ],
])('%s passes it', async (_, send) => {
  let [running, most] = [0, 0];
  const { url } = await serveWith((response) => {
    most = Math.max(most, ++running);
    setTimeout(() => (running--, reply(200)(response)), 20);
  });
  const { executor } = setUp({ concurrency: 2 });
  await Promise.all(times(6, () => send(executor, url)));
  expect(most).toBe(2);
});

test('a queued fetch is sent as it was when it was made', async () => {
  const [server, { executor }] = [await serveWith(reply(200)), setUp({ concurrency: 1 })];
  const [send, url] = [CLIENTS[0][1]({ executor }), new URL(server.url)];
  const [headers, body] = [{}, Buffer.alloc(1)];
  await Promise.all(
    [...'abc'].map(
      (name) => (
        (url.pathname = headers.name = name),
        send(url, { method: 'PUT', headers, body: body.fill(name) })
      ),
    ),
  );
  expect(server.requests.map(({ url, headers, body }) => url + headers.name + body)).toEqual([
    '/aaa',
    '/bbb',
    '/ccc',
  ]);
});

test.each([
  [{ concurrency: 0 }, /Throttle: concurrency: .*got 0/],
  [{ rate: 0.5 }, /Throttle: rate: .*0\.5/],
  [{ rate: 1, per: 0 }, /Throttle: per: .*got 0/],
  [{ per: 10 }, /Throttle: per: expected a rate beside it, got 10/],
  [{ learn: 'no' }, /Throttle: learn: .*"no"/],
  [{ maxQueue: -1 }, /Throttle: maxQueue: .*-1/],
  [{ maxPause: NaN }, /Throttle: maxPause: .*NaN/],
  [{ limit: 5 }, /options\.limit/],
])('%j is refused', (options, message) => {
  expect(() => new Throttle(options)).toThrow(message);
});
