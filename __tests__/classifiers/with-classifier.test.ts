import {
  CircuitBreaker,
  CircuitOpenError,
  Executor,
  RetryableError,
  States,
  Throttle,
  ThrottledError,
} from 'retry-executor';
import { grpcErrors, httpErrors, postgresErrors, redisErrors } from 'retry-executor/classifiers';
import { alwaysThrows, isRetried, named, play, quick, throwsInTurn } from '../support/operations';

const byFields = ({ kind, retryAfter }) => kind && { kind, retryAfter };
const classified = quick().withClassifier(byFields);
const of = (kind, retryAfter?) => named('Odd', { kind, retryAfter });

/** What one more failure of a kind does to a breaker that has seen one failure in a window of two. */
async function toBreaker(error, configure = (executor) => executor) {
  jest.useFakeTimers();
  const breaker = new CircuitBreaker({ window: 1, minimumCalls: 1, resetAfter: 10 });
  const executor = classified.withRetries(0).withCircuitBreaker(breaker);
  await executor.executeSettled(alwaysThrows('down'));
  jest.advanceTimersByTime(10);
  await configure(executor).executeSettled(alwaysThrows(error));
  return { open: 'failure', closed: 'answer', 'half-open': 'nothing' }[breaker.state];
}

test.each([
  ['transient', true, 'failure'],
  ['timeout', true, 'failure'],
  ['throttled', true, 'failure'],
  ['conflict', true, 'answer'],
  ['permanent', false, 'answer'],
  ['cancelled', false, 'nothing'],
  [undefined, true, 'failure'],
])('%s is retried: %p, and is to a breaker: %s', async (kind, retried, evidence) => {
  expect([await isRetried(classified, of(kind)), await toBreaker(of(kind))]).toEqual([
    retried,
    evidence,
  ]);
});

test('to a breaker, a panic is nothing, as is a rate limit that a throttle handles, and an unretried 5xx', async () => {
  expect(await toBreaker(new TypeError('bug'))).toBe('nothing');
  expect(
    await toBreaker(of('throttled'), (executor) => executor.withThrottle(new Throttle())),
  ).toBe('nothing');
  expect(
    await toBreaker(named('Odd', { status: 599 }), (executor) => executor.withError('Other')),
  ).toBe('nothing');
  expect(
    await toBreaker(named('Odd', { status: 404 }), (executor) => executor.withError('Other')),
  ).toBe('answer');
});

test('to a breaker, a marked panic, a 503 beside a throttle, and what a broken comparator hides are failures', async () => {
  expect(await toBreaker(new RetryableError(new TypeError('bug')))).toBe('failure');
  expect(await toBreaker(new RetryableError(of('permanent')))).toBe('failure');
  expect(
    await toBreaker(of('transient'), (executor) => executor.withThrottle(new Throttle())),
  ).toBe('failure');
  expect(await toBreaker({ status: 500 }, (executor) => executor.withError('Other'))).toBe(
    'nothing',
  );
  const broken = (executor) =>
    executor.withErrorHandler(() => 'retry').withErrorComparator(() => JSON.parse('{'));
  expect(await toBreaker('x', broken)).toBe('failure');
});

test('the first that answers wins, and each failure is classified once', async () => {
  const [silent, later] = [jest.fn(), jest.fn()];
  const executor = quick().withClassifier(silent).withClassifier(byFields).withClassifier(later);
  expect(
    await executor.withCatch(States.ALL, () => 'caught').execute(alwaysThrows(of('permanent'))),
  ).toBe('caught');
  expect([silent.mock.calls.length, later.mock.calls.length]).toEqual([1, 0]);
});

test('a kind decides what States match', async () => {
  expect(await isRetried(classified.withError(States.Timeout), of('timeout'))).toBe(true);
  expect(await isRetried(classified.withError(States.Timeout), of('transient'))).toBe(false);
  expect(
    await isRetried(classified, Object.assign(new TypeError('x'), { kind: 'transient' })),
  ).toBe(true);
});

test.each([
  ['a filter', classified.withError('Odd'), false],
  ['a rule', classified.withRules([{ errorEquals: 'Odd', baseDelay: 0 }]), false],
  ['a handler for everything', classified.withErrorHandler(() => 'retry'), false],
  [
    'a handler with a matcher',
    classified.withErrorHandler(() => 'stop').withErrorHandler('Odd', () => 'retry'),
    true,
  ],
])('%s retries a permanent error: %p', async (_, executor, retried) => {
  expect(await isRetried(executor, of('permanent'))).toBe(retried);
  expect(await isRetried(executor, new RetryableError(of('permanent')))).toBe(true);
});

describe('a hint', () => {
  test('is a floor, with up to a tenth more at random', async () => {
    const delayWith = async (draw, delay = 0) =>
      (
        await play(
          classified.withDelay(delay).withRandom(() => draw),
          throwsInTurn(of('throttled', 2000)),
        )
      ).delays;
    expect([
      await delayWith(0),
      await delayWith(0.5),
      await delayWith(1),
      await delayWith(1, 5000),
    ]).toEqual([[2000], [2100], [2200], [5000]]);
  });

  test.each(['withMaxDuration', 'withDeadline'])(
    'that fits %s still fits with its spread',
    async (limit) => {
      const executor = classified[limit](2010).withRandom(() => 1);
      expect(await play(executor, throwsInTurn(of('throttled', 2000)))).toMatchObject({
        ok: true,
        delays: [2005],
      });
    },
  );
});

test.each([
  [() => ({ kind: 'flaky' }), /withClassifier: kind: .*"flaky"/],
  [() => ({ kind: 'transient', retryAfter: -1 }), /withClassifier: retryAfter: .*-1/],
  [async () => undefined, /withClassifier: kind/],
  [() => JSON.parse('{'), /JSON/],
])('a classifier at fault loses no error (%#)', async (classifier, message) => {
  expect(await quick().withClassifier(classifier).executeSettled(alwaysThrows('x'))).toMatchObject({
    stopReason: 'fault',
    error: { errors: [{ message: expect.stringMatching(message) }, 'x'] },
  });
});

test('a number matches a code or a status', async () => {
  for (const error of [
    { code: 14 },
    { status: 14 },
    { statusCode: 14 },
    { cause: { response: { status: 14 } } },
  ]) {
    expect([
      await isRetried(quick().withError(14), error),
      await isRetried(quick().withError(4), error),
    ]).toEqual([true, false]);
  }
});

test.each([[httpErrors], [grpcErrors], [postgresErrors], [redisErrors]])(
  '%p knows nothing of what is not its own, and never throws',
  (classifier) => {
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    const odd = [
      undefined,
      null,
      'text',
      503,
      Symbol(),
      proxy,
      { response: proxy, headers: proxy, metadata: proxy },
      new Error('x'),
      new TypeError('bug'),
      { status: 1 },
      new DOMException('x', 'NotFoundError'),
    ];
    expect(odd.map(classifier)).toEqual(odd.map(() => undefined));
  },
);

test.each([
  [postgresErrors, { code: '53300', severity: 'FATAL' }, 'throttled'],
  [postgresErrors, { code: '55P03' }, 'conflict'],
  [postgresErrors, { code: 'P0001', severity: 'ERROR' }, 'permanent'],
  [
    postgresErrors,
    { code: '57014', message: 'canceling statement due to user request' },
    'cancelled',
  ],
  [postgresErrors, { code: 'EPIPE' }, 'transient'],
  [postgresErrors, { code: 'P2002' }, undefined],
  [redisErrors, new Error('One (or more) of the watched keys has been changed'), 'conflict'],
  [redisErrors, new Error('ERR max number of clients reached'), 'throttled'],
  [redisErrors, new (class TimeoutError extends Error {})(), 'timeout'],
  [grpcErrors, { cause: { code: 10, details: '' } }, 'conflict'],
  [grpcErrors, { code: 8, details: 'Received message larger than max (9 vs 4)' }, 'permanent'],
])('%p says of %j: %s', (classifier, error, kind) => {
  expect(classifier(error)?.kind).toBe(kind);
});

test('a permanent error that says the service is failing is not retried, and is a failure to a breaker', async () => {
  const error = { status: 500, headers: { 'x-should-retry': 'false' } };
  const configure = (executor) => executor.withClassifier(httpErrors);
  expect([await isRetried(configure(quick()), error), await toBreaker(error, configure)]).toEqual([
    false,
    'failure',
  ]);
});

test('digits match a status or a code, whether either side is text or a number', async () => {
  const byRule = new Executor().withRules([{ errorEquals: ['503'], baseDelay: 0 }]);
  expect([
    await isRetried(byRule, { status: 503 }),
    await isRetried(byRule, { response: { status: 502 } }),
    await isRetried(quick().withError('23505'), { code: '23505' }),
    await isRetried(quick().withError(23505), { code: '23505' }),
  ]).toEqual([true, false, true, true]);
});

test.each([
  new CircuitOpenError(300),
  new ThrottledError('refused', 300),
  new Error('Connection error.', { cause: new CircuitOpenError(300) }),
])('an inner guard’s retryAfter is a hint: %p', async (error) => {
  const executor = quick()
    .withDelay(1)
    .withRandom(() => 0);
  expect((await play(executor, throwsInTurn(error))).delays).toEqual([300]);
});
