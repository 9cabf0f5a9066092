import { Readable } from 'node:stream';
import { Executor, Hedge } from 'retry-executor';
import { withRetry } from 'retry-executor/http';
import { CLIENTS, fetchWith } from '../support/clients';
import { quick, rejection } from '../support/operations';
import { drop, hang, serve } from '../support/server';

const post = { method: 'POST', body: 'query' };
const safeToRepeat = ({ url }) => url.endsWith('/search');

describe.each(CLIENTS)('%s', (_, create) => {
  test.each([
    ['/search', 200],
    ['/orders', 503],
  ])('safeToRepeat decides whether a POST to %s is re-sent', async (path, status) => {
    const server = await serve(503, drop, 200);
    expect((await create({ safeToRepeat })(server.url + path, post)).status).toBe(status);
  });

  test('a POST that is safe to repeat is hedged', async () => {
    const server = await serve(hang, 200);
    const executor = quick().withHedge(new Hedge({ after: 20 }));
    const { status } = await create({ safeToRepeat, executor })(`${server.url}/search`, post);
    expect([status, server.bodies()]).toEqual([200, ['query', 'query']]);
  });

  test('a spent body is still not sent again', async () => {
    const server = await serve(503, 200);
    const body = Readable.from([Buffer.from('query')]);
    const { status } = await create({ safeToRepeat })(`${server.url}/search`, { ...post, body });
    expect(status).toBe(503);
  });

  test('an executor with no count of its own gets the client’s 3 retries', async () => {
    const server = await serve(503);
    await create({ executor: new Executor().withDelay(0) })(server.url);
    expect(server.requests).toHaveLength(4);
  });
});

test('withRetry gives such an executor 3 retries too', async () => {
  const fn = jest.fn(() => new Response('', { status: 503 }));
  await withRetry(fn, { executor: new Executor().withDelay(0) });
  expect(fn).toHaveBeenCalledTimes(4);
});

test('an async safeToRepeat is a fault, and nothing is re-sent, even by an outer executor', async () => {
  const server = await serve(503, 200);
  const send = fetchWith({ safeToRepeat: async () => false });
  const { errors } = await rejection(quick().execute(() => send(server.url, post)));
  expect([errors[0].message, server.requests.length]).toEqual([
    'options.safeToRepeat: expected a boolean, got "a promise"',
    1,
  ]);
});

test('one that is no function is refused by name', () => {
  expect(() => fetchWith({ safeToRepeat: true })).toThrow(
    /safeToRepeat: expected a function, got true/,
  );
});
