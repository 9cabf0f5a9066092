import { Executor, failover, Hedge, retryStream, Throttle } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';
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
import { finish } from '../support/throttled';

const closingAt = (ms, base = quick(5).withDelay(1000)) =>
  base.withShutdown(abortAfter(ms, 'closing'));

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
});

test('a wait ends at once, with the last error', async () => {
  expect(await play(closingAt(300), alwaysThrows('down'))).toMatchObject({
    stopReason: 'shutdown',
    error: 'down',
    attempts: 1,
    elapsed: 300,
  });
});

test('an attempt in flight is not aborted, and its success is returned', async () => {
  const call = async ({ signal }) => (await sleep(100), signal.aborted);
  expect(await play(closingAt(10).withTimeout(500), call)).toMatchObject({
    ok: true,
    value: false,
  });
});

test('its failure is not retried, and no retry is announced', async () => {
  const call = () => sleep(100).then(alwaysThrows('down'));
  expect(await play(closingAt(10), call)).toMatchObject({
    stopReason: 'shutdown',
    error: 'down',
    delays: [],
  });
});

test('a failure that would not have been retried keeps its own reason', async () => {
  const executor = quick().withError('Other').withShutdown(AbortSignal.abort());
  expect(await play(executor, alwaysThrows('x'))).toMatchObject({ stopReason: 'not-retryable' });
});

test('a first attempt that can start at once still runs', async () => {
  const executor = quick().withShutdown(AbortSignal.abort()).withThrottle(new Throttle());
  expect(await play(executor, () => 'ran')).toMatchObject({ ok: true, value: 'ran' });
});

test('queued calls leave, with their last error or else the signal’s reason', async () => {
  const executor = closingAt(50, quick()).withThrottle(new Throttle({ rate: 1 }));
  const calls = [executor.executeSettled(throwsInTurn('down')), executor.executeSettled(never)];
  calls.push(sleep(60).then(() => executor.executeSettled(never)));
  expect(await finish(calls)).toMatchObject([
    { stopReason: 'shutdown', error: 'down', elapsed: 50 },
    { stopReason: 'shutdown', error: 'closing', attempts: 0, elapsed: 50 },
    { stopReason: 'shutdown', error: 'closing', attempts: 0, elapsed: 0 },
  ]);
  expect(now()).toBe(60);
});

const now = () => Date.now();

test('a handler is not waited for, and its signal aborts', async () => {
  let signal;
  const executor = closingAt(50).withErrorHandler(
    (_, context) => ((signal = context.signal), never()),
  );
  expect(await play(executor, alwaysThrows('down'))).toMatchObject({
    stopReason: 'shutdown',
    error: 'down',
    elapsed: 50,
  });
  expect(signal.aborted).toBe(true);
});

test('no hedge starts, and a failover does not move on', async () => {
  const executor = closingAt(5).withHedge(new Hedge({ after: 10 }));
  const call = jest.fn(() => sleep(100).then(alwaysThrows('down')));
  expect(await finish([rejection(failover(executor, ['a', 'b'], call))])).toEqual(['down']);
  expect(call).toHaveBeenCalledTimes(1);
});

test('an open stream is read to its end', async () => {
  const items = [];
  for await (const item of retryStream(quick().withShutdown(AbortSignal.abort()), {
    open: () => [1, 2],
  })) {
    items.push(item);
  }
  expect(items).toEqual([1, 2]);
});

test('the fetch client gives the last response, with its body', async () => {
  const fetch = async () => new Response('busy', { status: 503 });
  const [response] = await finish([
    createRetryableFetch({ executor: closingAt(50), fetch })('http://a.test'),
  ]);
  expect([response.status, await response.text(), now()]).toEqual([503, 'busy', 50]);
});

test('the caller’s abort comes first', async () => {
  const end = await play(closingAt(50), alwaysThrows('down'), { signal: abortAfter(20, 'gone') });
  expect(end).toMatchObject({ error: 'gone', elapsed: 20 });
});

test.each([undefined, new AbortController()])('%p is no signal', (signal) => {
  expect(() => new Executor().withShutdown(signal)).toThrow(
    /withShutdown: expected an AbortSignal/,
  );
});
