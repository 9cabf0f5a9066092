import { errorWhere, RetryableError, UnexpectedResultError } from 'retry-executor';
import { alwaysThrows, named, play, quick, rejection, throwsInTurn } from '../support/operations';

const slow = quick().withDelay(100);

describe('error handlers', () => {
  test('the first that matches decides, and gets the matched error', async () => {
    const inner = named('Expired');
    const [other, first, second] = [jest.fn(), jest.fn(async () => 'retry'), jest.fn()];
    const executor = slow
      .withErrorHandler('X', other)
      .withErrorHandler('Expired', first)
      .withErrorHandler(second);
    const result = await play(executor, throwsInTurn(new Error('outer', { cause: inner })));
    expect(result).toMatchObject({ value: 'done', delays: [100] });
    expect(first.mock.calls).toEqual([
      [inner, { attempt: 1, delay: 100, signal: expect.any(AbortSignal) }],
    ]);
    expect([other.mock.calls, second.mock.calls]).toEqual([[], []]);
  });

  test('come before the filters, in both directions', async () => {
    const comparator = jest.fn(() => false);
    const retrying = slow.withErrorComparator(comparator).withErrorHandler(() => 'retry');
    expect(await play(retrying, throwsInTurn('x'))).toMatchObject({ ok: true });
    expect(comparator).not.toHaveBeenCalled();
    const stopping = slow.withErrorHandler(() => 'stop');
    expect(await play(stopping, throwsInTurn('x'))).toMatchObject({
      error: 'x',
      stopReason: 'not-retryable',
    });
  });

  test('are not called when no retry is left', async () => {
    const handler = jest.fn(() => 'retry');
    const result = await play(slow.withErrorHandler(handler), alwaysThrows('x'));
    expect(result).toMatchObject({ attempts: 3, stopReason: 'exhausted' });
    expect(handler).toHaveBeenCalledTimes(2);
  });

  test.each([
    [0, 0],
    [5, 5],
    [7.2, 8],
    [900, 900],
  ])('retryAfter %d replaces the delay', async (retryAfter, delay) => {
    const executor = slow
      .withMinDelay(50)
      .withMaxDelay(200)
      .withErrorHandler(() => ({ retryAfter }));
    expect((await play(executor, throwsInTurn('x'))).delays).toEqual([delay]);
  });

  test('cannot get past a time limit', async () => {
    const executor = slow.withMaxDuration(500).withErrorHandler(() => ({ retryAfter: 501 }));
    expect(await play(executor, throwsInTurn('x'))).toMatchObject({
      stopReason: 'out-of-time',
      elapsed: 0,
    });
  });
});

test('a marker’s retryAfter is a floor that no modifier changes', async () => {
  const after = (retryAfter) => new RetryableError('busy', { retryAfter });
  const { delays } = await play(slow.withMaxDelay(200), throwsInTurn(after(5000), after(10)));
  expect(delays).toEqual([5000, 100]);
});

describe('polling', () => {
  const polling = slow.withError('Nothing').withResultComparator((status) => status === 'pending');

  test('retries a result whatever the filters say', async () => {
    const fn = ({ attempt }) => (attempt < 3 ? 'pending' : 'ready');
    expect(await play(polling, fn)).toMatchObject({ value: 'ready', delays: [100, 100] });
  });

  test('rejects when the job is still pending after the last retry', async () => {
    const error = await rejection(polling.withDelay(0).execute(async () => 'pending'));
    expect(error).toBeInstanceOf(UnexpectedResultError);
    expect(error).toMatchObject({
      name: 'UnexpectedResultError',
      result: 'pending',
    });
  });

  test.each([
    [quick(1).withDeadline(60_000), 'after 2 attempts, and no retry was left'],
    [
      quick(9).withDelay(500).withDeadline(100),
      "after 1 attempt, and the call stopped as 'out-of-time'",
    ],
  ])('says why it has stopped (%#)', async (executor, why) => {
    const { error } = await play(
      executor.withResultComparator(() => true),
      () => 'pending',
    );
    expect([error.message, error.stack]).toEqual([
      `Unexpected result ${why}`,
      expect.stringContaining(why),
    ]);
  });

  test('awaits an async comparator', async () => {
    expect(
      await quick()
        .withResultComparator(async () => false)
        .execute(() => 1),
    ).toBe(1);
  });
});

describe('a callback at fault', () => {
  const fault = new Error('my bug');
  const broken = () => {
    throw fault;
  };
  const invalid = (pattern) => expect.objectContaining({ message: expect.stringMatching(pattern) });

  test.each([
    ['a comparator throws', quick().withErrorComparator(broken), fault],
    ['a comparator rejects', quick().withErrorComparator(async () => broken()), fault],
    ['errorWhere throws', quick().withError(errorWhere(broken)), fault],
    [
      'errorWhere is async',
      quick().withError(errorWhere(async () => false)),
      invalid(/errorWhere: expected a boolean, got "a promise"/),
    ],
    ['a handler throws', quick().withErrorHandler(broken), fault],
    ['a handler rejects', quick().withErrorHandler(async () => broken()), fault],
    [
      'a handler says true',
      quick().withErrorHandler(() => true),
      invalid(/withErrorHandler: expected 'retry'.*true/),
    ],
    ['a handler says nothing', quick().withErrorHandler(() => {}), invalid(/got undefined/)],
    ['retryAfter is negative', quick().withErrorHandler(() => ({ retryAfter: -1 })), invalid(/-1/)],
    ['retryAfter is text', quick().withErrorHandler(() => ({ retryAfter: '5' })), invalid(/"5"/)],
    ['a backoff throws', quick().withBackoff({ getDelay: broken }), fault],
    ...[NaN, -1, undefined, '5'].map((delay) => [
      `a backoff says ${delay}`,
      quick().withBackoff({ getDelay: () => delay }),
      invalid(/getDelay: expected/),
    ]),
    [
      'a draw is out of range',
      quick()
        .withFullJitter()
        .withRandom(() => 2),
      invalid(/withRandom.*2/),
    ],
  ])('%s: both errors come back, and no catch hides them', async (_, executor, expected) => {
    const settled = await executor
      .withCatch('States.ALL', () => 'hidden')
      .executeSettled(alwaysThrows('x'));
    expect(settled).toMatchObject({ stopReason: 'fault', attempts: 1 });
    expect(settled.error).toBeInstanceOf(AggregateError);
    expect(settled.error.message).toBe('A retry callback failed');
    expect(settled.error.errors).toEqual([expected, 'x']);
  });

  test('a result comparator that throws does not lose the result or run the call again', async () => {
    const fn = throwsInTurn();
    const { errors } = await rejection(quick().withResultComparator(broken).execute(fn));
    expect(errors).toMatchObject([fault, { result: 'done' }]);
    expect(fn).toHaveBeenCalledTimes(1);
  });
});
