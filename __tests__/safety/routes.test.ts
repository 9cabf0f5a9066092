// A retry travels as the first attempt did.
import axios from 'axios';
import MockAdapter from 'axios-mock-adapter';
import { attachRetry, createRetryableAxiosInstance } from 'retry-executor/axios';
import { axiosWith, fetchWith } from '../support/clients';
import { serve } from '../support/server';

test('axios-mock-adapter gets the retry, and the real server nothing', async () => {
  const [server, api] = [await serve(200), axiosWith({})];
  const mock = new MockAdapter(api);
  mock.onDelete().replyOnce(503, '', {}).onDelete().replyOnce(200, 'mocked', {});
  expect((await api.delete(server.url)).data).toBe('mocked');
  expect([mock.history.delete.length, server.requests]).toEqual([2, []]);
});

describe.each([
  ['an earlier', {}, true],
  [
    'under the new ordering, a later',
    { transitional: { legacyInterceptorReqResOrdering: false } },
    false,
  ],
])('%s interceptor that', (_, defaults, addedFirst) => {
  test.each([
    ['sets the adapter', (config) => Object.assign(config, { adapter: 'fetch' })],
    [
      'returns a new config',
      async (config) => ({ ...config, adapter: 'fetch', transformRequest: [] }),
    ],
  ])('%s leaves the request retried', async (_, interceptor) => {
    const [server, api] = [
      await serve(503),
      axios.create({ proxy: false, validateStatus: null, ...defaults }),
    ];
    if (addedFirst) api.interceptors.request.use(interceptor);
    attachRetry(api, { retryDelay: 0 });
    if (!addedFirst) api.interceptors.request.use(interceptor);
    await api.get(server.url);
    expect(server.requests).toHaveLength(4);
  });
});

test('a Request that beforeRetry moves keeps its dispatcher', async () => {
  const server = await serve(503, 503, 200);
  await (await fetch(server.url)).text(); // which makes Node set up its own dispatcher
  const usual =
    Object.getPrototypeOf(Request).constructor('return this')()[
      Symbol.for('undici.globalDispatcher.1')
    ];
  const paths = [];
  const dispatcher = {
    dispatch: (options, handler) => paths.push(options.path) && usual.dispatch(options, handler),
  };
  const send = fetchWith({ beforeRetry: (request) => (request.url += 'moved') });
  expect((await send(new Request(server.url, { dispatcher }))).status).toBe(200);
  expect(paths).toEqual(['/', '/moved']);
});

test('where a Request hides its dispatcher, moving it is refused', async () => {
  class Hiding {
    #dispatcher;
    constructor(url, init) {
      Object.assign(this, { url, method: 'GET', headers: new Headers(), body: null });
      this.#dispatcher = init.dispatcher;
    }
    clone() {
      return new Hiding(this.url, { dispatcher: this.#dispatcher });
    }
  }
  const given = jest.fn(async () => new Response('', { status: 503 }));
  const send = fetchWith({ fetch: given, beforeRetry: (request) => (request.url += 'moved') });
  await expect(send(new Hiding('http://127.0.0.1/', { dispatcher: {} }))).rejects.toMatchObject({
    errors: [
      { message: expect.stringMatching(/^beforeRetry: request.url: .*dispatcher/) },
      { status: 503 },
    ],
  });
  expect(given).toHaveBeenCalledTimes(1);
});

test.each([
  ['the fetch client', (fetch, url) => fetchWith({ fetch })(url)],
  [
    'the fetch client, given a Request',
    (fetch, url) => fetchWith({ fetch })(new Request(url), { signal: null }),
  ],
  ['axios', (fetch, url) => axiosWith({ adapter: 'fetch', env: { fetch } }).get(url)],
])('through %s, a retry gets past a fetch that memoises GETs with no signal', async (_, send) => {
  const server = await serve(503, 503, 200);
  let memo;
  const memoising = async (input, init) =>
    init?.signal ? fetch(input, init) : (await (memo ??= fetch(input, init))).clone();
  expect((await send(memoising, server.url)).status).toBe(200);
});

test.each([
  ['the fetch client', (url) => fetchWith()(new Request(url, { headers: { 'x-id': '7' } }))],
  ['axios', (url) => axiosWith({ adapter: 'fetch', headers: { 'x-id': '7' } }).get(url)],
])('through %s, so does a Request, whose signal Next.js does not see', async (_, send) => {
  const [server, real] = [await serve(503, 503, 200), fetch];
  let memo;
  const patched = jest
    .spyOn(globalThis, 'fetch')
    .mockImplementation(async (input, init) =>
      typeof input === 'string' && init?.signal
        ? real(input, init)
        : (await (memo ??= real(input, init))).clone(),
    );
  patched.__nextPatched = true;
  expect((await send(server.url)).status).toBe(200);
  expect(server.requests).toMatchObject(Array(3).fill({ headers: { 'x-id': '7' } }));
});

test('a bad retry key among an instance’s defaults is refused where it is written', () => {
  expect(() => createRetryableAxiosInstance({ retry: { maxRetries: -1 } })).toThrow(
    /^createRetryableAxiosInstance: config\.retry\.maxRetries: .*-1/,
  );
  expect(() => attachRetry(axios.create({ retry: { maxRetrys: 1 } }))).toThrow(
    'defaults.retry.maxRetrys',
  );
});
