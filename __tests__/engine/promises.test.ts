// Random chains, under random aborts, against what the library promises.
import { getEventListeners } from 'node:events';
import fc from 'fast-check';
import * as lib from 'retry-executor';
import { seeded } from '../../examples/support/seeded.mjs';
import { sleep } from '../support/operations';

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const ms = fc.constantFrom(0, 1, 7, 20, 45, 110);
const limit = fc.constantFrom(5, 30, 100, 400);

const chains = fc.record({
  retries: fc.nat(3),
  delay: ms,
  timeout: maybe(limit),
  deadline: maybe(limit),
  maxDuration: maybe(limit),
  handler: maybe(fc.record({ after: ms, answer: fc.constantFrom('retry', 'stop', 'nonsense') })),
  comparator: maybe(ms),
  polls: maybe(ms),
  breaker: fc.boolean(),
  budget: fc.boolean(),
  throttle: maybe(
    fc.record({
      concurrency: fc.integer({ min: 1, max: 3 }),
      rate: fc.integer({ min: 1, max: 9 }),
      per: limit,
      maxQueue: fc.constantFrom(0, 2, 99),
    }),
  ),
  hedge: maybe(ms),
  keyed: fc.boolean(),
  failover: fc.boolean(),
});

const ends = ['ok', 'ok', 'pending', 'transient', 'transient', 'throttled', 'permanent', 'bug'];
const calls = fc.array(
  fc.record({
    at: ms,
    abortAt: maybe(ms),
    runs: fc.array(fc.record({ takes: ms, end: fc.constantFrom(...ends), obeys: fc.boolean() }), {
      minLength: 1,
      maxLength: 5,
    }),
  }),
  { minLength: 1, maxLength: 8 },
);

function build(chain) {
  const throttles = [];
  const guard = (create) => (chain.keyed ? lib.perKey(create) : create());
  const throttle = () => throttles[throttles.push(new lib.Throttle(chain.throttle)) - 1];
  const {
    timeout = Infinity,
    deadline = Infinity,
    maxDuration = Infinity,
    handler,
    comparator,
    polls,
    hedge,
  } = chain;
  let executor = new lib.Executor()
    .withRetries(chain.retries)
    .withDelay(chain.delay)
    .withRandom(seeded(1))
    .withTimeout(timeout)
    .withDeadline(deadline)
    .withMaxDuration(maxDuration)
    .withClassifier(
      ({ kind }) => kind && { kind, retryAfter: kind === 'throttled' ? 15 : undefined },
    );
  if (handler) executor = executor.withErrorHandler(() => sleep(handler.after, handler.answer));
  if (comparator !== undefined) {
    executor = executor.withErrorComparator(() => sleep(comparator, true));
  }
  if (polls !== undefined) {
    executor = executor.withResultComparator(({ end }) => sleep(polls, end === 'pending'));
  }
  if (chain.breaker) {
    executor = executor.withCircuitBreaker(
      guard(() => new lib.CircuitBreaker({ minimumCalls: 2, resetAfter: 25 })),
    );
  }
  if (chain.budget) {
    executor = executor.withBudget(guard(() => new lib.RetryBudget({ minRetries: 2 })));
  }
  if (chain.throttle) executor = executor.withThrottle(guard(throttle));
  if (hedge !== undefined) {
    executor = executor.withHedge(guard(() => new lib.Hedge({ after: hedge, ratio: 1 })));
  }
  return { executor, throttles };
}

async function runCall(chain, executor, { at, abortAt, runs }, log) {
  await sleep(at);
  const [controller, began, mine] = [new AbortController(), Date.now(), []];
  const { signal } = controller;
  if (abortAt !== undefined) setTimeout(() => controller.abort('aborted'), abortAt);

  function fn(key, context) {
    const { takes, end, obeys } = runs[mine.length % runs.length];
    const run = {
      key,
      end,
      attempt: context.attempt,
      hedged: context.hedged,
      start: Date.now(),
      afterAbort: signal.aborted,
    };
    const pool = chain.keyed ? key : '';
    mine.push(run);
    log.starts.push({
      pool,
      at: run.start,
      running: (log.running[pool] = (log.running[pool] ?? 0) + 1),
    });
    run.value =
      end === 'ok' || end === 'pending'
        ? { end }
        : Object.assign(
            end === 'bug' ? new TypeError('bug') : new Error(end),
            end !== 'bug' && { kind: end },
          );
    return new Promise((resolve, reject) => {
      const told = () => finish(reject, new DOMException('told', 'AbortError'));
      const finish = (settle, value) => {
        if (obeys) context.signal.removeEventListener('abort', told);
        if (run.ended !== undefined) return;
        run.ended = Date.now();
        log.running[pool]--;
        settle(value);
      };
      setTimeout(finish, takes, run.value instanceof Error ? reject : resolve, run.value);
      if (obeys) context.signal.addEventListener('abort', told);
    });
  }

  let heard = 0;
  const watched = executor.onSuccess(() => heard++).onGiveUp(() => heard++);
  const [settled] = await Promise.allSettled([
    chain.failover
      ? lib.failover(watched, ['a', 'b'], fn, { signal })
      : watched.execute((context) => fn('a', context), { signal, key: 'a' }),
  ]);
  return {
    ...settled,
    signal,
    began,
    ended: Date.now(),
    runs: mine,
    runsAtEnd: mine.length,
    heard: () => heard,
  };
}

function checkCall(chain, { status, value, reason, began, ended, runs, runsAtEnd, heard, signal }) {
  const { deadline = Infinity, maxDuration = Infinity } = chain;
  // One result, and nothing starts after it.
  expect([heard(), runs.length]).toEqual([1, runsAtEnd]);

  // Limits always hold.
  expect(ended - began).toBeLessThanOrEqual(deadline + 2);
  for (const { attempt, start, afterAbort } of runs) {
    expect([afterAbort, attempt <= chain.retries + 1]).toEqual([false, true]);
    if (attempt > 1) expect(start - began).toBeLessThanOrEqual(maxDuration);
  }
  expect(runs.length).toBeLessThanOrEqual(
    (chain.retries + 1) * (chain.failover ? 2 : 1) * (chain.hedge === undefined ? 1 : 2),
  );

  // Nothing is lost.
  const given = runs.map((run) => run.value);
  const ours = /^(Timeout|CircuitOpen|Throttled|UnexpectedResult|Aggregate)Error$/;
  if (status === 'fulfilled') expect(given).toContain(value);
  else {
    expect(
      given.includes(reason) || ours.test(reason.name) || (signal.aborted && reason === 'aborted'),
    ).toBe(true);
  }
  const uncut = [chain.timeout, chain.deadline, chain.polls, chain.hedge].every(
    (limit) => limit === undefined,
  );
  if (uncut && runs.some((run) => run.end === 'ok') && !signal.aborted) {
    expect(status).toBe('fulfilled');
  }
  if (status === 'rejected' && !reason.result) {
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  }
}

test('one result, no limit passed, and no timer, place or rejection left behind', async () => {
  const printed = jest.spyOn(console, 'error');
  const seen = { hedged: 0, movedOn: 0, refused: 0, aborted: 0 };
  await fc.assert(
    fc.asyncProperty(chains, calls, async (chain, calls) => {
      jest.useFakeTimers({ now: 0 });
      const [{ executor, throttles }, log, results] = [
        build(chain),
        { starts: [], running: {} },
        [],
      ];
      for (const call of calls) {
        void runCall(chain, executor, call, log).then((result) => results.push(result));
      }
      while (results.length < calls.length) {
        expect(jest.getTimerCount()).toBeGreaterThan(0); // or a call is stuck
        await jest.advanceTimersToNextTimerAsync();
      }
      // Only the test's own timers may be left, and none of those is longer than this.
      await jest.advanceTimersByTimeAsync(220);
      expect(jest.getTimerCount()).toBe(0);

      for (const result of results) checkCall(chain, result);
      for (const throttle of throttles) {
        expect(throttle.snapshot()).toMatchObject({ running: 0, queued: 0 });
      }
      for (const { pool, at, running } of chain.throttle ? log.starts : []) {
        const recent = log.starts.filter(
          (other) => other.pool === pool && other.at <= at && other.at > at - chain.throttle.per,
        );
        expect([
          running <= chain.throttle.concurrency,
          recent.length <= chain.throttle.rate,
        ]).toEqual([true, true]);
      }
      seen.hedged += results.some(({ runs }) => runs.some((run) => run.hedged));
      seen.movedOn += results.some(({ runs }) => runs.some((run) => run.key === 'b'));
      seen.refused += results.some(({ reason }) => reason?.name === 'ThrottledError');
      seen.aborted += results.some(({ reason }) => reason === 'aborted');
    }),
    { numRuns: Number(process.env.RUNS ?? 400) },
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(10);
  expect(printed).not.toHaveBeenCalled();
}, 600_000);
