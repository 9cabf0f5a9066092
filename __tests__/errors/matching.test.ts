import { runInNewContext } from 'node:vm';
import {
  CircuitOpenError,
  errorWhere,
  PermanentError,
  RetryableError,
  States,
  TimeoutError,
} from 'retry-executor';
import {
  alwaysThrows,
  isRetried,
  named,
  quick,
  rejection,
  throwsInTurn,
} from '../support/operations';

class DbError extends Error {}
class DeadlockError extends DbError {}

const coded = (code, Class = Error) => Object.assign(new Class('failed'), { code });
const wrapping = (cause) => new Error('outer', { cause });
const aborted = new DOMException('stop', 'AbortError');

describe('each failure is of exactly one kind', () => {
  const timeoutCodes = [
    'ETIMEDOUT',
    'ESOCKETTIMEDOUT',
    'ECONNABORTED',
    'UND_ERR_CONNECT_TIMEOUT',
    'UND_ERR_HEADERS_TIMEOUT',
    'UND_ERR_BODY_TIMEOUT',
    'ERR_SOCKET_CONNECTION_TIMEOUT',
  ];

  test.each([
    ['Timeout', new TimeoutError()],
    ['Timeout', new DOMException('slow', 'TimeoutError')],
    ...timeoutCodes.map((code) => ['Timeout', coded(code)]),
    ['Timeout', wrapping(wrapping(coded('ETIMEDOUT')))],
    ['Timeout', named('AbortError', { cause: new TimeoutError() })],
    ['Timeout', new TypeError('bug', { cause: new TimeoutError() })],
    ['cancellation', aborted],
    ['cancellation', coded('ERR_CANCELED')],
    ['Runtime', new TypeError('x is not a function')],
    ['Runtime', new ReferenceError('x')],
    ['Runtime', new RangeError('x')],
    ['Runtime', runInNewContext('new TypeError("from another realm")')],
    ['Runtime', coded('ERR_INVALID_URL', TypeError)],
    ['TaskFailed', new TypeError('fetch failed')],
    ['TaskFailed', new TypeError('Failed to fetch')],
    ['TaskFailed', new TypeError('error reading a body from connection')],
    ['TaskFailed', coded('ConnectionRefused', TypeError)],
    ['TaskFailed', named('TypeError', { isAxiosError: true })],
    ['TaskFailed', new SyntaxError('bad JSON')],
    ['TaskFailed', wrapping(new TypeError('bug'))],
    ['TaskFailed', new AggregateError([new TimeoutError()])],
    ['TaskFailed', wrapping(new AggregateError([new TimeoutError()]))],
    ['TaskFailed', coded('PAYMENT_ETIMEDOUT')],
    ['TaskFailed', coded('ETIMEDOUT_NOT')],
    ['TaskFailed', coded(Symbol('odd'))],
    ['TaskFailed', named('TimeoutError', { type: States.TaskFailed })],
    ['TaskFailed', 'text'],
    ['TaskFailed', undefined],
  ])('%s (%#)', async (kind, error) => {
    const matching = [];
    for (const state of ['Timeout', 'TaskFailed', 'Runtime', 'ALL']) {
      if (await isRetried(quick().withError(States[state]), error)) matching.push(state);
    }
    const ordinary = kind === 'Timeout' || kind === 'TaskFailed';
    expect(matching).toEqual(ordinary ? [kind, 'ALL'] : kind === 'Runtime' ? [kind] : []);
    expect(await isRetried(quick(), error)).toBe(ordinary);
    expect(await isRetried(quick().withPanic(), error)).toBe(kind !== 'cancellation');
  });
});

describe('matchers', () => {
  const instance = named('Busy');
  const cycle = wrapping(named('A'));
  cycle.cause.cause = cycle;
  const longChain = Array.from({ length: 20_000 }).reduce((cause) => ({ cause }), coded('DEEP'));
  const is503 = errorWhere((error) => error.status === 503);

  test.each([
    ['a class', DbError, new DeadlockError(), true],
    ['another class', DeadlockError, new DbError(), false],
    ['a namesake of a class', DbError, named('DbError'), false],
    ['a built-in class of another realm', SyntaxError, runInNewContext('new SyntaxError()'), true],
    ['another built-in class', SyntaxError, new URIError(), false],
    ['Error, for another realm', Error, runInNewContext('new Error()'), true],
    ['Error, for a string', Error, 'text', false],
    ['Error, for a panic', Error, new TypeError('bug'), false],
    ['the instance', instance, instance, true],
    ['an equal instance', instance, named('Busy'), true],
    ['an instance with another message', instance, named('Busy', { message: 'other' }), false],
    ['an instance with another name', instance, new Error(instance.message), false],
    ['a name', 'Busy', instance, true],
    ['a code', 'EBUSY', coded('EBUSY'), true],
    ['a type', 'rate_limit', { type: 'rate_limit' }, true],
    ['a message', instance.message, instance, false],
    ['a predicate', is503, { status: 503 }, true],
    ['a predicate that declines', is503, { status: 404 }, false],
    ['a predicate, through a cause', is503, wrapping({ status: 503 }), true],
    ['an array', ['X', [DbError], 'Y'], new DbError(), true],
    ['an array with no match', ['X', DbError], instance, false],
    ['a cause', DbError, wrapping(wrapping(new DbError())), true],
    ['an aggregate', 'EBUSY', wrapping(new AggregateError(['x', coded('EBUSY')])), true],
    ['a cause within an aggregate', 'EBUSY', new AggregateError([wrapping(coded('EBUSY'))]), true],
    ['a bare aggregate', 'EBUSY', new AggregateError([coded('EBUSY')]), true],
    ['errors that is no array', 'EBUSY', { errors: { code: 'EBUSY' } }, false],
    ['a cycle', 'B', cycle, false],
    ['a long chain', 'DEEP', longChain, true],
    ['a panic, by class', RangeError, new RangeError(), true],
    ['a cancellation, by name', 'AbortError', aborted, true],
  ])('%s', async (_, matcher, error, matches) => {
    const { stopReason } = await quick().withError(matcher).executeSettled(alwaysThrows(error));
    expect(stopReason).toBe(matches ? 'exhausted' : 'not-retryable');
  });

  test.each([[new TypeError('bug', { cause: instance })], [aborted]])(
    'no predicate is shown %p',
    async (error) => {
      const spy = jest.fn(() => true);
      const executor = quick()
        .withError(errorWhere(spy))
        .withErrorComparator(spy)
        .withErrorHandler(spy);
      expect(await isRetried(executor, error)).toBe(false);
      expect(spy).not.toHaveBeenCalled();
    },
  );

  test('a predicate is not shown a wrapped panic, but is shown an abort that is a timeout', async () => {
    const spy = jest.fn();
    const [outer, timeout] = [wrapping(new TypeError('bug')), new TimeoutError()];
    const timedOut = named('AbortError', { cause: timeout });
    await isRetried(quick().withError(errorWhere(spy)), outer);
    await isRetried(quick().withError(errorWhere(spy)), timedOut);
    expect(spy.mock.calls.flat()).toEqual([outer, timedOut, timeout]);
  });
});

describe('filters', () => {
  test('add up, and retry exactly what they match', async () => {
    const executor = quick()
      .withError('A')
      .withError('B')
      .withErrorComparator(async (error) => error.name === 'C')
      .withErrorComparator((error) => error.name === 'D');
    const retried = (names, on) => Promise.all(names.map((name) => isRetried(on, named(name))));
    expect(await retried(['A', 'B', 'C', 'D'], executor)).toEqual([true, true, true, true]);
    expect(await retried(['E', 'TypeError'], executor)).toEqual([false, false]);
    expect(await retried(['E', 'TypeError'], executor.withPanic())).toEqual([false, true]);
  });

  test.each([
    ['always says yes', () => true, 3],
    ['resolves to false', async () => false, 1],
    ['returns nothing', () => {}, 1],
  ])('a predicate that %s', async (_, predicate, attempts) => {
    const executor = quick().withErrorComparator(predicate);
    expect(await executor.executeSettled(alwaysThrows('x'))).toMatchObject({
      attempts,
      error: 'x',
    });
  });
});

describe('markers', () => {
  const cause = new TypeError('bug');

  test('PermanentError stops before any handler, and is unwrapped for everyone', async () => {
    const [handler, onGiveUp] = [jest.fn(), jest.fn()];
    const executor = quick()
      .withErrorHandler(TypeError, handler)
      .withErrorChannel()
      .onGiveUp(onGiveUp);
    expect(await rejection(executor.execute(throwsInTurn(new PermanentError(cause))))).toBe(cause);
    expect(onGiveUp.mock.calls).toMatchObject([[{ error: cause, stopReason: 'not-retryable' }]]);
    expect(executor.errorChannel.drain()).toEqual([cause]);
    expect(handler).not.toHaveBeenCalled();
  });

  test('RetryableError passes any filter, but not the count', async () => {
    const settled = await quick()
      .withError('X')
      .executeSettled(alwaysThrows(new RetryableError(cause)));
    expect(settled).toMatchObject({ attempts: 3, stopReason: 'exhausted' });
    expect(settled.error).toBe(cause);
  });

  test('withError(RetryableError) retries marked errors only', async () => {
    const executor = quick().withError(RetryableError);
    expect(await isRetried(executor, new RetryableError('x'))).toBe(true);
    expect(await isRetried(executor, new Error('x'))).toBe(false);
  });

  test('the outermost of nested markers decides', async () => {
    const fn = throwsInTurn(new PermanentError(new RetryableError('x')));
    expect(await rejection(quick().execute(fn))).toBe('x');
  });

  test('a marker with no cause stands for itself', async () => {
    const marker = new PermanentError(undefined);
    expect(await rejection(quick().execute(throwsInTurn(marker)))).toBe(marker);
  });
});

test.each([
  [new PermanentError(new Error('inner')), 'PermanentError: inner'],
  [new RetryableError('text'), 'RetryableError: text'],
  [new RetryableError({ status: 1 }), 'RetryableError'],
  [new CircuitOpenError(1), 'CircuitOpenError: The circuit breaker is open'],
])('%p prints as %s', (error, text) => {
  expect(String(error)).toBe(text);
});
