import { AsyncLocalStorage } from 'node:async_hooks';
import {
  Executor,
  exponentialDelayBackoff,
  PermanentError,
  RetryableError,
  retryConstant,
  retryExponential,
  retryFibonacci,
} from 'retry-executor';
import {
  alwaysThrows,
  never,
  play,
  quick,
  rejection,
  sleep,
  throwsInTurn,
} from './support/operations';

describe('execute', () => {
  test('retries once, after a second, by default', async () => {
    const error = new Error('down');
    expect(await play(new Executor(), alwaysThrows(error))).toEqual({
      ok: false,
      error,
      stopReason: 'exhausted',
      queued: 0,
      attempts: 2,
      elapsed: 1000,
      errors: [error, error],
      delays: [1000],
    });
  });

  test('waits each delay in full, and no longer', async () => {
    jest.useFakeTimers();
    const fn = throwsInTurn('a', 'b');
    const executor = new Executor().withRetries(2).withBackoff(exponentialDelayBackoff(100, 2));
    const result = executor.execute(fn);
    for (const [ms, calls] of [
      [99, 1],
      [1, 2],
      [199, 2],
      [1, 3],
    ]) {
      await jest.advanceTimersByTimeAsync(ms);
      expect(fn).toHaveBeenCalledTimes(calls);
    }
    expect(await result).toBe('done');
    expect(jest.getTimerCount()).toBe(0);
  });

  describe.each([
    ['plain', quick()],
    ['watched', quick().onSuccess(() => {})],
    ['limited', quick().withTimeout(5000)],
  ])('on a %s executor', (_, executor) => {
    test('gives each attempt its number, the last error and a signal', async () => {
      const seen = [];
      await executor.execute(({ attempt, lastError, signal }) => {
        seen.push([attempt, lastError, signal instanceof AbortSignal && !signal.aborted]);
        if (attempt < 3) throw `error ${attempt}`;
      });
      expect(seen).toEqual([
        [1, undefined, true],
        [2, 'error 1', true],
        [3, 'error 2', true],
      ]);
    });

    test.each([['text'], [{ plain: true }], [undefined], [null], [0], [Symbol('s')]])(
      'retries a thrown %p, and rejects with that very value',
      async (value) => {
        const fn = alwaysThrows(value);
        expect(await rejection(executor.execute(fn))).toBe(value);
        expect(fn).toHaveBeenCalledTimes(3);
      },
    );

    test('takes plain values and thenables, and always returns a promise', async () => {
      expect(executor.execute(() => 1)).toBeInstanceOf(Promise);
      expect(await executor.execute(() => null)).toBe(null);
      const thenable = ({ attempt }) => ({
        then: (ok, fail) => (attempt < 2 ? fail('no') : ok(7)),
      });
      expect(await executor.execute(thenable)).toBe(7);
    });

    test('starts the first attempt before it returns', async () => {
      const fn = throwsInTurn();
      const result = executor.execute(fn);
      expect(fn).toHaveBeenCalledTimes(1);
      await result;
    });

    test('keeps concurrent calls apart', async () => {
      const fn = alwaysThrows('down');
      await Promise.allSettled([executor.execute(fn), executor.execute(fn)]);
      expect(fn).toHaveBeenCalledTimes(6);
    });

    test.each([0, 1])('shows the caller in the async stack with a delay of %d', async (delay) => {
      async function theCaller() {
        await executor.withDelay(delay).execute(async () => {
          throw new Error('down');
        });
      }
      expect((await rejection(theCaller())).stack).toContain('theCaller');
    });
  });

  test('shows the caller in the stack of its own TimeoutError', async () => {
    async function theCaller() {
      await quick().withTimeout(1).execute(never);
    }
    expect((await rejection(theCaller())).stack).toContain('theCaller');
  });

  test('carries AsyncLocalStorage to every attempt', async () => {
    const storage = new AsyncLocalStorage();
    const executor = quick().withDelay(1).withTimeout(5);
    const run = (id) =>
      storage.run(id, async () => {
        const seen = [];
        await executor.executeSettled(() => seen.push(storage.getStore()) && never());
        return seen.join('');
      });
    expect(await Promise.all([run('a'), run('b')])).toEqual(['aaa', 'bbb']);
  });

  test('sets no timer for a zero delay', async () => {
    jest.useFakeTimers();
    expect(await quick(100).execute(throwsInTurn(...Array(100).fill('no')))).toBe('done');
  });

  test('lets timers in during an endless run of zero delays', async () => {
    let ready = false;
    void sleep(1).then(() => (ready = true));
    const result = await quick(100_000).execute(() => {
      if (!ready) throw 'not yet';
      return 'ready';
    });
    expect(result).toBe('ready');
  });
});

describe('the builder', () => {
  test('leaves the executor it was called on as it was', () => {
    const base = new Executor().withDelay(5);
    base.withRetries(3);
    base.withFixedJitter(1).withError('X');
    expect(base.previewDelays()).toEqual([5]);
    expect(base.withRetries(2).withFixedJitter(1).withDelay(7).previewDelays()).toEqual([8, 8]);
  });

  test('works when frozen', async () => {
    expect(await Object.freeze(quick()).execute(throwsInTurn('no'))).toBe('done');
  });
});

describe('executeSettled', () => {
  test('reports a success with the errors before it', async () => {
    const { delays, ...settled } = await play(quick().withDelay(10), throwsInTurn('a', 'b'));
    expect(settled).toEqual({
      ok: true,
      value: 'done',
      queued: 0,
      attempts: 3,
      elapsed: 20,
      errors: ['a', 'b'],
    });
    expect(delays).toEqual([10, 10]);
  });

  test('keeps the last 100 errors, oldest first', async () => {
    const { errors } = await quick(119).executeSettled(({ attempt }) => Promise.reject(attempt));
    expect(errors).toEqual(Array.from({ length: 100 }, (_, index) => index + 21));
  });

  test('reports a first success with no observer attached', async () => {
    expect(await quick().executeSettled(async () => 1)).toMatchObject({ ok: true, value: 1 });
  });
});

test('wrap passes on the parameters and this', async () => {
  const account = {
    failures: 1,
    add: quick().wrap(function (...args) {
      if (this.failures--) throw new Error('busy');
      return args;
    }),
  };
  expect(await account.add(1, 2)).toEqual([1, 2]);
});

describe.each([
  ['retryConstant', retryConstant, [0, 10, 20, 30, 40]],
  ['retryExponential', retryExponential, [0, 10, 30, 70, 150]],
  ['retryFibonacci', retryFibonacci, [0, 10, 20, 40, 70]],
])('%s', (name, retry, expected) => {
  test('retries marked errors on its schedule', async () => {
    jest.useFakeTimers({ now: 0 });
    const times = [];
    const result = retry(10, () => {
      if (times.push(Date.now()) < 5) throw new RetryableError('busy');
      return 'done';
    });
    await jest.runAllTimersAsync();
    expect([await result, times]).toEqual(['done', expected]);
  });

  test('stops on anything else, and on abort', async () => {
    expect(await rejection(retry(10, throwsInTurn('plain')))).toBe('plain');
    expect(await rejection(retry(10, throwsInTurn(new PermanentError('no'))))).toBe('no');
    expect(await rejection(retry(10, never, { signal: AbortSignal.abort('stop') }))).toBe('stop');
  });

  test('refuses bad input under its own name', () => {
    expect(() => retry(0, never)).toThrow(`${name}: base: expected a finite number > 0, got 0`);
    expect(() => retry(1, 5)).toThrow(`${name}: expected a function, got 5`);
    expect(() => retry(1, never, { singal: 1 })).toThrow(`${name}: options.singal`);
  });
});
