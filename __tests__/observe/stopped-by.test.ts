import { PermanentError, perKey, RetryBudget, States, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { createRetryableFetch } from 'retry-executor/http';
import { alwaysThrows, named, quick } from '../support/operations';

const classified = quick().withClassifier(httpErrors);
const failure = new Error('down');

test.each([
  ['marker', quick(), new PermanentError(failure)],
  ['handler', quick().withErrorHandler(() => 'stop'), failure],
  ['classifier', classified, { status: 400 }],
  ['filter', quick().withError('Other'), failure],
  ['filter', quick().withRules([{ errorEquals: ['Error'], maxRetries: 0 }]), failure],
  ['panic', quick(), new TypeError('bug')],
  ['cancellation', quick(), named('AbortError')],
  ['unsafe-write', classified.withAtMostOnce(), { status: 503 }],
  ['hint', classified.withDeadline(1000), { status: 429, headers: { 'retry-after': '5' } }],
  [undefined, quick(), failure],
])(
  'stoppedBy is %p in the event, the catch and the report (%#)',
  async (stoppedBy, base, error) => {
    const seen = [];
    const executor = base
      .onGiveUp((event) => seen.push(event.stoppedBy))
      .withCatch([States.ALL, States.Runtime, 'AbortError'], (_, context) => {
        seen.push(context.stoppedBy);
        throw context.error;
      });
    seen.push((await executor.executeSettled(alwaysThrows(error))).stoppedBy);
    expect(seen).toEqual([stoppedBy, stoppedBy, stoppedBy]);
  },
);

test.each([
  ['unsafe-write', {}, { method: 'POST' }, 503],
  ['spent-body', {}, { method: 'PUT', body: new Blob(['x']).stream(), duplex: 'half' }, 503],
  ['classifier', {}, {}, 400],
  ['filter', { retryableStatusCodes: [502] }, {}, 503],
  ['filter', { shouldRetry: () => false }, {}, 503],
  ['hint', { maxRetryAfter: 1000 }, {}, 429],
])('the fetch client says %p (%#)', async (stoppedBy, options, init, status) => {
  const onGiveUp = jest.fn();
  const fetch = async () =>
    new Response('', { status, headers: status === 429 ? { 'retry-after': '5' } : {} });
  await createRetryableFetch({ ...options, fetch, executor: quick().onGiveUp(onGiveUp) })(
    'http://a.test/',
    init,
  );
  expect(onGiveUp.mock.calls).toMatchObject([[{ stoppedBy }]]);
});

test('a perKey can be iterated, and that does not count as use', () => {
  const throttles = perKey(() => new Throttle(), { maxKeys: 2 });
  const [a, b] = [throttles.get('a'), throttles.get('b')];
  expect([...throttles].map(([key, guard]) => [key, [a, b].indexOf(guard)])).toEqual([
    ['a', 0],
    ['b', 1],
  ]);
  throttles.get('c');
  expect([...new Map(throttles).keys()]).toEqual(['b', 'c']);
});

test('a budget’s snapshot says what it has counted, and what is left', async () => {
  const budget = new RetryBudget({ ratio: 0.5, minRetries: 3 });
  await quick(2).withBudget(budget).executeSettled(alwaysThrows(failure));
  expect(budget.snapshot()).toEqual({ executions: 1, retries: 2, retriesLeft: 1 });
});
