// Real streams and the real event loop.
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { connect, createServer } from 'node:net';
import { retryEach, Throttle } from 'retry-executor';
import { abortAfter, quick, rejection, sleep } from '../support/operations';
import { node } from '../support/run';

async function drain(batch, ends = []) {
  for await (const end of batch) ends.push(end);
}

const LEAVINGS = {
  async 'a break'(source) {
    for await (const { ok } of retryEach(quick(), source, (item) => item)) if (ok) break;
  },
  'an abort': (source) =>
    rejection(drain(retryEach(quick(), source, (item) => item, { signal: abortAfter(50) }))),
};

describe.each(Object.entries(LEAVINGS))('%s closes a quiet', (_, leave) => {
  test('socket', async () => {
    const server = createServer((socket) => socket.write('one'));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const socket = connect(server.address().port, '127.0.0.1');
    await leave(socket);
    server.close();
    expect(socket.destroyed).toBe(true);
  });

  test('Web stream', async () => {
    const cancel = jest.fn();
    await leave(new ReadableStream({ start: (controller) => controller.enqueue('one'), cancel }));
    expect(cancel).toHaveBeenCalledTimes(1);
  });
});

test('a signal that has already aborted closes a stream that was never read', async () => {
  const file = createReadStream(__filename);
  const closed = new Promise((resolve) => file.on('close', resolve));
  expect(
    await rejection(drain(retryEach(quick(), file, String, { signal: AbortSignal.abort('no') }))),
  ).toBe('no');
  await closed;
  expect(file.closed).toBe(true);
});

test('an item that a long poll gives after a shutdown is reported', async () => {
  jest.useFakeTimers();
  async function* poll() {
    for (;;) yield await sleep(20_000, 'job');
  }
  const ends = [];
  const thrown = rejection(
    drain(retryEach(quick().withShutdown(abortAfter(5, 'closing')), poll(), String), ends),
  );
  await jest.runAllTimersAsync();
  expect([await thrown, ends]).toMatchObject([
    'closing',
    [{ item: 'job', stopReason: 'shutdown' }],
  ]);
});

test('after a break, no item starts, though a second throttle lets it through', async () => {
  const throttle = () => new Throttle({ concurrency: 1 });
  const [executor, fn] = [
    quick().withThrottle(throttle()).withThrottle(throttle()),
    jest.fn(() => sleep(5)),
  ];
  let callsAtBreak;
  for await (const { ok } of retryEach(executor, Array(20), fn)) {
    callsAtBreak = fn.mock.calls.length;
    if (ok) break;
  }
  await sleep(50);
  expect(fn).toHaveBeenCalledTimes(callsAtBreak);
});

test.each(['succeed', 'are refused'])(
  'the event loop turns, and an abort is heard, while endless items %s at once',
  async (how) => {
    const { thrown, itemsBetweenTurns } = JSON.parse(
      await node(['__tests__/support/endless-batch.mjs', how]),
    );
    expect([thrown, itemsBetweenTurns]).toEqual(['stop', expect.toBeBelow(50)]);
  },
);
