// A write is re-sent only on positive evidence.
import { Readable } from 'node:stream';
import axios from 'axios';
import { withRetry } from 'retry-executor/http';
import { axiosWith, fetchWith } from '../support/clients';
import { rejection } from '../support/operations';
import { drop, reply, serve } from '../support/server';
import { whatwgFetch } from '../support/whatwg-fetch';

const post = { method: 'POST', body: 'pay 10' };

test.each([[undefined], [null], [NaN], [false], [{}]])(
  'an Idempotency-Key of %p is no key',
  async (key) => {
    const server = await serve(500);
    const headers = { 'Idempotency-Key': key };
    await fetchWith()(server.url, { ...post, headers });
    await fetchWith()(new Request(server.url, { ...post, headers }));
    await rejection(
      axiosWith({}).post(server.url, 'pay 10', { headers: { 'Idempotency-Key': `${key}` } }),
    );
    expect(server.requests).toHaveLength(3);
  },
);

describe('a POST that was redirected to a 429 is applied once', () => {
  const rebuilding = async (input, init) => {
    const response = await fetch(input, init);
    return Object.defineProperty(new Response(response.body, response), 'url', {
      value: response.url,
    });
  };
  const unsaying = async (input, init) =>
    Object.defineProperty(await fetch(input, init), 'redirected', { value: undefined });

  test.each([
    ['whatwg-fetch', (url) => fetchWith({ fetch: whatwgFetch })(url, post)],
    [
      'whatwg-fetch, which ignores redirect',
      (url) => fetchWith({ fetch: whatwgFetch })(url, { ...post, redirect: 'manual' }),
    ],
    ['a fetch that rebuilds its responses', (url) => fetchWith({ fetch: rebuilding })(url, post)],
    [
      'axios over a fetch that does not say',
      (url) =>
        axiosWith({ adapter: 'fetch', env: { fetch: unsaying }, validateStatus: null }).post(
          url,
          'pay 10',
        ),
    ],
  ])('through %s', async (_, send) => {
    const server = await serve(reply(303, { location: '/receipt' }), 429, 200);
    expect((await send(server.url)).status).toBe(429);
    expect(server.requests.map(({ method }) => method)).toEqual(['POST', 'GET']);
  });
});

test.each([
  ['a cause', (cause) => new Error('upload failed', { cause })],
  ['an aggregate', (cause) => new AggregateError([new Error('outer', { cause })])],
])('withRetry sees a spent stream through %s', async (_, wrap) => {
  const [server, upload] = [await serve(drop, 200), Readable.from(['upload'])];
  const put = () =>
    axios.put(server.url, upload, { proxy: false }).catch((error) => Promise.reject(wrap(error)));
  await rejection(withRetry(put, { retryDelay: 0 }));
  expect(server.bodies()).toEqual(['upload']);
});

describe('a file-like value, which can be read only once,', () => {
  function fileLike() {
    const readable = Readable.from([Buffer.from('contents')]);
    return {
      name: 'a.txt',
      type: 'text/plain',
      [Symbol.toStringTag]: 'File',
      stream: () => readable,
    };
  }

  test('is sent once as a part of a FormData', async () => {
    const [server, body] = [await serve(429, 200), new FormData()];
    body.append('file', fileLike());
    expect((await fetchWith()(server.url, { method: 'POST', body })).status).toBe(429);
    expect(server.bodies()).toEqual([expect.stringContaining('contents')]);
  });

  test('is sent once as the body', async () => {
    const [server, web] = [await serve(503, 200), new Blob(['contents']).stream()];
    const body = { ...fileLike(), size: 8, stream: () => web };
    expect((await fetchWith()(server.url, { method: 'PUT', body })).status).toBe(503);
    expect(server.bodies()).toEqual(['contents']);
  });
});
