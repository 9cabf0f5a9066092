import { Executor, exponentialDelayBackoff, TimeoutError } from 'retry-executor';
import {
  alwaysThrows,
  never,
  play,
  quick,
  rejection,
  sleep,
  throwsInTurn,
} from '../support/operations';

const DAY = 86_400_000;
const doubling = new Executor().withRetries(9).withBackoff(exponentialDelayBackoff(1000));

beforeEach(() => {
  jest.useFakeTimers();
});

describe('withMaxDuration', () => {
  test('rejects at once with the last error when the next wait cannot fit', async () => {
    const result = await play(doubling.withMaxDuration(5000), ({ attempt }) =>
      Promise.reject(attempt),
    );
    expect(result).toMatchObject({
      attempts: 3,
      elapsed: 3000,
      error: 3,
      stopReason: 'out-of-time',
    });
  });

  test('holds with no observer attached', async () => {
    const fn = alwaysThrows('x');
    const error = rejection(doubling.withMaxDuration(5000).execute(fn));
    await jest.runAllTimersAsync();
    expect([await error, fn.mock.calls.length]).toEqual(['x', 3]);
  });

  test('lets a retry start on the limit, and leaves it running', async () => {
    const fn = ({ attempt }) => (attempt === 1 ? Promise.reject('x') : sleep(9000, 'late'));
    expect(await play(doubling.withMaxDuration(1000), fn)).toMatchObject({
      value: 'late',
      elapsed: 10_000,
    });
  });
});

test.each([
  ['withMaxDuration', 1501, 'x'],
  ['withDeadline', 1500, expect.objectContaining({ name: 'TimeoutError', cause: 'x' })],
])('%s starts no retry when a wait that fitted ends late', async (limit, now, error) => {
  const settled = doubling[limit](1500).executeSettled(throwsInTurn('x'));
  await jest.advanceTimersByTimeAsync(999);
  jest.spyOn(performance, 'now').mockReturnValue(now);
  await jest.runAllTimersAsync();
  expect(await settled).toMatchObject({ attempts: 1, stopReason: 'out-of-time', error });
});

describe('withTimeout', () => {
  const executor = quick().withTimeout(100);

  test('fails an attempt that ignores its signal', async () => {
    const result = await play(executor, never);
    expect(result).toMatchObject({ attempts: 3, elapsed: 300, stopReason: 'exhausted' });
    expect(result.error).toBeInstanceOf(TimeoutError);
    expect(String(result.error)).toBe('TimeoutError: Attempt timed out after 100 ms');
  });

  test('aborts that attempt’s signal, gives the next a fresh one, and spares a success', async () => {
    const signals = [];
    const { errors } = await play(executor, ({ signal }) =>
      signals.push(signal) < 2 ? never() : sleep(99),
    );
    expect(signals.map((signal) => signal.aborted)).toEqual([true, false]);
    expect(signals[0].reason).toBe(errors[0]);
  });

  test('shows the timeout on a signal that is first read afterwards', async () => {
    let context;
    await play(executor.withRetries(0), (given) => (context = given) && never());
    expect(context.signal.reason).toBeInstanceOf(TimeoutError);
  });

  test('reports the timeout, not the rejection that its abort provokes', async () => {
    const fn = ({ signal }) =>
      new Promise((_, reject) => (signal.onabort = () => reject('provoked')));
    expect((await play(executor, fn)).errors.map(({ name }) => name)).toEqual(
      Array(3).fill('TimeoutError'),
    );
  });

  test('ignores an attempt that settles late', async () => {
    const fn = ({ attempt }) =>
      [
        sleep(150, 'late'),
        sleep(150).then(() => attempt === 2 && Promise.reject('late')),
        sleep(90, 'third'),
      ][attempt - 1];
    expect(await play(executor, fn)).toMatchObject({ value: 'third', elapsed: 290 });
  });

  test('shows a late value to no comparator', async () => {
    const comparator = jest.fn();
    await play(executor.withResultComparator(comparator), ({ attempt }) =>
      sleep(200 - 50 * attempt - 1, attempt),
    );
    expect(comparator.mock.calls).toEqual([[2]]);
  });

  test('does not limit an error handler', async () => {
    const handled = executor.withErrorHandler(() => sleep(500, 'retry'));
    expect(await play(handled, throwsInTurn('x'))).toMatchObject({ ok: true, elapsed: 500 });
  });

  test('is lifted by Infinity', async () => {
    expect(await play(executor.withTimeout(Infinity), () => sleep(DAY))).toMatchObject({
      attempts: 1,
      ok: true,
    });
  });
});

describe('withDeadline', () => {
  test('interrupts a running attempt, with the last error as the cause', async () => {
    let signal;
    const fn = (context) =>
      context.attempt === 1 ? Promise.reject('x') : (signal = context.signal) && never();
    const result = await play(doubling.withTimeout(5000).withDeadline(1500), fn);
    expect(result).toMatchObject({ stopReason: 'out-of-time', elapsed: 1500, attempts: 2 });
    expect(result.error).toBeInstanceOf(TimeoutError);
    expect(result.error).toMatchObject({ cause: 'x', message: 'Deadline of 1500 ms passed' });
    expect(signal.reason).toBe(result.error);
  });

  test('wins over a timeout that ends at the same moment, and consults no filter', async () => {
    const comparator = jest.fn(() => true);
    const executor = quick().withTimeout(100).withDeadline(200).withErrorComparator(comparator);
    const result = await play(executor, never);
    expect(result).toMatchObject({
      attempts: 2,
      stopReason: 'out-of-time',
      error: { cause: result.errors[0] },
    });
    expect(comparator).toHaveBeenCalledTimes(1);
  });

  test('starts no wait that would leave no time', async () => {
    const result = await play(doubling.withDeadline(3000), alwaysThrows('x'));
    expect(result).toMatchObject({ error: 'x', elapsed: 1000, stopReason: 'out-of-time' });
  });

  test('interrupts an error handler', async () => {
    let signal;
    const executor = quick()
      .withDeadline(200)
      .withErrorHandler((_, context) => (signal = context.signal) && never());
    const result = await play(executor, alwaysThrows('x'));
    expect(result).toMatchObject({
      elapsed: 200,
      stopReason: 'out-of-time',
      error: { cause: 'x' },
    });
    expect(signal.reason).toBe(result.error);
  });
});

describe('beyond the longest timer', () => {
  test.each([30 * DAY, 2 ** 31 - 1, 2 ** 31, 100 * DAY])(
    'a wait of %d ms is really waited',
    async (ms) => {
      const fn = throwsInTurn('x');
      const result = new Executor().withDelay(ms).execute(fn);
      await jest.advanceTimersByTimeAsync(ms - 1);
      expect(fn).toHaveBeenCalledTimes(1);
      await jest.advanceTimersByTimeAsync(1);
      expect(await result).toBe('done');
    },
  );

  test.each(['withTimeout', 'withDeadline'])('so is %s', async (limit) => {
    expect((await play(quick(0)[limit](30 * DAY), never)).elapsed).toBe(30 * DAY);
  });
});

test.each([
  ['a success', throwsInTurn('x')],
  ['a failure', alwaysThrows('x')],
])('no timer outlives %s', async (_, fn) => {
  const executor = quick()
    .withTimeout(DAY)
    .withDeadline(2 * DAY)
    .withErrorComparator(async () => true);
  await executor.execute(fn).catch(() => {});
  expect(jest.getTimerCount()).toBe(0);
});

test.each([
  [new Executor(), [true]],
  [new Executor().withUnrefTimers(), [false]],
  [new Executor().withUnrefTimers().withDelay(30 * DAY), [false]],
  [new Executor().withUnrefTimers().withTimeout(5), [true, false, true]],
])('only waits are unreferenced, and only when asked (%#)', async (executor, referenced) => {
  const spy = jest.spyOn(globalThis, 'setTimeout');
  const result = executor.execute(throwsInTurn('x'));
  await jest.runAllTimersAsync();
  await result;
  // A long wait is made of many timers.
  const refs = spy.mock.results.map(({ value }) => value.hasRef());
  expect(refs.filter((ref, index) => ref !== refs[index - 1])).toEqual(referenced);
});

test('a callback with no deadline over it holds no timer', () => {
  void quick()
    .withErrorHandler(never)
    .execute(() => JSON.parse('{'));
  expect(jest.getTimerCount()).toBe(0);
});

test.each([
  ['accepts', () => sleep(200, false)],
  ['throws', () => sleep(200).then(alwaysThrows('bug'))],
])('an attempt times out though its result comparator later %s', async (_, comparator) => {
  const executor = quick(0).withTimeout(100).withResultComparator(comparator);
  expect(await play(executor, () => 1)).toMatchObject({
    error: { name: 'TimeoutError' },
    elapsed: 100,
  });
});
