import { CircuitBreaker, Executor, failover, perKey, RetryBudget, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { alwaysThrows, never, quick, sleep, throwsInTurn } from '../support/operations';
import { finish, limited, meetLimit, setUp, times } from '../support/throttled';

const UNAVAILABLE = { status: 503 };
const threeRetries = new Executor().withRetries(3);

/** Accepts `perSecond` calls, and a burst of as many. */
function bucket(perSecond, error) {
  let [tokens, last] = [perSecond, 0];
  return jest.fn(() => {
    tokens = Math.min(tokens + ((Date.now() - last) * perSecond) / 1000, perSecond);
    last = Date.now();
    return tokens >= 1 ? (tokens--, sleep(100)) : sleep(20).then(alwaysThrows(error));
  });
}

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
});

describe('refusals', () => {
  test('one holds back its own call for its hint, and nobody else', async () => {
    const { executor, throttle } = setUp();
    const refused = executor.executeSettled(throwsInTurn(limited('120')));
    await jest.advanceTimersByTimeAsync(1);
    expect(throttle.snapshot()).toMatchObject({ rate: Infinity, pausedFor: 0 });
    expect(await executor.execute(() => Date.now())).toBe(1);
    expect(await finish([refused])).toMatchObject([{ ok: true, elapsed: 120_000 }]);
  });

  test('a call that is refused again and again, while others pass, is one piece of evidence', async () => {
    const { executor, throttle } = setUp({ freeRetries: 0 }, quick(20));
    const doomed = executor.executeSettled(alwaysThrows(limited('1')));
    await Promise.all(times(5, () => executor.execute(() => 'served')));
    await jest.advanceTimersByTimeAsync(15_500);
    expect(throttle.snapshot()).toMatchObject({ rate: Infinity, pausedFor: 0 });
    expect(await finish([doomed])).toMatchObject([{ attempts: 21 }]);
  });

  test('a lone call that uses up its free retries in vain leaves no pace behind', async () => {
    const { executor, throttle } = setUp({}, threeRetries);
    async function loop() {
      for (let row = 0; row < 30; row++) {
        await executor.executeSettled(row === 20 ? alwaysThrows(UNAVAILABLE) : () => sleep(50));
      }
    }
    await finish([loop()]);
    expect(throttle.snapshot().rate).toBe(Infinity);
  });

  test.each([429, 503])('a run of %ds pauses every caller for the hint', async (status) => {
    const { executor, throttle } = setUp();
    await meetLimit(executor, { ...limited('2'), status });
    expect(throttle.snapshot().pausedFor).toBe(2000);
    expect(await finish([executor.execute(() => Date.now())])).toEqual([2000]);
  });

  test('one odd hint in a run does not set the pause', async () => {
    const { executor, throttle } = setUp({}, quick(0));
    for (const hint of ['1', '1', '3600', '1', '1']) {
      await executor.executeSettled(alwaysThrows(limited(hint)));
    }
    expect(throttle.snapshot().pausedFor).toBe(1000);
  });

  test.each([
    ['that no classifier knows, if they are retried', quick(), new Error('busy'), true],
    ['but not if a filter rules them out', quick().withError('Other'), new Error('invalid'), false],
    ['and not client errors', quick(), { status: 404 }, false],
    ['and not bugs', quick(), new TypeError('bug'), false],
  ])('may be any errors: %s', async (_, base, error, holds) => {
    const { executor } = setUp({}, base);
    await executor.execute(() => 'served');
    await meetLimit(executor, error, undefined, 6);
    const [start] = await finish([executor.execute(() => Date.now())]);
    expect(start > 0).toBe(holds);
  });

  test('teach nothing under learn: false', async () => {
    const { executor, throttle } = setUp({ learn: false });
    await meetLimit(executor, limited('9'));
    expect(throttle.snapshot()).toMatchObject({ rate: Infinity, pausedFor: 0 });
  });

  test('a probe is made by a call with all its retries left, and alone', async () => {
    const [{ executor }, turns] = [setUp({}, quick(3).withDelay(5)), []];
    const calls = times(5, () =>
      executor.execute(({ attempt }) =>
        attempt > 1 ? turns.push('retry') : Promise.reject(limited()),
      ),
    );
    calls.push(sleep(1).then(() => executor.execute(() => turns.push('new') && sleep(5))));
    await finish(calls);
    expect(turns[0]).toBe('new');
  });

  test('a cap on calls in flight is met with a concurrency, which nested calls cannot deadlock', async () => {
    const { executor, throttle } = setUp({}, threeRetries);
    let [inFlight, calls] = [0, 0];
    const call = async () => {
      if (inFlight >= 5) throw UNAVAILABLE;
      inFlight++;
      await sleep(50 + ((calls++ * 37) % 300));
      inFlight--;
    };
    const batch = times(1500, () => executor.execute(call));
    await jest.advanceTimersByTimeAsync(50_000);
    expect(throttle.snapshot().concurrency).toBe(5);
    await finish(batch);

    const nested = () => sleep(1).then(() => executor.execute(call));
    expect(await finish(times(100, () => executor.execute(nested)))).toHaveLength(100);
  });

  test.each([
    ['after a minute in which it held nobody back', () => jest.advanceTimersByTime(70_000)],
    ['by reset()', (throttle) => throttle.reset()],
  ])('a pace is forgotten %s', async (_, forget) => {
    const [{ executor, throttle }, call] = [setUp({}, threeRetries), bucket(20, limited('1'))];
    await finish(times(200, () => executor.execute(call)));
    // With calls of 100 ms, each place is as good as a rate of 10.
    const { rate, concurrency } = throttle.snapshot();
    expect(Math.min(rate, 10 * concurrency)).toBeLessThan(40);
    forget(throttle);
    const now = Date.now();
    expect(await finish(times(10, () => executor.execute(() => Date.now() - now)))).toEqual(
      Array(10).fill(0),
    );
    expect(throttle.snapshot().rate).toBe(Infinity);
  });

  test('reset() lifts a pause for those who wait, and keeps the limits that were given', async () => {
    const { executor, throttle } = setUp({ rate: 6, per: 10_000 });
    await meetLimit(executor, limited('30'));
    const waiting = times(2, () => executor.execute(() => Date.now()));
    throttle.reset();
    expect(await finish(waiting)).toEqual([0, 10_000]);
  });
});

describe('waiting has an end', () => {
  const stalled = (cause) => ({
    stopReason: 'throttled',
    error: { name: 'ThrottledError', cause },
  });

  test('a batch rides out a short outage', async () => {
    const { executor } = setUp({}, threeRetries);
    await executor.execute(() => 'served');
    const call = () => (Date.now() < 30_000 ? Promise.reject(UNAVAILABLE) : 'served');
    expect(await finish(times(300, () => executor.execute(call)))).toEqual(
      Array(300).fill('served'),
    );
  });

  test.each([
    [503, 9000],
    [503, 100_000],
    [500, 47_000],
    [529, 71_000],
  ])(
    'it notices within 5 s that a service has stopped answering %d, after %d ms',
    async (status, end) => {
      const { executor } = setUp({}, threeRetries);
      await executor.execute(() => 'served');
      const call = () => (Date.now() < end ? Promise.reject({ status }) : Date.now());
      const first = Math.min(...(await finish(times(300, () => executor.execute(call)))));
      expect(first - end).toBeLessThan(5000);
    },
  );

  test('after twice maxPause the queue is refused, and probing goes on', async () => {
    const { executor } = setUp({ maxPause: 5000 }, threeRetries);
    await executor.execute(() => 'served');
    const ends = await finish(times(100, () => executor.executeSettled(alwaysThrows(UNAVAILABLE))));
    expect(ends[50]).toMatchObject({ ...stalled(UNAVAILABLE), elapsed: 10_000, attempts: 0 });
    jest.advanceTimersByTime(5000);
    expect(await finish(times(3, () => executor.execute(() => 'served')))).toEqual(
      Array(3).fill('served'),
    );
  });

  test('so is a retry behind its own abandoned runs', async () => {
    const { executor } = setUp({ concurrency: 2 }, quick(3).withTimeout(100));
    expect(await finish([executor.executeSettled(never)])).toMatchObject([
      { ...stalled({ name: 'TimeoutError' }), attempts: 2, elapsed: 120_200 },
    ]);
  });

  test('and a queue for a service that lets every attempt time out', async () => {
    const { executor } = setUp({ maxPause: 5000 }, quick(0).withTimeout(1000));
    const ends = await finish(times(5000, () => executor.executeSettled(never)));
    expect(ends[2500]).toMatchObject({ ...stalled({ name: 'TimeoutError' }), elapsed: 11_000 });
  });

  test('workers that loop against an outage send fewer requests than with plain retries', async () => {
    async function requestsUnder(executor) {
      const call = jest.fn(() => sleep(20).then(alwaysThrows(UNAVAILABLE)));
      await executor.execute(() => 'served');
      const end = Date.now() + 3000;
      times(256, async () => {
        while (Date.now() < end) {
          await executor
            .withDeadline(end - Date.now())
            .executeSettled(call)
            .then(() => sleep(1));
        }
      });
      await jest.advanceTimersByTimeAsync(3000);
      return call.mock.calls.length;
    }
    const guarded = await requestsUnder(
      setUp({}, threeRetries.withBudget(new RetryBudget())).executor,
    );
    expect(guarded).toBeLessThan((await requestsUnder(threeRetries)) / 10);
  });
});

describe('a breaker beside it', () => {
  function withBreaker(options?) {
    const [breaker, states] = [new CircuitBreaker(), []];
    breaker.onStateChange((state) => states.push(state));
    return { states, ...setUp(options, threeRetries.withCircuitBreaker(breaker)) };
  }

  test.each([1, 5, 50])(
    'stays closed on a limit of %d a second that refuses with 503',
    async (rate) => {
      const [{ executor, states }, call] = [withBreaker(), bucket(rate, UNAVAILABLE)];
      await finish(times(40 * rate, () => executor.execute(call)));
      expect(states).toEqual([]);
    },
  );

  test.each([
    ['an outage', UNAVAILABLE, 8000],
    ['a spent quota', limited(), 121_000],
  ])('opens on %s', async (_, error, within) => {
    const { executor, states } = withBreaker();
    await finish(times(200, () => executor.execute(() => 'served')));
    const batch = times(200, () => executor.executeSettled(alwaysThrows(error)));
    await jest.advanceTimersByTimeAsync(within);
    expect(states[0]).toBe('open');
    await finish(batch);
  });
});

describe('in a failover', () => {
  const base = threeRetries.withClassifier(httpErrors);

  test('a shared throttle does not hold the backup for the primary’s hint', async () => {
    const executor = base.withThrottle(new Throttle());
    const ask = (key) => (key === 'primary' ? Promise.reject(limited('30')) : key);
    expect(await finish(times(100, () => failover(executor, ['primary', 'backup'], ask)))).toEqual(
      Array(100).fill('backup'),
    );
    expect(Date.now()).toBeLessThan(1000);
  });

  test('calls do not queue for a primary that hangs', async () => {
    const executor = base.withTimeout(1000).withThrottle(perKey(() => new Throttle()));
    const call = async (index) => {
      await sleep(20 * index);
      await failover(executor, ['primary', 'backup'], (key) =>
        key === 'primary' ? never() : sleep(50),
      );
      return Date.now() - 20 * index;
    };
    const waits = (await finish(times(3000, call))).sort((a, b) => a - b);
    expect(waits[1500]).toBe(50);
    expect(waits.at(-1)).toBeLessThan(5000);
  });
});

describe('load', () => {
  test('timeouts lower the concurrency, and it recovers', async () => {
    const { executor, throttle } = setUp({}, quick(0).withTimeout(100));
    await finish(times(10, () => executor.executeSettled(never)));
    expect(throttle.snapshot().concurrency).toBeLessThan(5);
    await finish(times(500, () => executor.execute(() => sleep(10))));
    expect(throttle.snapshot().concurrency).toBeGreaterThan(30);
  });

  test('so do a client’s own timeouts', async () => {
    const { executor, throttle } = setUp({}, quick(0));
    await finish(
      times(10, () =>
        executor.executeSettled(() => sleep(100).then(alwaysThrows({ code: 'ETIMEDOUT' }))),
      ),
    );
    expect(throttle.snapshot().concurrency).toBeLessThan(5);
  });

  test('but a quick timeout in connecting does not strangle a slow service', async () => {
    const { executor } = setUp({}, quick(1));
    const connect = throwsInTurn({ code: 'ETIMEDOUT' });
    await finish(
      times(500, () =>
        executor.execute(() =>
          sleep(250)
            .then(connect)
            .then(() => sleep(5000)),
        ),
      ),
    );
    expect(Date.now()).toBeLessThan(15_000);
  });

  test('a first burst ramps up, but hung and nested calls cannot block it', async () => {
    const { executor, throttle } = setUp();
    times(500, () => executor.execute(never));
    expect(throttle.snapshot().running).toBe(10);
    await finish(times(500, () => executor.execute(() => executor.execute(() => 1))));
    expect(Date.now()).toBeLessThan(3000);
  });

  test('500 calls that each make a call are all served in time', async () => {
    const { executor } = setUp({}, quick(0).withTimeout(2000));
    const outer = () => sleep(10).then(() => executor.execute(() => sleep(100, 'served')));
    expect(await finish(times(500, () => executor.execute(outer)))).toEqual(
      Array(500).fill('served'),
    );
  });

  test('nested calls get through after timeouts have cut the limit', async () => {
    const { executor, throttle } = setUp({}, quick(0).withTimeout(2000));
    times(50, () => executor.executeSettled(never));
    await jest.advanceTimersByTimeAsync(3000);
    expect(throttle.snapshot().concurrency).toBe(2);
    const outer = () => sleep(1).then(() => executor.execute(() => sleep(100)));
    const ends = await finish(times(300, () => executor.executeSettled(outer)));
    expect(ends.filter(({ ok }) => !ok).length).toBeLessThan(10);
  });

  test('a ramp gives way to calls that would otherwise miss their deadline', async () => {
    const { executor } = setUp({}, quick(0).withDeadline(9000));
    const ends = await finish(times(5000, () => executor.executeSettled(() => sleep(2700))));
    expect(ends.filter(({ ok }) => !ok)).toHaveLength(0);
  });

  test('a throttle that a failover’s keys share has no ramp, since it learns nothing', () => {
    const { executor, throttle } = setUp();
    times(500, () => failover(executor, ['a', 'b'], never));
    expect(throttle.snapshot().running).toBe(500);
  });

  test('a burst that ramps into an outage of 500s waits, though no answer has come yet', async () => {
    const { executor } = setUp({}, threeRetries);
    const isDown = () => Date.now() > 100 && Date.now() < 20_000;
    const call = () => (isDown() ? sleep(20).then(alwaysThrows({ status: 500 })) : sleep(4000));
    const ends = await finish(times(300, () => executor.executeSettled(call)));
    expect(ends.filter(({ ok }) => !ok)).toHaveLength(0);
  });

  test('calls one after another never wait', async () => {
    const { executor } = setUp();
    for (let call = 0; call < 1000; call++) await executor.execute(async () => 1);
    expect(jest.getTimerCount()).toBe(0);
  });

  test.each([
    ['a healthy service that is slow for its timeout', () => 600],
    ['one that turns slow at any load', () => (Date.now() < 300 ? 50 : 650)],
  ])('%s is not strangled', async (_, latency) => {
    const { executor } = setUp({}, quick(0).withTimeout(1000));
    await finish(times(3000, () => executor.execute(() => sleep(latency()))));
    // Two at a time, it would take a quarter of an hour.
    expect(Date.now()).toBeLessThan(60_000);
  });

  test('a batch gets through a quota with few wasted requests', async () => {
    const { executor } = setUp({}, new Executor().withRetries(3));
    let [tokens, last, requests] = [20, 0, 0];
    const call = () => {
      [tokens, last] = [Math.min(tokens + (Date.now() - last) / 50, 20), Date.now()];
      requests++;
      return tokens >= 1 ? (tokens--, sleep(100)) : sleep(20).then(alwaysThrows(limited('1')));
    };
    await finish(times(1000, () => executor.execute(call)));
    expect([requests < 1100, Date.now() < 1.15 * 49_000]).toEqual([true, true]);
  });
});
