// The rules on re-sending, as a table over a stub. The same cases meet real sockets elsewhere.
import { Readable } from 'node:stream';
import { fetchWith } from '../support/clients';
import { quick } from '../support/operations';

const url = 'http://127.0.0.1/pay';
const answer = (status, fields?) => async () => ({
  status,
  headers: {},
  redirected: false,
  ...fields,
});
const failing = (cause) => () => Promise.reject(new TypeError('fetch failed', { cause }));
const keyed = (key) => ({ headers: { 'Idempotency-Key': key } });
const unfollowed = { redirect: 'error' };

function form(part) {
  const body = new FormData();
  body.append('text', 'a');
  body.append('file', part);
  return { method: 'PUT', body };
}

test.each([
  ...[401, 425, 429].map((status) => [true, {}, answer(status)]),
  ...[400, 403, 408, 500, 503].map((status) => [false, {}, answer(status)]),
  [false, {}, answer(429, { redirected: true })],
  [false, {}, answer(429, { redirected: undefined })],
  [true, {}, answer(429, { type: 'basic', url: `${url}?signed` })],
  [true, {}, answer(429, { type: 'default', url })],
  [true, {}, answer(429, { type: 'default', url: '' })],
  [false, {}, answer(429, { type: 'default', url: `${url}/receipt` })],
  [true, unfollowed, failing({ code: 'ECONNREFUSED' })],
  [false, {}, failing({ code: 'ECONNREFUSED' })],
  [false, unfollowed, failing({ code: 'ECONNRESET' })],
  ...['k', 'null-1', 'not-null'].map((key) => [true, keyed(key), answer(500)]),
  ...['', '""', 'true', '[object Promise]'].map((key) => [false, keyed(key), answer(500)]),
  [true, form(new Blob(['x'])), answer(500)],
  [
    false,
    form(
      new (class extends File {
        stream() {
          return super.stream();
        }
      })(['x'], 'a'),
    ),
    answer(500),
  ],
  [true, { method: 'PUT', body: { stream: true } }, answer(500)],
  [true, { method: 'PUT', body: new Blob(['x']) }, answer(500)],
  ...[
    Readable.from([]),
    { pipe() {} },
    { getReader() {} },
    [].values(),
    { async *[Symbol.asyncIterator]() {} },
  ].map((body) => [false, { method: 'PUT', body }, answer(500)]),
])('re-sent: %p (%#)', async (resent, init, respond) => {
  const fetch = jest.fn(respond);
  await fetchWith({ fetch, maxRetries: 1, shouldRetry: () => true })(url, {
    method: 'POST',
    ...init,
  }).catch(() => {});
  expect(fetch).toHaveBeenCalledTimes(resent ? 2 : 1);
});

test('a write is not re-sent to poll', async () => {
  const fetch = jest.fn(answer(202));
  await fetchWith({ fetch, executor: quick().withResultComparator(() => true) })(url, {
    method: 'POST',
  }).catch(() => {});
  expect(fetch).toHaveBeenCalledTimes(1);
});
