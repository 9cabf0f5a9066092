import {
  CircuitBreaker,
  exponentialDelayBackoff,
  Hedge,
  RetryBudget,
  retryBatch,
  States,
  Throttle,
  UnfinishedBatchError,
} from 'retry-executor';
import { abortAfter, quick, rejection, sleep } from '../support/operations';
import { finish, times } from '../support/throttled';

const ITEMS = [...'abcdef'];
const growing = (retries) => quick(retries).withBackoff(exponentialDelayBackoff(100, 2));

/** Takes so many items in each round, or throws what is no number. */
function taking(...rounds) {
  const log = [];
  function send(items) {
    const round = rounds.length > 1 ? rounds.shift() : rounds[0];
    log.push(`${items.join('')}@${Date.now()}`);
    if (typeof round !== 'number') throw round;
    return items.slice(round);
  }
  return Object.assign(send, { log });
}

beforeEach(() => {
  jest.useFakeTimers({ now: 0 });
});

test('only what is left is sent again, and progress spends no retry and waits the first delay', async () => {
  const send = taking(2);
  expect(await finish([retryBatch(growing(0), ITEMS, send)])).toEqual([undefined]);
  expect(send.log).toEqual(['abcdef@0', 'cdef@100', 'ef@200']);
});

test('a round that fails or takes nothing spends one', async () => {
  const send = taking(0, 3, 'down', 3);
  await finish([retryBatch(growing(2), ITEMS, send)]);
  expect(send.log).toEqual(['abcdef@0', 'abcdef@100', 'def@200', 'def@400']);
});

test.each([
  ['the retries are spent', growing(1), taking(4, 'down'), undefined, 'down'],
  [
    'an error is not retryable',
    growing(5).withError('Other'),
    taking(4, 'down'),
    undefined,
    'down',
  ],
  [
    'nothing more is taken',
    growing(1),
    taking(4, 0),
    undefined,
    { message: '2 of 2 items were not processed' },
  ],
  ['the caller aborts', growing(1), taking(4), 50, 'stop'],
  [
    'the deadline comes',
    growing(1).withDeadline(50),
    taking(4),
    undefined,
    { message: '2 of 6 items were not processed' },
  ],
])('if %s, the error has what is left', async (_, executor, send, abortAt, cause) => {
  const signal = abortAt && abortAfter(abortAt, 'stop');
  const [error] = await finish([rejection(retryBatch(executor, ITEMS, send, { signal }))]);
  expect(error).toBeInstanceOf(UnfinishedBatchError);
  expect(error).toMatchObject({ name: 'UnfinishedBatchError', left: ['e', 'f'], cause });
});

test('leftovers are no failure to a breaker, spend no budget, and may be re-sent at most once', async () => {
  const breaker = new CircuitBreaker({ window: 1, minimumCalls: 1 });
  const executor = quick(0)
    .withCircuitBreaker(breaker)
    .withBudget(new RetryBudget({ ratio: 0, minRetries: 0 }))
    .withAtMostOnce();
  const send = taking(1);
  await retryBatch(executor, ITEMS, send);
  expect([send.log.length, breaker.state]).toEqual([6, 'closed']);
});

test('they suggest a limit to a throttle, which goes on while they make progress', async () => {
  const throttle = new Throttle({ maxPause: 100 });
  const executor = growing(0).withThrottle(throttle);
  const batches = times(300, () =>
    retryBatch(executor, ITEMS, (items) => sleep(10, items.slice(4))),
  );
  await jest.advanceTimersByTimeAsync(100);
  expect(throttle.snapshot().rate).toBeLessThan(Infinity);
  await finish(batches);
  expect(Date.now()).toBeLessThan(15_000);
});

test('a send that empties its array loses nothing', async () => {
  const [items, seen] = [[...ITEMS], []];
  await retryBatch(
    quick(),
    items,
    (sent, { attempt }) => (seen.push(sent.splice(0)), attempt > 1 ? [] : Promise.reject('x')),
  );
  expect([items, seen]).toEqual([ITEMS, [ITEMS, ITEMS]]);
});

test('no items, no call', async () => {
  const send = taking(0);
  await retryBatch(quick(), [], send);
  expect(send.log).toEqual([]);
});

test.each([undefined, { UnprocessedItems: {} }, 'ab'])(
  'an answer of %j is a fault',
  async (answer) => {
    const onGiveUp = jest.fn();
    await expect(retryBatch(quick().onGiveUp(onGiveUp), ITEMS, () => answer)).rejects.toThrow(
      /expected an array/,
    );
    expect(onGiveUp.mock.calls).toMatchObject([[{ stopReason: 'fault', attempts: 1 }]]);
  },
);

test.each([
  [[quick(), 'abc', taking(1)], /retryBatch: items: expected an array/],
  [[quick(), [], 1], /retryBatch: expected a function/],
  [[quick(), [], taking(1), { size: 25 }], /options\.size/],
  [[quick().withHedge(new Hedge()), [], taking(1)], /withHedge/],
  [[quick().withCatch(States.ALL, () => []), [], taking(1)], /withCatch/],
  [[quick().withResultComparator(() => true), [], taking(1)], /withResultComparator/],
])('bad input throws at once (%#)', (args, message) => {
  expect(() => retryBatch(...args)).toThrow(message);
});
