import { getEventListeners } from 'node:events';
import { setTimeout as nodeSleep } from 'node:timers/promises';
import { Executor } from 'retry-executor';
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

const reason = new Error('shutting down');
const stopped = { ok: false, error: reason, stopReason: 'aborted' };
const listenersOn = (signal) => getEventListeners(signal, 'abort').length;

beforeEach(() => {
  jest.useFakeTimers();
});

describe.each([
  ['without time limits', new Executor().withRetries(3).withDelay(60_000)],
  ['with time limits', new Executor().withRetries(3).withDelay(60_000).withTimeout(500)],
])('%s', (_, executor) => {
  test('an aborted signal keeps fn from running', async () => {
    const fn = jest.fn();
    expect(await rejection(executor.execute(fn, { signal: AbortSignal.abort(reason) }))).toBe(
      reason,
    );
    expect(fn).not.toHaveBeenCalled();
  });

  test('an abort ends a wait at once, and leaves no timer or listener', async () => {
    const [fn, signal] = [alwaysThrows('x'), abortAfter(20, reason)];
    const error = rejection(executor.execute(fn, { signal }));
    await jest.advanceTimersByTimeAsync(20);
    expect(await error).toBe(reason);
    expect([fn.mock.calls.length, jest.getTimerCount(), listenersOn(signal)]).toEqual([1, 0, 0]);
  });

  test('a charge in flight is told, is awaited, and its success is returned', async () => {
    const charge = ({ signal }) => sleep(100).then(() => ({ charged: true, told: signal.reason }));
    const result = await play(executor, charge, { signal: abortAfter(20, reason) });
    expect(result).toMatchObject({ ok: true, value: { charged: true, told: reason } });
  });

  test('a failure after the abort rejects with the reason, and consults nobody', async () => {
    const handler = jest.fn();
    const fn = () => sleep(100).then(() => Promise.reject('x'));
    const result = await play(executor.withErrorHandler(handler), fn, {
      signal: abortAfter(20, reason),
    });
    expect(result).toMatchObject({ ...stopped, elapsed: 100, errors: ['x'] });
    expect(handler).not.toHaveBeenCalled();
  });

  test('an abort interrupts an error handler, and tells it', async () => {
    let told;
    const handled = executor.withErrorHandler((_, { signal }) => (told = signal) && never());
    const result = await play(handled, alwaysThrows('x'), { signal: abortAfter(20, reason) });
    expect(result).toMatchObject({ ...stopped, elapsed: 20 });
    expect(told.reason).toBe(reason);
  });

  test('an abort from a listener or a handler is obeyed', async () => {
    const [first, second] = [new AbortController(), new AbortController()];
    const listening = executor.onRetry(() => first.abort(reason));
    const handling = executor.withErrorHandler(() => (second.abort(reason), 'retry'));
    expect(await play(listening, alwaysThrows('x'), { signal: first.signal })).toMatchObject({
      ...stopped,
      elapsed: 0,
    });
    expect(await play(handling, alwaysThrows('x'), { signal: second.signal })).toMatchObject({
      ...stopped,
      delays: [],
    });
  });
});

test('a timeout after the abort rejects with the reason', async () => {
  let context;
  const fn = (given) => (context = given) && never();
  const result = await play(quick().withTimeout(100), fn, { signal: abortAfter(20, reason) });
  expect(result).toMatchObject({ ...stopped, elapsed: 100 });
  expect(context.signal.reason).toBe(reason);
});

test('an attempt’s own signal follows the caller’s while it runs, and through its result', async () => {
  const executor = quick().withTimeout(100);
  const heard = ({ signal }) =>
    new Promise((resolve) => (signal.onabort = () => resolve(signal.reason)));
  expect(await play(executor, heard, { signal: abortAfter(20, reason) })).toMatchObject({
    value: reason,
    elapsed: 20,
  });

  const controller = new AbortController();
  let done;
  await executor.execute(async ({ signal }) => !!(done = signal), { signal: controller.signal });
  const context = await executor.execute(async (context) => context, { signal: controller.signal });
  const late = context.signal;
  expect(listenersOn(controller.signal)).toBe(0);
  const early = await executor.execute(async ({ signal }) => signal, { signal: controller.signal });
  controller.abort();
  expect([done.aborted, early.aborted, late.aborted]).toEqual([false, true, true]);
});

test('10,000 waiting calls put one listener on a signal, and leave none', async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const fail = () => Promise.reject('x');
  const calls = Array.from({ length: 10_000 }, () =>
    rejection(new Executor().execute(fail, { signal })),
  );
  const quicker = new Executor().withDelay(5).execute(throwsInTurn('x'), { signal });
  await jest.advanceTimersByTimeAsync(5);
  expect([await quicker, listenersOn(signal)]).toEqual(['done', 1]);
  controller.abort(reason);
  expect(new Set(await Promise.all(calls))).toEqual(new Set([reason]));
  expect([listenersOn(signal), jest.getTimerCount()]).toEqual([0, 0]);
});

test('a signal that has served before is watched again', async () => {
  const signal = abortAfter(1500, reason);
  const settled = new Executor().withRetries(5).executeSettled(alwaysThrows('x'), { signal });
  await jest.runAllTimersAsync();
  expect(await settled).toMatchObject({ ...stopped, elapsed: 1500 });
});

test('the signal of attempts that nothing can abort takes any use, and keeps no listener', async () => {
  jest.useRealTimers();
  const signals = new Set();
  for (let call = 0; call < 20; call++) {
    await quick(0).execute(async ({ signal }) => {
      signals.add(signal);
      signal.addEventListener('abort', () => {});
      signal.onabort = () => {};
      signal.throwIfAborted();
      await nodeSleep(0, undefined, { signal: AbortSignal.any([signal]) });
      await new Blob(['x']).stream().pipeTo(new WritableStream(), { signal });
    });
  }
  expect([...signals].map(listenersOn)).toEqual([0]);
});

test('a signal that is first read after an aborted call has ended reports the abort', async () => {
  const result = await play(quick().withTimeout(100), (context) => sleep(50, context), {
    signal: abortAfter(20, reason),
  });
  expect(result.value.signal.reason).toBe(reason);
});
