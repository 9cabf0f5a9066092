import { Executor } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';
import { fetchWith } from '../support/clients';
import { collectGarbage } from '../support/garbage';
import { quick, rejection, sleep } from '../support/operations';
import { dropMidBody, hang, serve, until } from '../support/server';

const webStream = () => new Blob(['upload']).stream();

describe('a Request', () => {
  const make = (url, more?) =>
    new Request(url, {
      method: 'PUT',
      body: 'bytes',
      headers: { 'x-id': '7' },
      referrer: `${url}/from`,
      referrerPolicy: 'origin',
      ...more,
    });

  test.each([[{}], [{ executor: quick().withTimeout(10_000) }]])(
    'is re-sent with the same bytes and headers',
    async (options) => {
      const server = await serve(503, 503, 200);
      expect((await fetchWith(options)(make(server.url))).status).toBe(200);
      expect(server.requests[0]).toMatchObject({
        body: 'bytes',
        headers: { 'x-id': '7', referer: `${server.url}/` },
      });
      expect(server.requests).toEqual(Array(3).fill(server.requests[0]));
    },
  );

  test('gives way to an init', async () => {
    const server = await serve(503, 200);
    await fetchWith()(make(server.url), { body: 'other', headers: { 'x-id': '8' } });
    expect(server.requests).toMatchObject(
      Array(2).fill({ body: 'other', headers: { 'x-id': '8' } }),
    );
  });

  test('can be moved by beforeRetry', async () => {
    const server = await serve(503, 200);
    await fetchWith({ beforeRetry: (request) => (request.url += 'moved') })(make(server.url));
    expect(server.requests[1]).toEqual({ ...server.requests[0], url: '/moved' });
  });

  test('is judged by its own method, key and redirect mode', async () => {
    const { url, requests } = await serve(503);
    const send = fetchWith({ maxRetries: 1 });
    await send(new Request(url));
    await send(make(url, { method: 'POST' }));
    await send(make(url, { method: 'PATCH', headers: { 'Idempotency-Key': 'k' } }));
    await send(url, new Request(url, { method: 'POST' }));
    await send(url, new Request(url, { method: 'DELETE' }));
    expect(requests.map(({ method }) => method).join()).toBe(
      'GET,GET,POST,PATCH,PATCH,POST,DELETE,DELETE',
    );
  });

  test('is sent once if it was made from a stream', async () => {
    const server = await serve(503, 200);
    expect(
      (await fetchWith()(make(server.url, { body: webStream(), duplex: 'half' }))).status,
    ).toBe(503);
    expect(server.bodies()).toEqual(['upload']);
  });

  test('follows its signal in a later attempt, after a garbage collection', async () => {
    const [server, controller] = [await serve(503, hang), new AbortController()];
    const error = rejection(fetchWith()(make(server.url, { signal: controller.signal })));
    await until(() => server.requests.length === 2);
    collectGarbage();
    await sleep(5);
    controller.abort('stop');
    expect(await error).toBe('stop');
  });

  test('that is already used rejects, as with fetch', async () => {
    const request = make((await serve(200)).url);
    await request.text();
    expect(await rejection(fetchWith()(request))).toMatchObject({ name: 'TypeError' });
  });
});

test.each([
  ['a web stream', webStream],
  [
    'an async generator',
    () =>
      (async function* () {
        yield Buffer.from('upload');
      })(),
  ],
])('%s is sent once', async (_, body) => {
  const server = await serve(503, 200);
  const response = await fetchWith()(server.url, { method: 'PUT', body: body(), duplex: 'half' });
  expect([response.status, server.bodies()]).toEqual([503, ['upload']]);
});

test.each([
  ['bytes', () => Buffer.from('..a=1').subarray(2), (body) => body.fill(0)],
  [
    'an ArrayBuffer',
    () => new TextEncoder().encode('a=1').buffer,
    (body) => new Uint8Array(body).fill(0),
  ],
  ['URLSearchParams', () => new URLSearchParams('a=1'), (body) => body.set('a', '2')],
])(
  'a retry is unaffected when the caller reuses the URL, the init and %s',
  async (_, makeBody, change) => {
    const server = await serve(503, 200);
    const [url, init] = [
      new URL(server.url),
      { method: 'PUT', headers: { 'x-n': '1' }, body: makeBody() },
    ];
    const sending = fetchWith()(url, init);
    change(init.body);
    [url.pathname, init.method, init.headers['x-n']] = ['/next', 'DELETE', '2'];
    await sending;
    expect(server.requests).toMatchObject(
      Array(2).fill({ url: '/', method: 'PUT', headers: { 'x-n': '1' }, body: 'a=1' }),
    );
  },
);

test('nor when the caller reuses Headers and FormData', async () => {
  const [server, headers, body] = [
    await serve(503, 200),
    new Headers({ 'x-n': '1' }),
    new FormData(),
  ];
  body.set('a', 'first');
  const sending = fetchWith()(server.url, { method: 'PUT', headers, body });
  headers.set('x-n', '2');
  body.set('a', 'second');
  await sending;
  expect(server.requests[1]).toMatchObject({
    headers: { 'x-n': '1' },
    body: expect.stringContaining('first'),
  });
});

test('a body cut short fails in the caller’s own read', async () => {
  const server = await serve(dropMidBody, 200);
  expect(await rejection((await fetchWith()(server.url)).text())).toMatchObject({
    message: 'terminated',
  });
  expect(server.requests).toHaveLength(1);
});

test('shouldRetry can read a clone of the body, and the caller the body', async () => {
  const shouldRetry = async ({ response }) => (await response.clone().text()) === 'status 500';
  const response = await fetchWith({ shouldRetry })((await serve(500, 503)).url);
  expect(await response.text()).toBe('status 503');
});

test('bad arguments reject, and are shown to no callback', async () => {
  const [shouldRetry, { url }] = [jest.fn(), await serve(200)];
  for (const args of [
    [undefined],
    [url, { headers: { 'bad name': '1' } }],
    [url, { headers: 5 }],
    [url, { body: 'on a GET' }],
  ]) {
    expect(await rejection(fetchWith({ shouldRetry })(...args))).toMatchObject({
      name: 'TypeError',
    });
  }
  expect(shouldRetry).not.toHaveBeenCalled();
});

test('options.fetch replaces the global, and the client can become the global', async () => {
  const server = await serve(503, 200, 503, 200);
  const given = jest.fn(fetch);
  await fetchWith({ fetch: given })(server.url);
  expect(given).toHaveBeenCalledTimes(2);

  const original = globalThis.fetch;
  try {
    globalThis.fetch = fetchWith();
    expect((await fetch(server.url)).status).toBe(200);
  } finally {
    globalThis.fetch = original;
  }
});

test('waits a second by default, and undefined means omitted', async () => {
  const controller = new AbortController();
  const onRetry = (_attempt, _error, delay) => controller.abort(delay);
  const send = createRetryableFetch({
    onRetry,
    maxRetries: undefined,
    retryDelay: undefined,
    executor: undefined,
  });
  expect(await rejection(send((await serve(503)).url, { signal: controller.signal }))).toBe(1000);
});

test.each([
  [{ maxRetries: NaN }, /options\.maxRetries: .*NaN/],
  [{ maxRetries: '3' }, /options\.maxRetries: .*"3"/],
  [{ maxRetrys: 3 }, /options\.maxRetrys: .*got 3/],
  [{ retryDelay: -1 }, /options\.retryDelay: .*-1/],
  [{ exponentialBackoff: 'yes' }, /options\.exponentialBackoff: .*"yes"/],
  [{ retryableStatusCodes: [100, 599, 600] }, /options\.retryableStatusCodes\[2\]: .*600/],
  [{ retryableStatusCodes: [99] }, /options\.retryableStatusCodes\[0\]: .*99/],
  [{ retryableStatusCodes: ['503'] }, /options\.retryableStatusCodes\[0\]: .*"503"/],
  [{ maxRetryAfter: -1 }, /options\.maxRetryAfter: .*-1/],
  [{ methods: 'GET' }, /options\.methods: expected an array/],
  [{ methods: ['GET, PUT'] }, /options\.methods\[0\]/],
  [{ shouldRetry: true }, /options\.shouldRetry: .*true/],
  [{ onRetry: 1 }, /options\.onRetry/],
  [{ beforeRetry: 1 }, /options\.beforeRetry/],
  [{ fetch: null }, /options\.fetch/],
  [{ signal: AbortSignal.abort() }, /options\.signal/],
  [{ executor: {} }, /options\.executor: expected an Executor/],
  [
    { executor: new Executor(), maxRetries: 0 },
    /options\.maxRetries: expected nothing beside executor, got 0/,
  ],
  [{ executor: new Executor().withCatch('X', () => 1) }, /options\.executor: .*no catch/],
])('a bad option is refused at creation (%#)', (options, message) => {
  expect(() => createRetryableFetch(options)).toThrow(message);
});

test.each([[undefined], [() => {}]])(
  'a fetch that spreads the headers keeps them on a retry',
  async (beforeRetry) => {
    const server = await serve(503, 200);
    const signing = (url, init) =>
      fetch(url, { ...init, headers: { ...init.headers, signed: '1' } });
    const init = { method: 'POST', headers: { 'Idempotency-Key': 'k' } };
    await fetchWith({ fetch: signing, beforeRetry })(server.url, init);
    expect(server.requests).toMatchObject(
      Array(2).fill({ headers: { 'idempotency-key': 'k', signed: '1' } }),
    );
  },
);

test('headers from an iterator reach every attempt', async () => {
  const server = await serve(503, 200);
  await fetchWith()(server.url, { headers: new Map([['x-id', '7']]).entries() });
  expect(server.requests).toMatchObject(Array(2).fill({ headers: { 'x-id': '7' } }));
});
