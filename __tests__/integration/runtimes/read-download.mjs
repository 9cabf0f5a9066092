// Makes one request, and reports all that its caller can see. It runs in Node, Chromium and workerd.
import { createRetryableFetch } from '../../../dist/http.mjs';
import { Executor, Throttle } from '../../../dist/index.mjs';

const executor = new Executor().withRetries(2).withDelay(1);

const CLIENTS = {
  plain: () => fetch,
  resuming: () => createRetryableFetch({ executor, resume: true }),
  guarded: () =>
    createRetryableFetch({
      executor: executor
        .withTimeout(60_000)
        .withThrottle(new Throttle({ concurrency: 4, learn: false })),
      resume: true,
    }),
};

async function describe(bytes) {
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-1', bytes));
  return `${bytes.byteLength} bytes, ${hash.slice(0, 8).join('')}`;
}

const whole = async (response) => describe(await response.arrayBuffer());

const READS = {
  whole,
  unread: () => 'unread',
  cancelled: (response) => response.body.cancel(),
  aborted: (response, { abort }) => (abort(), whole(response)),
  twice: async (response) => (await whole(response), whole(response)),
  async cloned(response) {
    const clone = response.clone();
    return [clone.url === response.url, ...(await Promise.all([whole(clone), whole(response)]))];
  },
  async left(response) {
    const reader = response.body.getReader();
    await reader.read();
    await reader.cancel();
  },
  async byob(response) {
    const [reader, parts] = [response.body.getReader({ mode: 'byob' }), []];
    for (let read; !(read = await reader.read(new Uint8Array(5000))).done;) parts.push(read.value);
    return whole(new Blob(parts));
  },
  async stored(response, { bucket }) {
    if (!bucket) return whole(response);
    await bucket.put('download', response.body);
    return whole(await bucket.get('download'));
  },
};

export async function readDownload({ client, url, read, method }, bucket) {
  const controller = new AbortController();
  let response;
  try {
    response = await CLIENTS[client]()(url, {
      method,
      signal: controller.signal,
      cache: 'no-store',
    });
  } catch ({ name }) {
    return { rejected: name };
  }
  const { status, statusText, ok, type, redirected, headers } = response;
  const seen = { status, statusText, ok, type, redirected, hasBody: !!response.body };
  let body;
  try {
    body = await READS[read](response, { abort: () => controller.abort(), bucket });
  } catch ({ name }) {
    body = `threw ${name}`;
  }
  const path = new URL(response.url).pathname;
  // Runtimes differ in whether a read that an abort rejects has used the body.
  const bodyUsed = read === 'aborted' ? undefined : response.bodyUsed;
  return { ...seen, path, headers: Object.fromEntries(headers), body, bodyUsed };
}
