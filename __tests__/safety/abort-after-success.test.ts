// The caller's abort reaches what a successful attempt returned, and nothing else stays on it.
import { getEventListeners } from 'node:events';
import { text } from 'node:stream/consumers';
import axios from 'axios';
import { withRetry } from 'retry-executor/http';
import { axiosWith } from '../support/clients';
import { collectGarbageFully } from '../support/garbage';
import { quick, rejection, sleep } from '../support/operations';
import { node } from '../support/run';
import { endless, serve } from '../support/server';

const limited = quick().withTimeout(10_000);
const listenersOn = (signal) => getEventListeners(signal, 'abort').length;

/** As an SDK's does, it follows the signal with a controller of its own, and keeps only that. */
function sdkStream(signal) {
  const own = new AbortController();
  signal.addEventListener('abort', own.abort.bind(own));
  return chunksUntil(own.signal);
}

async function* chunksUntil(signal) {
  for (let chunk = 1; chunk <= 30 && !signal.aborted; chunk++) yield chunk;
}

test.each([
  ['the stream', (options) => limited.execute(({ signal }) => sdkStream(signal), options)],
  [
    'a part of the result',
    async (options) =>
      (await limited.execute(({ signal }) => ({ stream: sdkStream(signal) }), options)).stream,
  ],
  [
    'a part of a tuple',
    async (options) => (await limited.execute(({ signal }) => [0, sdkStream(signal)], options))[1],
  ],
  [
    'nested executors',
    (options) =>
      limited.execute(
        ({ signal }) => limited.execute(({ signal }) => sdkStream(signal), { signal }),
        options,
      ),
  ],
  [
    'withRetry',
    (options) => withRetry(({ signal }) => sdkStream(signal), { executor: limited, ...options }),
  ],
  [
    'a signal that is first read later',
    (options) =>
      limited.execute(async function* (context) {
        yield* sdkStream(context.signal);
      }, options),
  ],
])(
  'under a timeout, an abort at chunk 3 of 30 ends there, after a collection too: %s',
  async (_, open) => {
    const controller = new AbortController();
    let last;
    for await (last of await open({ signal: controller.signal })) {
      if (last !== 3) continue;
      await collectGarbageFully();
      controller.abort();
    }
    expect(last).toBe(3);
  },
);

test('it reaches an axios stream that has a cancelToken too', async () => {
  const [{ url }, controller] = [await serve(endless(200)), new AbortController()];
  const config = {
    responseType: 'stream',
    signal: controller.signal,
    cancelToken: axios.CancelToken.source().token,
  };
  const reading = rejection(
    text((await axiosWith({}, { executor: limited }).get(url, config)).data),
  );
  controller.abort();
  expect(await reading).toMatchObject({ name: 'CanceledError' });
});

test('nothing stays for an axios stream that was read to its end inside withRetry', async () => {
  const [{ url }, { signal }] = [await serve(200), new AbortController()];
  const download = async ({ signal }) => {
    const response = await axios.get(url, { signal, responseType: 'stream', proxy: false });
    await text(response.data);
    await sleep(5);
    return response;
  };
  await withRetry(download, { executor: limited, signal });
  expect(listenersOn(signal)).toBe(0);
});

test('nothing stays for a primitive, for a signal that was never read, or once a result is collected', async () => {
  const { signal } = new AbortController();
  await limited.execute((context) => context.signal.aborted, { signal });
  await limited.execute(() => ({}), { signal });
  expect(listenersOn(signal)).toBe(0);
  await limited.execute(({ signal }) => sdkStream(signal), { signal }).then(() => {});
  await collectGarbageFully();
  expect(listenersOn(signal)).toBe(0);
});

test.each([
  ['', ''],
  [', with no FinalizationRegistry', 'delete globalThis.FinalizationRegistry;'],
])('many calls on one long-lived signal keep a flat heap%s', async (_, prelude) => {
  const script = `${prelude} (async () => {
    const executor = new (require('retry-executor').Executor)().withTimeout(10000);
    const [{ signal }, shared, heaps] = [new AbortController(), {}, []];
    const fn = ({ signal }) => (signal.addEventListener('abort', () => {}), { shared });
    for (let batch = 0; batch < 10; batch++) {
      for (let call = 0; call < 5000; call++) await executor.execute(fn, { signal });
      for (let round = 0; round < 3; round++) await new Promise((resolve) => setTimeout(resolve, 2)).then(gc);
      heaps.push(process.memoryUsage().heapUsed);
    }
    console.log(heaps[9] - heaps[1]);
  })()`;
  // A leak of a link for each call would be tens of megabytes.
  expect(Number(await node(['--expose-gc', '--eval', script]))).toBeLessThan(1e6);
});
