import {
  errorWhere,
  Executor,
  linearBackoff,
  RetryableError,
  States,
  TimeoutError,
  toErrorOutput,
} from 'retry-executor';
import { WorkflowError } from 'retry-executor/workflow';
import {
  abortAfter,
  alwaysThrows,
  named,
  never,
  play,
  quick,
  rejection,
  sleep,
  throwsInTurn,
} from '../support/operations';

const ruled = (rules, options?) => new Executor().withRules(rules, options);
const failing = (...names) => throwsInTurn(...names.map((name) => named(name)));

const ABC = [
  { errorEquals: ['A', 'B'], baseDelay: 1000, backoffRate: 2, maxRetries: 2 },
  { errorEquals: ['C'], baseDelay: 5000 },
  { errorEquals: ['Denied'], maxRetries: 0 },
];

describe('a rule', () => {
  test.each([
    [{}, [1000, 2000, 4000]],
    [
      { maxRetries: undefined, baseDelay: undefined, jitterStrategy: undefined },
      [1000, 2000, 4000],
    ],
    [{ maxRetries: 4, baseDelay: 100, backoffRate: 1.5, maxDelay: 300 }, [100, 150, 225, 300]],
    [{ maxDelay: 3000, jitterStrategy: 'full' }, [500, 1000, 1500]],
    [{ jitterStrategy: 'FULL' }, [500, 1000, 2000]],
    [{ jitterStrategy: 'NONE' }, [1000, 2000, 4000]],
    [{ backoff: linearBackoff(10), maxDelay: 25 }, [10, 20, 25]],
    [{ backoff: { getDelay: () => null }, jitterStrategy: 'full' }, []],
  ])('%j waits %j', async (rule, delays) => {
    const executor = ruled([{ errorEquals: [States.ALL], ...rule }]).withRandom(() => 0.5);
    expect((await play(executor, alwaysThrows('x'))).delays).toEqual(delays);
    expect(executor.previewDelays()).toEqual(delays);
  });

  test('with no delay stays at none, however long it goes on', () => {
    const executor = ruled([{ errorEquals: States.ALL, baseDelay: 0, maxRetries: Infinity }]);
    expect(new Set(executor.previewDelays(2000))).toEqual(new Set([0]));
  });

  test('has the executor’s modifiers applied after its own cap', () => {
    const executor = ruled([{ errorEquals: States.ALL, maxDelay: 1500 }]).withFixedJitter(1);
    expect(executor.previewDelays()).toEqual([1001, 1501, 1501]);
  });

  test('comes before the filters and after the handlers, and gives markers their schedule', async () => {
    expect((await play(ruled(ABC).withError('X'), failing('C'))).delays).toEqual([5000]);
    expect(
      (
        await play(
          ruled(ABC).withErrorHandler(() => 'stop'),
          failing('C'),
        )
      ).delays,
    ).toEqual([]);
    const marked = throwsInTurn(new RetryableError(named('C')));
    expect((await play(ruled(ABC), marked)).delays).toEqual([5000]);
  });

  test('wins over a later one that matches too', async () => {
    const executor = ruled([
      { errorEquals: 'A', baseDelay: 1 },
      { errorEquals: States.ALL, baseDelay: 2 },
    ]);
    expect([
      (await play(executor, failing('A'))).delays,
      (await play(executor, failing('Z'))).delays,
    ]).toEqual([[1], [2]]);
  });
});

test('an error that matches no rule is retried only if withRetries was called too', async () => {
  expect(await play(ruled(ABC), failing('Z'))).toMatchObject({
    attempts: 1,
    stopReason: 'not-retryable',
  });
  const fallback = ruled(ABC).withRetries(2).withDelay(7);
  expect(await play(fallback, failing('Z', 'Z', 'Z'))).toMatchObject({
    delays: [7, 7],
    stopReason: 'exhausted',
  });
  expect((await play(fallback.withError('Y'), failing('Z'))).delays).toEqual([]);
});

test.each(['first-error', 'each-error'])(
  'withRetries(0) means one attempt, whatever a rule says, under %s',
  async (match) => {
    const rules = [{ errorEquals: ['A'], maxRetries: 5 }];
    for (const executor of [
      new Executor().withRules(rules, { match }).withRetries(0),
      new Executor().withRetries(0).withRules(rules, { match }),
    ]) {
      expect(await play(executor, alwaysThrows(named('A')))).toMatchObject({
        attempts: 1,
        stopReason: 'exhausted',
      });
    }
  },
);

test('a class of statuses, such as 5xx, matches just those', async () => {
  const attemptsFor = async (errorEquals, status) =>
    (await play(ruled([{ errorEquals }]), alwaysThrows({ response: { status } }))).attempts;
  expect([
    await attemptsFor(['5xx'], 503),
    await attemptsFor(['5XX'], 599),
    await attemptsFor(['50x'], 504),
    await attemptsFor(['50x'], 529),
    await attemptsFor(['5xx'], 404),
  ]).toEqual([4, 4, 4, 1, 1]);
});

describe("'first-error'", () => {
  test('keeps the first failure’s count and schedule', async () => {
    expect(await play(ruled(ABC), failing('A', 'C', 'C'))).toMatchObject({
      delays: [1000, 2000],
      stopReason: 'exhausted',
    });
    expect(
      (await play(ruled(ABC).withRetries(2).withDelay(7), failing('Z', 'C', 'C'))).delays,
    ).toEqual([7, 7]);
  });

  test.each([
    ['a rule with no retries', ruled(ABC), named('Denied')],
    ['a marked error of that rule', ruled(ABC), new RetryableError(named('Denied'))],
    ['no rule', ruled(ABC), named('Z')],
  ])('stops at once for %s', async (_, executor, error) => {
    expect(await play(executor, throwsInTurn(named('C'), error))).toMatchObject({
      ok: false,
      delays: [5000],
    });
  });
});

describe("'each-error'", () => {
  const executor = ruled(JSON.parse(JSON.stringify(ABC)), { match: 'each-error' });

  test('A, B, C, B wait 1, 2 and 5 seconds, and then reach the catch', async () => {
    const result = await play(
      executor.withCatch(States.ALL, ({ name }) => `caught ${name}`),
      failing('A', 'B', 'C', 'B'),
    );
    expect(result).toMatchObject({ delays: [1000, 2000, 5000], value: 'caught B' });
  });

  test('counts the executor’s own retries apart too', async () => {
    const result = await play(executor.withRetries(1).withDelay(7), failing('A', 'Z', 'A', 'Z'));
    expect(result).toMatchObject({ delays: [1000, 7, 2000], stopReason: 'exhausted' });
  });
});

describe('bad rules', () => {
  class DbError extends Error {}
  class DeadlockError extends DbError {}
  const inOrder =
    (...matchers) =>
    () =>
      ruled(matchers.map((errorEquals) => ({ errorEquals })));

  test.each([
    [{ backoffRate: 0.5 }, /rules\[1\]\.backoffRate: .*0\.5/],
    [{ maxRetries: '3' }, /rules\[1\]\.maxRetries: .*"3"/],
    [{ maxRetrys: 3 }, /rules\[1\]\.maxRetrys/],
    [{ baseDelay: -1 }, /rules\[1\]\.baseDelay: .*-1/],
    [{ maxDelay: null }, /rules\[1\]\.maxDelay: .*null/],
    [
      { jitterStrategy: 'half' },
      /rules\[1\]\.jitterStrategy: expected \["none","full"\], got "half"/,
    ],
    [{ jitterStrategy: 1 }, /rules\[1\]\.jitterStrategy/],
    [{ backoff: 5 }, /rules\[1\]\.backoff: .*5/],
    [{ backoff: linearBackoff(1), baseDelay: 5 }, /rules\[1\]: .*beside backoff/],
    [{ backoff: linearBackoff(1), backoffRate: 5 }, /rules\[1\]: .*beside backoff/],
    [{ errorEquals: undefined }, /rules\[1\]\.errorEquals: .*undefined/],
    [{ errorEquals: [] }, /rules\[1\]\.errorEquals/],
    [{ errorEquals: ['B', States.Runtime] }, /rules\[1\]\.errorEquals: .*States\.Runtime/],
  ])('%j is refused with its place', (rule, message) => {
    expect(() => ruled([{ errorEquals: 'A' }, { errorEquals: 'B', ...rule }])).toThrow(message);
  });

  test('so are a bad list and bad options', () => {
    expect(() => ruled({})).toThrow('withRules: rules: expected an array');
    expect(() => ruled([null])).toThrow('withRules: rules[0]: expected an object, got null');
    expect(() => ruled([], { match: 'each' })).toThrow(/withRules: match: .*"each"/);
    expect(() => ruled([], { mode: 1 })).toThrow('withRules: options.mode');
  });

  test.each([
    [['A', 'B'], 'A'],
    [States.ALL, 'A'],
    [States.ALL, States.Timeout],
    [States.ALL, DbError],
    [States.ALL, errorWhere(() => true)],
    [[States.Timeout, States.TaskFailed], States.ALL],
    [DbError, DeadlockError],
  ])('a rule that can never be reached is refused (%#)', (...matchers) => {
    expect(inOrder(...matchers)).toThrow(/rules\[1\]\.errorEquals: .*reachable/);
  });

  test.each([
    ['A', ['A', 'B']],
    [DeadlockError, DbError],
    [States.ALL, 'AbortError'],
    [States.ALL, 'ERR_CANCELED'],
    [States.ALL, RangeError],
    [States.ALL, DOMException],
    [Error, RangeError],
    [States.TaskFailed, 'ETIMEDOUT'],
    [States.Timeout, 'A'],
    [States.Timeout, States.ALL],
  ])('one that can be reached is not (%#)', (...matchers) => {
    expect(inOrder(...matchers)).not.toThrow();
  });
});

describe('withCatch', () => {
  test('the first match supplies the result, after onGiveUp, and gets the matched error', async () => {
    const [order, inner] = [[], named('B')];
    const outer = new Error('outer', { cause: inner });
    const executor = quick(1)
      .withCatch('A', () => 'wrong')
      .withCatch('B', async (error, context) => order.push('catch') && [error, context])
      .withCatch(States.ALL, () => 'too late')
      .onGiveUp(() => order.push('give up'));
    expect(await executor.execute(alwaysThrows(outer))).toEqual([
      inner,
      { error: outer, attempts: 2, stopReason: 'exhausted' },
    ]);
    expect(order).toEqual(['give up', 'catch']);
  });

  test('lets through what it does not match, and a panic unless it is named', async () => {
    const bug = new TypeError('bug');
    expect(
      await rejection(
        quick()
          .withCatch(States.ALL, () => 1)
          .execute(alwaysThrows(bug)),
      ),
    ).toBe(bug);
    expect(
      await quick()
        .withCatch(States.Runtime, () => 1)
        .execute(alwaysThrows(bug)),
    ).toBe(1);
  });

  test('a matcher for a kind hands over the error itself', async () => {
    expect(
      await quick()
        .withCatch(States.TaskFailed, (error) => [error])
        .execute(alwaysThrows('x')),
    ).toEqual(['x']);
  });

  test('runs outside the time limits', async () => {
    const executor = quick()
      .withDeadline(100)
      .withCatch(TimeoutError, () => sleep(500, 'fallback'));
    expect(await play(executor, never)).toMatchObject({
      ok: true,
      value: 'fallback',
      elapsed: 600,
    });
  });

  test('does not run on the caller’s abort', async () => {
    jest.useFakeTimers();
    const result = await play(
      new Executor().withCatch(States.ALL, () => 1),
      alwaysThrows('x'),
      { signal: abortAfter(5) },
    );
    expect(result).toMatchObject({ ok: false, stopReason: 'aborted' });
  });

  test('may throw an error of its own, and a broken matcher loses nothing', async () => {
    const rethrowing = quick().withCatch(States.ALL, () => Promise.reject('translated'));
    expect(await rethrowing.executeSettled(alwaysThrows('x'))).toMatchObject({
      ok: false,
      error: 'translated',
    });
    const broken = quick().withCatch(
      errorWhere(() => JSON.parse('{')),
      () => 1,
    );
    expect((await rejection(broken.execute(alwaysThrows('x')))).errors).toMatchObject([
      { name: 'SyntaxError' },
      'x',
    ]);
  });

  test('refuses bad input', () => {
    expect(() => quick().withCatch(() => 1)).toThrow('withCatch: expected an error class');
    expect(() => quick().withCatch('A', 1)).toThrow('withCatch: expected a function, got 1');
  });
});

test.each([
  [
    new WorkflowError('Denied', 'no', { details: { a: 1 } }),
    'Denied',
    'WorkflowError: no',
    { a: 1 },
  ],
  [new TimeoutError('slow'), 'States.Timeout', 'TimeoutError: slow', null],
  [new TypeError('bug'), 'States.Runtime', 'TypeError: bug', null],
  [named('Api', { type: 'card_error', details: 0 }), 'States.TaskFailed', 'Api: Api happened', 0],
  [named('AbortError'), 'States.TaskFailed', 'AbortError: AbortError happened', null],
  [{ message: 'bare' }, 'States.TaskFailed', 'Error: bare', null],
  [{ name: 1, message: 'odd' }, 'States.TaskFailed', 'Error: {"name":1,"message":"odd"}', null],
  ['text', 'States.TaskFailed', 'Error: text', null],
  [{ status: 1 }, 'States.TaskFailed', 'Error: {"status":1}', null],
  [undefined, 'States.TaskFailed', 'Error: undefined', null],
])('toErrorOutput describes %p', (error, Error, Cause, Details) => {
  expect(toErrorOutput(error)).toEqual({ Error, Cause, Details });
});
