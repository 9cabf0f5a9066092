// Importing needs nothing that a runtime may lack, and running needs little.
import { retryStream } from 'retry-executor';
import { Workflow } from 'retry-executor/workflow';
import { never, quick, rejection } from '../support/operations';
import { node } from '../support/run';

test.each([
  [
    'FinalizationRegistry WeakRef',
    `await http.createRetryableFetch({ fetch: async () => ({ status: 200 }) })('/')`,
  ],
  [
    'FinalizationRegistry WeakRef AbortController AbortSignal DOMException fetch Request Headers Blob performance',
    '',
  ],
])('with no %s, the entries load', async (missing, use) => {
  const script = `(async () => {
    for (const name of '${missing}'.split(' ')) delete globalThis[name];
    const [, http] = ['', '/http', '/workflow'].map((entry) => require('retry-executor' + entry));
    ${use};
    console.log('loaded');
  })()`;
  expect(await node(['--eval', script])).toBe('loaded');
});

/** React Native's: no `reason`, and no `throwIfAborted`. */
function reasonless() {
  const signal = Object.assign(new EventTarget(), { aborted: false });
  setTimeout(() => Object.assign(signal, { aborted: true }).dispatchEvent(new Event('abort')), 5);
  return { signal };
}

test.each([
  [
    'a wait',
    (options) =>
      quick()
        .withDelay(60_000)
        .execute(() => Promise.reject('x'), options),
  ],
  [
    'a handler',
    (options) =>
      quick()
        .withErrorHandler(never)
        .execute(() => Promise.reject('x'), options),
  ],
  [
    'a stream',
    (options) =>
      retryStream(quick().withDelay(60_000), { open: () => Promise.reject('x') }, options).next(),
  ],
  [
    'a workflow',
    (options) =>
      new Workflow({
        steps: [
          { name: 'a', run: () => Promise.reject('x'), retry: [{ errorEquals: 'States.ALL' }] },
        ],
      }).run({}, options),
  ],
])('an abort with no reason ends %s with an AbortError', async (_, start) => {
  expect(await rejection(start(reasonless()))).toMatchObject({ name: 'AbortError' });
});
