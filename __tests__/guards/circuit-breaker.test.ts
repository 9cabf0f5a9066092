import fc from 'fast-check';
import { CircuitBreaker, CircuitOpenError, PermanentError, RetryableError } from 'retry-executor';
import {
  alwaysThrows,
  named,
  never,
  play,
  quick,
  rejection,
  throwsInTurn,
} from '../support/operations';

const down = new Error('down');

beforeEach(() => {
  jest.useFakeTimers();
});

function setUp(options?) {
  const breaker = new CircuitBreaker({ window: 4, minimumCalls: 2, resetAfter: 1000, ...options });
  const executor = quick(0).withCircuitBreaker(breaker);
  const call = (fn) => executor.executeSettled(fn);
  /** 'f' is a failure and 's' a success. */
  const calls = async (pattern) => {
    for (const letter of pattern) await call(letter === 'f' ? alwaysThrows(down) : () => 1);
    return breaker.state;
  };
  /** Starts a call that the test ends later; `undefined` if the breaker refused it. */
  const start = () => {
    let running;
    const controller = new AbortController();
    const fn = () => new Promise((resolve, reject) => (running = { resolve, reject }));
    const settled = executor.executeSettled(fn, { signal: controller.signal });
    const ends = {
      success: () => running.resolve(),
      failure: () => running.reject(down),
      harmless: () => running.reject(new PermanentError('404')),
      abort: () => (controller.abort(), running.reject(down)),
    };
    return running && ((outcome) => (ends[outcome](), settled));
  };
  return { breaker, executor, call, calls, start };
}

test.each([
  [{}, 'f', 'closed'],
  [{}, 'ff', 'open'],
  [{}, 'fs', 'closed'],
  [{}, 'sf', 'open'],
  [{}, 'ssf', 'closed'],
  [{}, 'sssssssff', 'open'],
  [{}, 'ssfsssfsssf', 'closed'],
  [{ failureRate: 1 }, 'sfff', 'closed'],
  [{ failureRate: 1 }, 'sffff', 'open'],
  [{ window: undefined, minimumCalls: undefined }, 'f'.repeat(9), 'closed'],
  [{ window: undefined, minimumCalls: undefined }, 'f'.repeat(10), 'open'],
  [{ window: undefined }, 's'.repeat(200) + 'f'.repeat(49), 'closed'],
  [{ window: undefined }, 's'.repeat(200) + 'f'.repeat(50), 'open'],
])('with %j, %s leaves it %s', async (options, pattern, state) => {
  expect(await setUp(options).calls(pattern)).toBe(state);
});

test('while open it runs nothing, says when to come back, and holds no timer', async () => {
  const { calls, call } = setUp({ resetAfter: undefined });
  await calls('ff');
  jest.advanceTimersByTime(300);
  const fn = jest.fn();
  const { error, ...rest } = await call(fn);
  expect(error).toBeInstanceOf(CircuitOpenError);
  expect([error.retryAfter, 'cause' in error, fn.mock.calls, jest.getTimerCount()]).toEqual([
    9700,
    false,
    [],
    0,
  ]);
  expect(rest).toMatchObject({ attempts: 0, stopReason: 'circuit-open' });
});

test('a retry that it is sure to refuse is not waited for, and one that outlasts it is the probe', async () => {
  const sure = await play(setUp().executor.withRetries(5).withDelay(999), alwaysThrows(down));
  expect(sure).toMatchObject({
    attempts: 2,
    delays: [999],
    stopReason: 'circuit-open',
    error: { cause: down, retryAfter: 1000 },
  });
  const patient = await play(
    setUp().executor.withRetries(5).withDelay(1000),
    throwsInTurn(down, down),
  );
  expect(patient).toMatchObject({ ok: true, attempts: 3 });
});

test('a retry is refused if it opened during the wait', async () => {
  const { breaker, executor } = setUp();
  const result = await play(
    executor
      .withRetries(1)
      .withDelay(5)
      .onRetry(() => breaker.isolate()),
    alwaysThrows(down),
  );
  expect(result).toMatchObject({ attempts: 1, stopReason: 'circuit-open', error: { cause: down } });
});

test.each([
  ['a filtered 404', (e) => e.withError('Busy'), alwaysThrows(named('NotFound')), 'closed'],
  [
    'a rule with no retries',
    (e) => e.withRules([{ errorEquals: 'Denied', maxRetries: 0 }]),
    alwaysThrows(named('Denied')),
    'closed',
  ],
  ['a panic', (e) => e, alwaysThrows(new TypeError('bug')), 'closed'],
  ['a pending poll', (e) => e.withResultComparator(() => true), () => 'pending', 'closed'],
  [
    'what only a handler retries',
    (e) => e.withError('Busy').withErrorHandler(() => 'retry'),
    alwaysThrows(down),
    'closed',
  ],
  [
    'what only a handler stops',
    (e) => e.withRetries(1).withErrorHandler(() => 'stop'),
    alwaysThrows(down),
    'closed',
  ],
  ['a marked error', (e) => e.withError('Busy'), alwaysThrows(new RetryableError('x')), 'open'],
  ['a timeout', (e) => e.withTimeout(5), never, 'open'],
  ['a deadline', (e) => e.withDeadline(5), never, 'open'],
])('a run of %s leaves it as it should', async (_, configure, fn, state) => {
  const { breaker, executor } = setUp();
  for (let call = 0; call < 5; call++) await play(configure(executor), fn);
  expect(breaker.state).toBe(state);
});

test('a 404 takes a place in the window, and an abort does not', async () => {
  for (const [outcome, state] of [
    ['harmless', 'closed'],
    ['abort', 'open'],
  ]) {
    const { start, calls } = setUp({ failureRate: 0.6 });
    await start()(outcome);
    await start()(outcome);
    expect(await calls('ff')).toBe(state);
  }
});

test.each([
  ['never answers', never],
  ['throws', (error) => error.response.status >= 500],
  ['rejects', async (error) => error.response.status >= 500],
])(
  'a comparator that %s, and that only the breaker asks, changes no outcome',
  async (_, comparator) => {
    const executor = setUp()
      .executor.withRetries(1)
      .withErrorHandler('ECONNRESET', () => 'retry')
      .withErrorComparator(comparator);
    const result = await play(executor, throwsInTurn(named('Error', { code: 'ECONNRESET' })));
    expect(result).toMatchObject({ ok: true, attempts: 2, elapsed: 0 });
  },
);

test('a deadline keeps the operation’s error as its cause while a predicate judges it', async () => {
  const judging = setUp()
    .executor.withRetries(1)
    .withDeadline(5)
    .withErrorComparator((error) => error === down || never());
  const { error } = await play(judging, ({ attempt }) =>
    attempt === 1 ? Promise.reject(down) : never(),
  );
  expect(error.cause).toBe(down);
});

describe('half-open', () => {
  async function halfOpen(options?) {
    const all = setUp(options);
    await all.calls('ff');
    jest.advanceTimersByTime(999);
    expect(all.breaker.state).toBe('open');
    jest.advanceTimersByTime(1);
    return all;
  }

  test.each([
    ['success', 'closed'],
    ['failure', 'open'],
    ['harmless', 'closed'],
    ['abort', 'half-open'],
  ])('of ten calls one runs, and its %s leaves it %s', async (outcome, state) => {
    const { breaker, start } = await halfOpen();
    const probes = Array.from({ length: 10 }, start).filter(Boolean);
    expect(probes).toHaveLength(1);
    await probes[0](outcome);
    expect([breaker.state, !!start()]).toEqual([state, state !== 'open']);
  });

  test('every probe must pass, and the window starts afresh', async () => {
    const { calls } = await halfOpen({ probes: 2 });
    expect([await calls('s'), await calls('s'), await calls('f')]).toEqual([
      'half-open',
      'closed',
      'closed',
    ]);
  });

  test('a probe that hangs frees its place after resetAfter, and still counts', async () => {
    const { breaker, start, call } = await halfOpen();
    const hanging = start();
    jest.advanceTimersByTime(999);
    expect((await call(never)).error.retryAfter).toBe(1);
    jest.advanceTimersByTime(1);
    expect(start()).toBeDefined();
    await hanging('success');
    expect(breaker.state).toBe('closed');
  });
});

test.each(['success', 'failure'])(
  'a %s from before a change of state cannot change the new one',
  async (outcome) => {
    const { breaker, start, calls } = setUp();
    const old = start();
    await calls('ff');
    jest.advanceTimersByTime(1000);
    expect(breaker.state).toBe('half-open');
    await old(outcome);
    expect(breaker.state).toBe('half-open');
  },
);

test('isolate holds until reset, and listeners hear each change', async () => {
  const { breaker, executor, calls } = setUp();
  const changes = [];
  const stop = breaker.onStateChange((state, previous) => changes.push(`${previous} → ${state}`));
  breaker.reset();
  breaker.isolate();
  jest.advanceTimersByTime(1e9);
  expect(await rejection(executor.execute(never))).toMatchObject({ retryAfter: 1000 });
  breaker.reset();
  await calls('ff');
  jest.advanceTimersByTime(1000);
  await calls('s');
  stop();
  breaker.isolate();
  expect(changes).toEqual([
    'closed → open',
    'open → closed',
    'closed → open',
    'open → half-open',
    'half-open → closed',
  ]);
});

/** The breaker as its documentation describes it, with lists in place of counters. */
class Model {
  constructor(options) {
    Object.assign(this, options).enter('closed');
  }
  enter(state) {
    Object.assign(this, {
      current: state,
      since: performance.now(),
      term: {},
      outcomes: [],
      places: [],
    });
  }
  get state() {
    if (this.current === 'open' && performance.now() - this.since >= 1000) this.enter('half-open');
    return this.current;
  }
  start() {
    const { state, term } = this;
    this.places = this.places.filter(({ at, passed }) => passed || performance.now() - at < 1000);
    if (state === 'open' || (state === 'half-open' && this.places.length >= this.probes)) {
      return undefined;
    }
    const call = { term, at: performance.now() };
    if (state === 'half-open') this.places.push(call);
    return call;
  }
  end(call, outcome) {
    if (call.term !== this.term) return;
    if (this.current === 'half-open') {
      this.places = this.places.filter((other) => other !== call);
      if (outcome === 'failure') return this.enter('open');
      if (outcome !== 'abort') this.places.push({ passed: true });
      if (this.places.filter(({ passed }) => passed).length >= this.probes) this.enter('closed');
    } else if (outcome !== 'abort') {
      const judged = (this.outcomes = [...this.outcomes, outcome].slice(-this.window));
      const failures = judged.filter((each) => each === 'failure').length;
      if (
        outcome === 'failure' &&
        judged.length >= 2 &&
        failures / judged.length >= this.failureRate
      ) {
        this.enter('open');
      }
    }
  }
}

test('through random outcomes, overlaps and clock steps, it follows the model and never sticks', async () => {
  const options = fc.record({
    probes: fc.integer({ min: 1, max: 3 }),
    window: fc.integer({ min: 2, max: 6 }),
    failureRate: fc.constantFrom(0.3, 0.5, 1),
  });
  const outcome = fc.constantFrom('success', 'failure', 'failure', 'failure', 'harmless', 'abort');
  const action = fc.oneof(
    { weight: 4, arbitrary: fc.constant({ start: true }) },
    { weight: 3, arbitrary: fc.record({ end: fc.nat(), outcome }) },
    { weight: 1, arbitrary: fc.record({ wait: fc.constantFrom(1, 400, 999, 1000) }) },
  );
  let refusedWhileHalfOpen = 0;
  await fc.assert(
    fc.asyncProperty(
      options,
      fc.array(action, { minLength: 40, maxLength: 120 }),
      async (options, actions) => {
        const [{ breaker, start, calls }, model, running] = [
          setUp(options),
          new Model(options),
          [],
        ];
        for (const action of actions) {
          if (action.start) {
            const [finish, call] = [start(), model.start()];
            expect(!!finish).toBe(!!call);
            if (call) running.push({ finish, call });
            else if (model.state === 'half-open') refusedWhileHalfOpen++;
          } else if (action.wait) {
            jest.advanceTimersByTime(action.wait);
          } else if (running.length) {
            const [{ finish, call }] = running.splice(action.end % running.length, 1);
            await finish(action.outcome);
            model.end(call, action.outcome);
          }
          expect(breaker.state).toBe(model.state);
        }
        // Whatever still hangs, a healthy service closes it.
        for (let round = 0; round < 2; round++) {
          jest.advanceTimersByTime(1000);
          await calls('ssssss');
        }
        expect(breaker.state).toBe('closed');
      },
    ),
  );
  expect(refusedWhileHalfOpen).toBeGreaterThan(fc.readConfigureGlobal().numRuns / 2);
});

test.each([
  [{ failureRate: 0 }, /failureRate: .*got 0/],
  [{ failureRate: 50 }, /failureRate: .*got 50/],
  [{ window: 5 }, /minimumCalls: expected at most window \(5\), got 10/],
  [{ window: 10.5 }, /window: .*10\.5/],
  [{ minimumCalls: 0 }, /minimumCalls: .*got 0/],
  [{ resetAfter: 0 }, /resetAfter: .*got 0/],
  [{ probes: 0 }, /probes: .*got 0/],
  [{ threshold: 1 }, /options\.threshold/],
])('%j is refused', (options, message) => {
  expect(() => new CircuitBreaker(options)).toThrow(message);
});

test('a recovered service that answers the probes with 404 closes it', async () => {
  const { breaker, executor, calls } = setUp();
  await calls('ff');
  jest.advanceTimersByTime(1000);
  await executor.withError('Busy').executeSettled(alwaysThrows(named('NotFound')));
  expect(breaker.state).toBe('closed');
});

test('resetAfter may be a backoff, which is asked after each failed probe and starts afresh', async () => {
  const { call, calls } = setUp({
    resetAfter: { getDelay: ({ retryCount }) => (retryCount < 3 ? 100 * retryCount : null) },
  });
  const waits = [];
  for (const pattern of ['ff', 'f', 'f', 'sff']) {
    await calls(pattern);
    waits.push((await call(never)).error.retryAfter);
    jest.advanceTimersByTime(waits.at(-1));
  }
  expect(waits).toEqual([100, 200, 200, 100]);
});

test('a failure that a handler retries counts, and a backoff is shown it', async () => {
  const getDelay = jest.fn(() => 1000);
  const { breaker, executor } = setUp({ resetAfter: { getDelay } });
  await play(
    executor.withRetries(5).withErrorHandler(() => 'retry'),
    alwaysThrows(down),
  );
  expect(breaker.state).toBe('open');
  expect(getDelay.mock.calls).toMatchObject([[{ retryCount: 1, lastDelay: 0, error: down }]]);
});

test('a retry is waited for while another call’s probe may yet close it', async () => {
  const { breaker, executor, calls, start } = setUp();
  let fail;
  const first = new Promise((_, reject) => (fail = reject));
  const retrying = executor
    .withRetries(1)
    .withDelay(50)
    .executeSettled(({ attempt }) => attempt > 1 || first);
  await calls('ff');
  jest.advanceTimersByTime(1000);
  const probe = start();
  fail(down);
  await jest.advanceTimersByTimeAsync(10);
  await probe('success');
  await jest.runAllTimersAsync();
  expect([(await retrying).ok, breaker.state]).toEqual([true, 'closed']);
});
