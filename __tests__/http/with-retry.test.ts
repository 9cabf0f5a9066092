import { Readable } from 'node:stream';
import axios from 'axios';
import { PermanentError, RetryableError } from 'retry-executor';
import { withRetry } from 'retry-executor/http';
import { alwaysThrows, named, quick, rejection, sleep, throwsInTurn } from '../support/operations';
import { drop, dropMidBody, endless, hang, reply, serve, until } from '../support/server';

const api = axios.create({ proxy: false });
const hasty = { retryDelay: 0 };

test('retries any method around axios, and rejects with the last AxiosError', async () => {
  const server = await serve(drop, reply(503, {}, '{"why":"busy"}'));
  const error = await rejection(withRetry(() => api.post(server.url, { a: 1 }), hasty));
  expect(error).toMatchObject({ isAxiosError: true, response: { data: { why: 'busy' } } });
  expect(server.bodies()).toEqual(Array(4).fill('{"a":1}'));
});

test('around fetch, frees each discarded response and resolves with the last', async () => {
  const server = await serve(endless(503), 503);
  const response = await withRetry(({ signal }) => fetch(server.url, { signal }), hasty);
  expect([response.status, await response.text(), server.requests.length]).toEqual([
    503,
    'status 503',
    4,
  ]);
  await until(() => server.held() === 0);
});

test('retries a 503 that a permissive validateStatus resolves', async () => {
  const { url } = await serve(503, 200);
  expect((await withRetry(() => api.get(url, { validateStatus: null }), hasty)).status).toBe(200);
});

test('retries a body cut short, where the call reads it', async () => {
  const { url } = await serve(dropMidBody, 200);
  expect(await withRetry(async () => (await fetch(url)).text(), hasty)).toBe('status 200');
});

test.each([
  [503, undefined],
  [503, null],
  [drop, undefined],
])('never re-sends a stream around axios (%#)', async (step, validateStatus) => {
  const [server, upload] = [await serve(step, 200), Readable.from(['upload'])];
  await withRetry(() => api.put(server.url, upload, { validateStatus }), hasty).catch(() => {});
  expect(server.bodies()).toEqual(['upload']);
});

test.each(['http', 'fetch'])('nor when its own timeout ends an upload over %s', async (adapter) => {
  const [server, upload] = [await serve(hang, 200), Readable.from([Buffer.from('upload')])];
  const options = { executor: quick().withTimeout(1500) };
  const error = await rejection(
    withRetry(({ signal }) => api.put(server.url, upload, { signal, adapter }), options),
  );
  expect([error.name, server.bodies()]).toEqual(['TimeoutError', ['upload']]);
});

test('frees the late response of an attempt that ignored its timeout', async () => {
  const server = await serve((response) => sleep(2000).then(() => endless(200)(response)), 200);
  const response = await withRetry(() => fetch(server.url), {
    executor: quick().withTimeout(1500),
  });
  expect(await response.text()).toBe('status 200');
  await until(() => server.held() === 0);
});

test('obeys its signal in a wait', async () => {
  const [{ url }, controller] = [await serve(503), new AbortController()];
  const options = {
    signal: controller.signal,
    retryDelay: 60_000,
    onRetry: () => controller.abort('stop'),
  };
  expect(await rejection(withRetry(() => fetch(url), options))).toBe('stop');
});

const failed = (cause) => new TypeError('fetch failed', { cause });

test.each([
  [true, failed(named('Error', { code: 'ENOTFOUND' }))],
  [true, failed(named('Error', { code: 'EAI_AGAIN' }))],
  [true, failed(named('Error', { code: 'UND_ERR_HEADERS_TIMEOUT' }))],
  [true, failed(new AggregateError([named('Error', { code: 'ECONNREFUSED' })]))],
  [true, new TypeError('Failed to fetch')],
  [true, named('AxiosError', { code: 'ERR_NETWORK' })],
  [true, named('Error', { code: 'ConnectionRefused' })],
  [true, failed(new Error('Connection reset by peer (os error 104)'))],
  [true, failed(new Error('error sending request for url (x): connection closed'))],
  [true, { status: 429, headers: { 'Retry-After': 0 } }],
  [true, new RetryableError('asked for')],
  [false, failed(new Error('error sending request for url (x): invalid peer certificate'))],
  [false, named('AxiosError', { code: 'ERR_NETWORK', cause: { code: 'CERT_HAS_EXPIRED' } })],
  [false, new PermanentError({ code: 'ECONNRESET' })],
  [false, new Error('not the network')],
  [false, new TypeError('a bug')],
  [false, undefined],
])('retries other clients’ and runtimes’ errors: %p (%#)', async (retried, error) => {
  const fn = throwsInTurn(error);
  await withRetry(fn, hasty).catch(() => {});
  expect(fn).toHaveBeenCalledTimes(retried ? 2 : 1);
});

test('passes on values that are no response, and synchronous throws', async () => {
  const parsed = { status: 503, headers: {} };
  expect(await withRetry(() => parsed)).toBe(parsed);
  expect(await withRetry(() => undefined)).toBe(undefined);
  expect(await rejection(withRetry(() => JSON.parse('{')))).toMatchObject({ name: 'SyntaxError' });
});

test('refuses bad input', () => {
  expect(() => withRetry(Promise.resolve())).toThrow('withRetry: expected a function');
  expect(() => withRetry(alwaysThrows(1), { methods: [] })).toThrow('withRetry: options.methods');
  expect(() => withRetry(alwaysThrows(1), { signal: 1 })).toThrow('withRetry: options.signal');
});

test('a response that comes after the timeout, while a handler runs, is not the result', async () => {
  const server = await serve((response) => setTimeout(reply(503), 150, response));
  const executor = quick()
    .withTimeout(50)
    .withErrorHandler(() => sleep(400, 'stop'));
  const error = await rejection(withRetry(() => fetch(server.url), { executor }));
  expect(error.name).toBe('TimeoutError');
});
