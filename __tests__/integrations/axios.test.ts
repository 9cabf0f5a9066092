import { Agent } from 'node:http';
import axios from 'axios';
import PackageFormData from 'form-data';
import { CircuitBreaker, Executor } from 'retry-executor';
import { attachRetry, createRetryableAxiosInstance } from 'retry-executor/axios';
import { axiosWith } from '../support/clients';
import { quick, rejection } from '../support/operations';
import { deadUrl, dropMidBody, endless, hang, reply, serve, until } from '../support/server';

const json = (status, value) => reply(status, {}, JSON.stringify(value));

describe.each(['http', 'fetch'])('over the %s adapter', (adapter) => {
  test('interceptors and transforms run once, and each attempt is the same', async () => {
    const server = await serve(503, 503, json(200, { ok: 1 }));
    const transformRequest = jest.fn((data) => `<${JSON.stringify(data)}>`);
    const transformResponse = jest.fn(JSON.parse);
    const api = axiosWith({
      adapter,
      baseURL: `${server.url}/v1`,
      transformRequest,
      transformResponse,
    });
    const [onRequest, onResponse] = [
      jest.fn(async (config) => config),
      jest.fn((response) => response.data),
    ];
    api.interceptors.request.use(onRequest);
    api.interceptors.response.use(onResponse);

    expect(await api.put('/items', { a: 1 }, { params: { q: 'a b' } })).toEqual({ ok: 1 });
    expect(server.requests).toMatchObject(
      Array(3).fill({ url: '/v1/items?q=a+b', body: '<{"a":1}>' }),
    );
    for (const spy of [transformRequest, transformResponse, onRequest, onResponse]) {
      expect(spy).toHaveBeenCalledTimes(1);
    }
  });

  test('callbacks see parsed data, and the caller’s is parsed exactly once', async () => {
    const { url } = await serve(json(400, { again: true }), json(400, '{"text":1}'));
    const api = axiosWith({ adapter }, { shouldRetry: (error) => error.response.data.again });
    const error = await rejection(api.get(url));
    expect([axios.isAxiosError(error), error.response.data]).toEqual([true, '{"text":1}']);
  });

  test('a result comparator sees parsed data', async () => {
    const { url } = await serve(json(200, { pending: true }), json(200, { pending: false }));
    const executor = quick().withResultComparator(({ data }) => data.pending);
    expect((await axiosWith({ adapter }, { executor }).get(url)).data).toEqual({ pending: false });
  });

  test('a permissive validateStatus still retries, and resolves with the last response', async () => {
    const [server, onRetry] = [await serve(json(429, 1), json(503, { n: 2 })), jest.fn()];
    const response = await axiosWith({ adapter, validateStatus: null }, { onRetry }).get(
      server.url,
    );
    expect([response.status, response.data, server.requests.length]).toEqual([503, { n: 2 }, 4]);
    expect(onRetry.mock.calls.slice(0, 2).map(([, error]) => error)).toMatchObject([
      { isAxiosError: true, code: 'ERR_BAD_REQUEST', status: 429 },
      { isAxiosError: true, code: 'ERR_BAD_RESPONSE', status: 503 },
    ]);
  });

  test('a body cut short is retried, but not for a write', async () => {
    expect((await axiosWith({ adapter }).get((await serve(dropMidBody, 200)).url)).data).toBe(
      'status 200',
    );
    const server = await serve(dropMidBody, 200);
    await rejection(axiosWith({ adapter }).post(server.url, 'pay'));
    expect(server.requests).toHaveLength(1);
  });

  test('timeout is for each attempt', async () => {
    const { url } = await serve(hang, hang, 200);
    expect((await axiosWith({ adapter, timeout: 1500 }).get(url)).status).toBe(200);
  });

  test('the executor’s timeout reaches callbacks as an AxiosError, and leaves the config clean', async () => {
    const [{ url }, onRetry] = [await serve(hang, 404), jest.fn()];
    const error = await rejection(
      axiosWith({ adapter }, { onRetry, executor: quick().withTimeout(1500) }).get(url),
    );
    expect(onRetry.mock.calls[0][1]).toMatchObject({ isAxiosError: true, code: 'ETIMEDOUT' });
    expect([error.config.signal, error.response.config.signal]).toEqual([undefined, undefined]);
  });

  test.each(['token', 'signal'])('beside a cancelToken, the %s ends a wait', async (which) => {
    const [source, controller, server] = [
      axios.CancelToken.source(),
      new AbortController(),
      await serve(503),
    ];
    const onRetry = () =>
      setTimeout(() => (which === 'token' ? source.cancel() : controller.abort()), 5);
    const api = axiosWith({ adapter }, { retryDelay: 60_000, onRetry });
    const error = await rejection(
      api.get(server.url, { cancelToken: source.token, signal: controller.signal }),
    );
    expect([axios.isCancel(error), server.requests.length]).toEqual([true, 1]);
  });

  test('a re-issued error.config is retried afresh, without multiplying', async () => {
    const [server, api] = [await serve(503), axiosWith({ adapter }, { maxRetries: 1 })];
    await rejection(api.request((await rejection(api.get(server.url))).config));
    expect(server.requests).toHaveLength(4);
  });

  test('a request with no URL is refused as axios refuses it', async () => {
    expect(await rejection(axiosWith({ adapter }).get(undefined))).toMatchObject({
      code: 'ERR_INVALID_URL',
    });
  });
});

test('a refused write is re-sent over http, which can tell that there was no redirect', async () => {
  const onRetry = jest.fn();
  await rejection(axiosWith({ adapter: 'http' }, { onRetry }).post(await deadUrl(), 'pay'));
  expect(onRetry).toHaveBeenCalledTimes(3);
});

test('a write through an adapter that cannot tell is not re-sent', async () => {
  const server = await serve(429);
  const adapter = (config) => axios.getAdapter('fetch')(config);
  await rejection(axiosWith({ adapter }).post(server.url, 'pay'));
  expect(server.requests).toHaveLength(1);
});

test('a write goes through the user’s env.fetch', async () => {
  const [{ url }, given] = [await serve(429, 200), jest.fn(fetch)];
  await axiosWith({ adapter: 'fetch', env: { fetch: given } }).post(url, 'pay');
  expect(given).toHaveBeenCalledTimes(2);
});

test('the form-data package is sent once', async () => {
  const [server, form] = [await serve(503, 200), new PackageFormData()];
  form.append('a', 'contents');
  expect((await rejection(axiosWith({}).put(server.url, form))).status).toBe(503);
  expect(server.requests).toHaveLength(1);
});

test.each([-1, 1e6])(
  'a streamed 503 does not block a one-socket pool (maxContentLength %d)',
  async (maxContentLength) => {
    const server = await serve(endless(503), 503, 200);
    const httpAgent = new Agent({ keepAlive: true, maxSockets: 1 });
    const response = await axiosWith({ httpAgent, maxContentLength, responseType: 'stream' }).get(
      server.url,
    );
    expect(response.status).toBe(200);
    await until(() => server.held() === 0);
    httpAgent.destroy();
  },
);

describe('a request’s retry key', () => {
  const ruled = {
    executor: quick().withRules([{ errorEquals: 'States.ALL', maxRetries: 4, baseDelay: 0 }]),
  };

  test.each([
    [{}, false, 1],
    [{}, { maxRetries: 1 }, 2],
    [{ maxRetries: 2 }, { maxRetries: undefined, retryDelay: 1 }, 3],
    [{ maxRetries: 2 }, { retryableStatusCodes: [] }, 1],
    [{ maxRetries: 2 }, { executor: quick(4) }, 5],
    [{ executor: quick(4) }, { maxRetries: 1 }, 2],
    [ruled, {}, 5],
    [ruled, false, 1],
    [
      { executor: new Executor().withRules([{ errorEquals: 'States.Timeout' }]) },
      { maxRetries: 2 },
      1,
    ],
  ])('overrides the options (%#)', async (options, retry, attempts) => {
    const server = await serve(503);
    await rejection(axiosWith({}, options).get(server.url, { retry }));
    expect(server.requests).toHaveLength(attempts);
  });

  test('sets the delay under rules too', async () => {
    const onRetry = jest.fn();
    await axiosWith({}, { ...ruled, onRetry }).get((await serve(503, 200)).url, {
      retry: { retryDelay: 7 },
    });
    expect(onRetry.mock.calls[0][2]).toBe(7);
  });

  test('that is false still lets a breaker hear the failures', async () => {
    const [breaker, { url }] = [new CircuitBreaker(), await serve(503)];
    const api = axiosWith({}, { executor: ruled.executor.withCircuitBreaker(breaker) });
    for (let call = 0; call < 20; call++) await rejection(api.get(url, { retry: false }));
    expect(breaker.state).toBe('open');
  });

  test('is checked before anything is sent', async () => {
    const server = await serve(200);
    const error = await rejection(axiosWith({}).get(server.url, { retry: { maxRetrys: 1 } }));
    expect([error.message, server.requests]).toEqual([
      expect.stringMatching(/^retry\.maxRetrys/),
      [],
    ]);
  });
});

test('attachRetry can be replaced and undone, and covers a request’s own adapter', async () => {
  const [server, api] = [await serve(503), axios.create({ proxy: false })];
  const attempts = async () => {
    await rejection(api.get(server.url, { adapter: 'fetch' }));
    return server.requests.splice(0).length;
  };
  const undoFirst = attachRetry(api, { maxRetries: 1, retryDelay: 0 });
  const undoSecond = attachRetry(api, { maxRetries: 2, retryDelay: 0 });
  expect(await attempts()).toBe(3);
  undoSecond();
  undoSecond();
  expect(await attempts()).toBe(2);
  undoFirst();
  expect(await attempts()).toBe(1);
});

test('bad input is refused at creation', () => {
  expect(() => attachRetry({})).toThrow('attachRetry: expected an axios instance, got {}');
  expect(() => attachRetry(axios.create(), { retries: 3 })).toThrow('attachRetry: options.retries');
  expect(() => createRetryableAxiosInstance({}, { retryDelay: -1 })).toThrow('options.retryDelay');
  expect(() => createRetryableAxiosInstance({ maxRetries: 1 })).toThrow(
    /second argument, got "maxRetries"/,
  );
  expect(() => createRetryableAxiosInstance('https://x')).toThrow('config: expected an object');
});
