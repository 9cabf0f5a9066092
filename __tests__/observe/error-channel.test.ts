import { quick, throwsInTurn } from '../support/operations';

function setUp(capacity?) {
  const executor = quick(9).withErrorChannel({ capacity });
  const fail = (...errors) => executor.execute(throwsInTurn(...errors));
  return { executor, channel: executor.errorChannel, fail };
}

async function collect(channel) {
  const errors = [];
  for await (const error of channel) errors.push(error);
  return errors;
}

test('carries every failed attempt, the last included, from derived executors too', async () => {
  const { executor, channel } = setUp();
  const subscriber = jest.fn();
  const unsubscribe = channel.subscribe(subscriber);
  await executor.withRetries(1).withName('db').executeSettled(throwsInTurn('a', 'b'));
  unsubscribe();
  await executor.execute(throwsInTurn('c'));
  expect(subscriber.mock.calls).toEqual([
    ['a', { name: 'db', attempt: 1 }],
    ['b', { name: 'db', attempt: 2 }],
  ]);
  expect([channel.drain(), channel.drain()]).toEqual([['c'], []]);
});

test('gives every reader every error, and the backlog to the first iterator', async () => {
  const { channel, fail } = setUp();
  await fail('early');
  const subscriber = jest.fn();
  channel.subscribe(subscriber);
  channel.subscribe(subscriber);
  const readers = [collect(channel), collect(channel)];
  await fail('a', undefined);
  channel.close();
  expect(await Promise.all(readers)).toEqual([
    ['early', 'a', undefined],
    ['a', undefined],
  ]);
  expect(subscriber).toHaveBeenCalledTimes(4);
});

test('drops the oldest from a full buffer, and counts them', async () => {
  const { channel, fail } = setUp(2);
  await fail(1, 2, 3, 4, 5);
  expect([channel.drain(), channel.dropped]).toEqual([[4, 5], 3]);
});

test('holds 256 by default', async () => {
  const { channel, fail } = setUp();
  for (let error = 0; error < 300; error++) await fail(error);
  expect([channel.drain().length, channel.dropped]).toEqual([256, 44]);
});

test('a stalled iterator blocks nothing, and its buffer is bounded too', async () => {
  const { channel, fail } = setUp(2);
  const iterator = channel[Symbol.asyncIterator]();
  await fail(1, 2, 3);
  channel.close();
  const results = await Promise.all([iterator.next(), iterator.next(), iterator.next()]);
  expect([results.map(({ value, done }) => done || value), channel.dropped]).toEqual([
    [2, 3, true],
    1,
  ]);
});

test('leaving a loop keeps what it had not read', async () => {
  const { channel, fail } = setUp();
  await fail(1, 2);
  for await (const error of channel) if (error === 1) break;
  await fail(3);
  expect(channel.drain()).toEqual([2, 3]);
});

test('after close, it gives up its backlog and takes no more', async () => {
  const { channel, fail } = setUp();
  await fail(1);
  channel.close();
  expect(await fail(2)).toBe('done');
  expect(await collect(channel)).toEqual([1]);
});

test('a subscriber that throws is reported, and changes nothing', async () => {
  const printed = jest.spyOn(console, 'error').mockImplementation(() => {});
  const { channel, fail } = setUp();
  channel.subscribe(() => JSON.parse('{'));
  expect(await fail('x')).toBe('done');
  expect(printed).toHaveBeenCalledTimes(1);
});
