// Timers fire late when the event loop is blocked, and stand still while the machine sleeps.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { CircuitBreaker, Executor, failover, Hedge, retryEach, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { alwaysThrows, never, quick, throwsInTurn } from '../support/operations';
import { limited, times } from '../support/throttled';

describe('answers that arrive while the event loop is blocked', () => {
  /** It runs in a thread of its own, and holds its answers until it has all ten requests. */
  const SERVER = `const { parentPort, workerData: state } = require('node:worker_threads');
    const held = [];
    const server = require('node:http').createServer(async (request, response) => {
      if (held.push(response) !== 10) return;
      parentPort.postMessage('received');
      Atomics.wait(state, 0, 0);
      await Promise.all(held.map((one) => new Promise((sent) => one.end('ok', sent))));
      Atomics.store(state, 1, 1);
      Atomics.notify(state, 1);
    }).listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));`;

  const LIMIT = 3000;
  let server;
  afterEach(() => server.terminate());

  test.each([
    ['a timeout', quick(0).withTimeout(LIMIT)],
    ['a deadline', quick(0).withDeadline(LIMIT)],
    ['a hedge', quick(0).withHedge(new Hedge({ after: LIMIT }))],
  ])('are in time for %s', async (_, executor) => {
    const state = new Int32Array(new SharedArrayBuffer(8));
    server = new Worker(SERVER, { eval: true, workerData: state });
    const [port] = await once(server, 'message');
    const post = jest.fn(({ signal }) =>
      fetch(`http://127.0.0.1:${port}`, { method: 'POST', signal }),
    );
    const ends = Promise.all(times(10, () => executor.executeSettled(post)));
    await once(server, 'message');
    await new Promise(setImmediate);

    Atomics.store(state, 0, 1);
    Atomics.notify(state, 0);
    Atomics.wait(state, 1, 0);
    Atomics.wait(state, 1, 1, LIMIT + 100);
    expect((await ends).map(({ value, error }) => value?.status ?? error)).toEqual(
      Array(10).fill(200),
    );
    expect(post).toHaveBeenCalledTimes(10);
  });
});

describe('on a machine that sleeps for eight hours', () => {
  const [MINUTE, HOUR] = [60_000, 3_600_000];
  const api = quick(3).withClassifier(httpErrors);
  const sleepMachine = () => jest.setSystemTime(Date.now() + 8 * HOUR);
  beforeEach(() => void jest.useFakeTimers());

  const all = async (batch) => {
    for await (const { ok } of batch) if (!ok) throw new Error('An item was lost');
  };

  /** It asks for an hour's wait, counted by the date. */
  function closedForAnHour() {
    const opensAt = Date.now() + HOUR;
    return async () => {
      if (Date.now() < opensAt) throw limited(String(Math.ceil((opensAt - Date.now()) / 1000)));
    };
  }

  test.each([
    ['a Retry-After', () => api.execute(closedForAnHour())],
    ['a delay', () => api.withDelay(HOUR).execute(throwsInTurn('down'))],
    ['a failover', () => failover(api, ['a', 'b'], closedForAnHour())],
    ['a batch', () => all(retryEach(api, Array(20), closedForAnHour()))],
    [
      'a batch with a throttle',
      () => all(retryEach(api.withThrottle(new Throttle()), Array(50), closedForAnHour())),
    ],
    [
      'a given rate',
      () =>
        all(retryEach(api.withThrottle(new Throttle({ rate: 1, per: HOUR })), [1, 2], () => {})),
    ],
  ])('an hour’s wait for %s goes on within a minute of waking', async (_, start) => {
    const ended = jest.fn();
    start().then(ended);
    await jest.advanceTimersByTimeAsync(20 * MINUTE);
    expect(ended).not.toHaveBeenCalled();
    sleepMachine();
    await jest.advanceTimersByTimeAsync(MINUTE);
    expect(ended).toHaveBeenCalled();
  });

  test('a breaker’s time runs out', async () => {
    const breaker = new CircuitBreaker({ minimumCalls: 1, resetAfter: HOUR });
    await api.withCircuitBreaker(breaker).executeSettled(alwaysThrows('down'));
    sleepMachine();
    await jest.advanceTimersByTimeAsync(MINUTE);
    expect(breaker.state).toBe('half-open');
  });

  test('a timeout does not count the time asleep', async () => {
    const settled = quick(0)
      .withTimeout(5 * MINUTE)
      .executeSettled(never);
    sleepMachine();
    await jest.runAllTimersAsync();
    expect((await settled).elapsed).toBe(5 * MINUTE);
  });

  test('a date that is set back makes no wait longer', async () => {
    const settled = new Executor().withDelay(HOUR).executeSettled(throwsInTurn('down'));
    await jest.advanceTimersByTimeAsync(MINUTE);
    jest.setSystemTime(Date.now() - 8 * HOUR);
    await jest.runAllTimersAsync();
    expect((await settled).elapsed).toBe(HOUR);
  });
});
