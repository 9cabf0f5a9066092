import { Executor, retryStream, States } from 'retry-executor';
import { withRetry } from 'retry-executor/http';
import { axiosWith, fetchWith } from '../support/clients';
import {
  alwaysThrows,
  named,
  never,
  play,
  quick,
  sleep,
  throwsInTurn,
} from '../support/operations';
import { serve } from '../support/server';

function listening() {
  const events = [];
  const hear = (event) => events.push({ ...event });
  const executor = quick(1).onRetry(hear).onSuccess(hear).onGiveUp(hear).withErrorChannel();
  executor.errorChannel.subscribe((_, event) => hear(event));
  return { executor, events };
}

test.each([
  ['execute', (executor, fn, options) => executor.execute(fn, options)],
  ['executeSettled', (executor, fn, options) => executor.executeSettled(fn, options)],
  ['withRetry', (executor, fn, options) => withRetry(fn, { executor, ...options })],
  ['retryStream', (executor, open, options) => retryStream(executor, { open }, options).next()],
])('%s gives its key and meta to listeners and the channel', async (_, call) => {
  const [{ executor, events }, options] = [listening(), { key: 'users', meta: { id: 7 } }];
  const reset = named('Error', { code: 'ECONNRESET' });
  await call(executor, throwsInTurn(reset), options);
  await call(executor, alwaysThrows(reset), options).catch(() => {});
  expect(events).toMatchObject(Array(7).fill(options));
});

describe.each([
  ['fetch', (options, url) => fetchWith(options)(`${url}/a?token=secret#top`, { method: 'put' })],
  [
    'axios',
    (options, url) =>
      axiosWith({ baseURL: url.replace('//', '//user:secret@') }, options).put('/a?token=secret'),
  ],
])('through %s', (_, put) => {
  test('the key is the origin, and the meta holds no secret', async () => {
    const [{ executor, events }, { url }] = [listening(), await serve(503, 200)];
    await put({ executor }, url);
    expect(events).toMatchObject(
      Array(3).fill({ key: url, meta: { method: 'PUT', url: `${url}/a` } }),
    );
  });

  test('the key option is called only if something reads the key', async () => {
    const [key, { url }] = [jest.fn(({ method }) => method.toUpperCase()), await serve(503, 200)];
    await put({ executor: quick().onRetry(() => {}), key }, url);
    expect(key).not.toHaveBeenCalled();
    const { executor, events } = listening();
    await put({ executor, key }, url);
    expect(events).toMatchObject([{ key: 'PUT' }]);
  });
});

test.each([
  [quick(), [Infinity, Infinity]],
  [quick().withTimeout(100), [70, 70]],
  [quick().withTimeout(100).withDeadline(120), [70, 60]],
])('timeLeft counts down to the timeout or the deadline (%#)', async (executor, expected) => {
  const seen = [];
  await play(executor, (context) =>
    sleep(30).then(() => seen.push(context.timeLeft) < 2 && Promise.reject('x')),
  );
  expect(seen).toEqual(expected);
});

test('a catch gets the caller’s signal', async () => {
  const { signal } = new AbortController();
  const caught = quick(0).withCatch(States.ALL, (_, context) => context.signal);
  expect(await caught.execute(alwaysThrows('x'), { signal })).toBe(signal);
});

test('a timeout counts the synchronous part of an attempt', async () => {
  jest.useFakeTimers();
  const fn = () => (jest.advanceTimersByTime(150), sleep(150));
  expect(await play(new Executor().withRetries(0).withTimeout(200), fn)).toMatchObject({
    error: { name: 'TimeoutError' },
    elapsed: 200,
  });
  expect((await play(quick(0).withTimeout(200), never)).elapsed).toBe(200);
});

test('an ordinary attempt is not hedged', async () => {
  expect(await play(quick(), ({ hedged }) => hedged)).toMatchObject({ value: false });
});
