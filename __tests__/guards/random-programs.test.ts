// Random programs with built-in and custom guards, through each interface.
import { getEventListeners } from 'node:events';
import fc from 'fast-check';
import * as lib from 'retry-executor';
import { seeded } from '../../examples/support/seeded.mjs';
import { abortAfter, sleep } from '../support/operations';

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const ms = fc.constantFrom(0, 1, 7, 20, 45, 110);
const LONGEST = 110;

const customGuard = fc.array(
  fc.record({
    waits: maybe(ms),
    does: fc.constantFrom('permit', 'permit', 'permit', 'nothing', 'reject', 'throw'),
  }),
  { minLength: 1, maxLength: 4 },
);
const throttle = fc.record({
  concurrency: fc.integer({ min: 1, max: 3 }),
  learn: fc.boolean(),
  isKeyed: fc.boolean(),
  pausedAt: maybe(ms),
});
const run = fc.record({ takes: ms, status: fc.constantFrom(0, 0, 404, 429, 503) });

const programs = fc.record({
  via: fc.constantFrom('execute', 'failover', 'retryEach', 'retryStream', 'hedge'),
  retries: fc.nat(3),
  timeout: maybe(fc.constantFrom(5, 30)),
  deadline: maybe(fc.constantFrom(30, 100, 400)),
  shutdownAt: maybe(fc.constant(150)),
  customs: fc.array(customGuard, { maxLength: 2 }),
  throttles: fc.array(throttle, { maxLength: 2 }),
  breakers: fc.array(maybe(ms), { maxLength: 2 }),
  hasBudget: fc.boolean(),
  calls: fc.array(
    fc.record({ at: ms, abortAt: maybe(ms), runs: fc.array(run, { minLength: 1, maxLength: 4 }) }),
    { minLength: 1, maxLength: 10 },
  ),
});

function customFrom(script, permits) {
  let asked = 0;
  const ANSWERS = {
    nothing() {},
    reject: () => {
      throw new lib.RejectedError();
    },
    throw: () => JSON.parse('{'),
    permit() {
      const releases = permits[permits.push([]) - 1];
      return { release: (result) => releases.push(result) };
    },
  };
  return {
    acquire() {
      const { waits, does } = script[asked++ % script.length];
      return waits === undefined ? ANSWERS[does]() : sleep(waits).then(ANSWERS[does]);
    },
  };
}

/** Shuts a guard for 50 ms, and gives whether it is shut. */
function shutFrom(at, shut, open) {
  let isShut = false;
  if (at !== undefined) {
    setTimeout(() => ((isShut = true), shut()), at);
    setTimeout(() => ((isShut = false), open()), at + 50);
  }
  return () => isShut;
}

/** Each of `forbids` says whether a built-in guard forbids an attempt to start now. */
function build(program, { permits, forbids, throttles, running }) {
  const { retries, timeout = Infinity, deadline = Infinity, shutdownAt } = program;
  let executor = new lib.Executor()
    .withRetries(retries)
    .withDelay(10)
    .withRandom(seeded(1))
    .withTimeout(timeout)
    .withDeadline(deadline)
    .withClassifier(
      ({ status }) =>
        status && { kind: { 404: 'permanent', 429: 'throttled', 503: 'transient' }[status] },
    );
  if (shutdownAt) executor = executor.withShutdown(abortAfter(shutdownAt));
  if (program.hasBudget) executor = executor.withBudget(new lib.RetryBudget({ minRetries: 3 }));
  if (program.via === 'hedge') executor = executor.withHedge(new lib.Hedge({ after: 5, ratio: 1 }));
  for (const script of program.customs) executor = executor.withGuard(customFrom(script, permits));
  for (const { isKeyed, pausedAt, ...options } of program.throttles) {
    const keyed = lib.perKey(() => new lib.Throttle({ ...options, maxPause: 500 }));
    const [a, b] = [keyed.get('a'), keyed.get('b')];
    const isPaused = shutFrom(
      pausedAt,
      () => a.pause(),
      () => a.resume(),
    );
    throttles.push(a, b);
    forbids.push(
      (key) =>
        (isKeyed && key === 'b' ? false : isPaused()) ||
        (isKeyed ? running[key] : running.a + running.b) >= options.concurrency,
    );
    executor = executor.withThrottle(isKeyed ? keyed : a);
  }
  for (const isolatedAt of program.breakers) {
    const breaker = new lib.CircuitBreaker({ minimumCalls: 3, resetAfter: 25 });
    shutFrom(
      isolatedAt,
      () => breaker.isolate(),
      () => breaker.reset(),
    );
    forbids.push(() => breaker.state === 'open');
    executor = executor.withCircuitBreaker(breaker);
  }
  return executor;
}

async function drain(items, all = []) {
  for await (const item of items) all.push(item.ok ?? item);
  return all;
}

const INTERFACES = {
  execute: (executor, fn, signal) => executor.execute(() => fn('a'), { key: 'a', signal }),
  hedge: (executor, fn, signal) => executor.execute(() => fn('a'), { key: 'a', signal }),
  failover: (executor, fn, signal) => lib.failover(executor, ['a', 'b'], fn, { signal }),
  retryEach: (executor, fn, signal) =>
    drain(lib.retryEach(executor, ['a', 'b', 'a'], fn, { key: String, signal, maxStall: 2000 })),
  retryStream: (executor, fn, signal) =>
    drain(
      lib.retryStream(
        executor,
        { open: async ({ key, signal }) => [await fn(key, signal)] },
        { keys: ['a', 'b'], signal },
      ),
    ),
};

async function play(program, extend = (executor) => executor) {
  jest.useFakeTimers({ now: 0 });
  jest.spyOn(Math, 'random').mockImplementation(seeded(2));
  const log = {
    permits: [],
    forbids: [],
    throttles: [],
    running: { a: 0, b: 0 },
    starts: [],
    ends: [],
    signals: [],
  };
  const executor = extend(build(program, log));
  program.calls.forEach(async ({ at, abortAt, runs }, index) => {
    let count = 0;
    async function fn(key, source) {
      const { takes, status } = runs[count++ % runs.length];
      log.starts.push({
        index,
        key,
        at: Date.now(),
        isForbidden: log.forbids.some((forbids) => forbids(key)),
      });
      log.running[key]++;
      // A stream has ended once its source is closed.
      let isRunning = true;
      const end = () => ((log.running[key] -= Number(isRunning)), (isRunning = false));
      if (program.via === 'retryStream') source.addEventListener('abort', end);
      await sleep(takes);
      end();
      return status ? Promise.reject({ status }) : key;
    }
    await sleep(at);
    const signal = abortAt === undefined ? undefined : abortAfter(abortAt);
    if (signal) log.signals.push(signal);
    const end = await INTERFACES[program.via](executor, fn, signal).catch(
      (error) => error.status ?? error.name,
    );
    log.ends.push({ index, end, at: Date.now() });
  });
  while (log.ends.length < program.calls.length) {
    expect(jest.getTimerCount()).toBeGreaterThan(0); // or a call is stuck
    await jest.advanceTimersToNextTimerAsync();
  }
  // Only the test's own timers may be left: two guards' waits, and a run.
  await jest.advanceTimersByTimeAsync(3 * LONGEST);
  return log;
}

const numRuns = Number(process.env.RUNS ?? 300);

test('each permit is released once, no attempt starts while a guard forbids it, and nothing is left behind', async () => {
  const released = new Set();
  const property = fc.asyncProperty(programs, async (program) => {
    const { permits, starts, throttles, signals } = await play(program);
    expect(permits.filter((releases) => releases.length !== 1)).toEqual([]);
    expect(starts.filter(({ isForbidden }) => isForbidden)).toEqual([]);
    expect(jest.getTimerCount()).toBe(0);
    for (const throttle of throttles) {
      expect(throttle.snapshot()).toMatchObject({ running: 0, queued: 0 });
    }
    for (const signal of signals) expect(getEventListeners(signal, 'abort')).toEqual([]);
    for (const [result] of permits) released.add(result);
  });
  await fc.assert(property, { numRuns });
  expect([...released].sort()).toEqual(['failure', 'ignored', 'success', 'throttled']);
}, 600_000);

test('a handler, a filter or an observer that never matches changes no outcome', async () => {
  // Filters add up, so one that never matches needs another beside it.
  const filtered = (executor) => executor.withError(lib.States.ALL);
  const extended = (executor) =>
    filtered(executor)
      .withErrorHandler('NeverThrown', () => 'stop')
      .withError('NeverThrown')
      .withObserver({ onRetry() {}, onSuccess() {}, onGiveUp() {}, onHold() {}, onHedge() {} });
  const property = fc.asyncProperty(programs, async (program) => {
    const [plain, other] = [await play(program, filtered), await play(program, extended)];
    expect([other.starts, other.ends, other.permits]).toEqual([
      plain.starts,
      plain.ends,
      plain.permits,
    ]);
  });
  await fc.assert(property, { numRuns });
}, 600_000);
