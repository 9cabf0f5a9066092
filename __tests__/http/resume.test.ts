// The reader gets the right bytes or an error, never a splice.
import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { Throttle } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';
import { quick, rejection, sleep } from '../support/operations';
import { serveWith, until } from '../support/server';

const FILE = randomBytes(30_000);
const OTHER = randomBytes(30_000);
const TAGGED = { etag: '"v1"' };

/** Sends `file` from `from` up to `to`, and cuts the connection after `cutAfter` bytes of that. */
const part =
  ({
    file = FILE,
    from,
    to = file.length,
    total = file.length,
    cutAfter = Infinity,
    headers = TAGGED,
    body,
  }) =>
  (response, asked) => {
    const start = from === 'asked' ? asked : (from ?? 0);
    const range =
      from === undefined
        ? { 'content-length': file.length }
        : { 'content-range': `bytes ${start}-${to - 1}/${total}` };
    response.writeHead(from === undefined ? 200 : 206, { ...range, ...headers });
    const bytes = body ?? file.subarray(start, to);
    if (cutAfter === Infinity) response.end(bytes);
    else {
      response.write(bytes.subarray(0, cutAfter), () => setTimeout(() => response.destroy(), 20));
    }
  };
const status = (code, headers?) => (response) => response.writeHead(code, headers).end();
const CUT = part({ cutAfter: 10_000 });
const REST = part({ from: 'asked' });

async function download(answers, { init = undefined, path = '/file', ...options } = {}) {
  const { url, requests } = await serveWith((response, { headers }) => {
    const answer = answers[requests.length - 1] ?? answers.at(-1);
    answer(response, Number(/\d+/.exec(headers.range ?? '')));
  });
  const response = await createRetryableFetch({ executor: quick(2), resume: true, ...options })(
    url + path,
    init,
  );
  const bytes = response.arrayBuffer().then(Buffer.from);
  return { response, requests, bytes, url };
}

test('a body that is cut goes on from its last byte, and the response is the first one’s', async () => {
  const { response, requests, bytes, url } = await download([CUT, REST], {
    init: { headers: { authorization: 'mine' } },
  });
  expect((await bytes).equals(FILE)).toBe(true);
  expect(requests[1].headers).toMatchObject({
    range: 'bytes=10000-',
    'if-range': '"v1"',
    authorization: 'mine',
  });
  expect([response.url, response.status, response.headers.get('etag')]).toEqual([
    `${url}/file`,
    200,
    '"v1"',
  ]);
});

const HASHED = { etag: `"${'9f'.repeat(16)}"` };
const DATED = { 'last-modified': 'Mon, 01 Jan 2024 00:00:00 GMT' };

test.each([
  [
    'progress resets the count',
    [CUT, ...Array(6).fill(part({ from: 'asked', cutAfter: 3000 })), REST],
  ],
  ['the 206 starts early', [CUT, part({ from: 4000 })]],
  ['the 206 is short', [CUT, part({ from: 'asked', to: 20_000 }), REST]],
  [
    'the 206 runs past its own range',
    [CUT, part({ from: 'asked', body: Buffer.concat([FILE.subarray(10_000), OTHER]) })],
  ],
  [
    'the 206 ends before its own range',
    [CUT, part({ from: 'asked', body: FILE.subarray(10_000, 15_000) }), REST],
  ],
  ['the server ignores Range', [CUT, part({})]],
  ['the server is busy for a moment', [CUT, status(503), REST]],
  [
    'an old date is the only validator',
    [part({ cutAfter: 10_000, headers: DATED }), part({ from: 'asked', headers: {} })],
  ],
  [
    'each request is redirected',
    [status(302, { location: '/real' }), CUT, status(302, { location: '/real?again' }), REST],
  ],
  [
    'the ETag has no quotes',
    [
      part({ cutAfter: 10_000, headers: { etag: '0x8D' } }),
      part({ from: 'asked', headers: { etag: '0x8D' } }),
    ],
  ],
  [
    'each redirect has a new path, and the ETag is a hash',
    [
      status(302, { location: '/token-1' }),
      part({ cutAfter: 10_000, headers: HASHED }),
      status(302, { location: '/token-2' }),
      part({ from: 'asked', headers: HASHED }),
    ],
  ],
  [
    'its length is unknown, and it was cut after its last byte',
    [
      (response) =>
        response.writeHead(200, TAGGED).write(FILE, () => setTimeout(() => response.destroy(), 20)),
      status(416, { 'content-range': 'bytes */30000' }),
    ],
  ],
])('the bytes are right if %s', async (_, answers) => {
  expect((await (await download(answers)).bytes).equals(FILE)).toBe(true);
});

test.each([
  ['the file has changed', [CUT, part({ file: OTHER, headers: { etag: '"v2"' } })], 2],
  [
    'the server ignores If-Range',
    [CUT, part({ file: OTHER, from: 'asked', headers: { etag: '"v2"' } })],
    2,
  ],
  ['the 206 names no version', [CUT, part({ file: OTHER, from: 'asked', headers: {} })], 2],
  ['the 206 starts late', [CUT, part({ from: 12_000 })], 2],
  ['the 206 is of another length', [CUT, part({ from: 'asked', total: 40_000 })], 2],
  [
    'the 206 is compressed',
    [CUT, part({ from: 'asked', headers: { ...TAGGED, 'content-encoding': 'gzip' } })],
    2,
  ],
  [
    'a redirect leads to another file',
    [CUT, status(302, { location: '/other' }), part({ file: OTHER, from: 'asked' })],
    3,
  ],
  ['the answer is a 416', [CUT, status(416, { 'content-range': 'bytes */10000' })], 2],
  ['the answer is a 404', [CUT, status(404)], 2],
  ['no answer makes progress', [CUT, part({ from: 'asked', cutAfter: 0 })], 3],
  ['the first 206 ends before its own range', [part({ from: 0, body: FILE.subarray(0, 99) })], 1],
  ['there is no validator', [part({ cutAfter: 10_000, headers: {} })], 1],
  ['the tag is weak', [part({ cutAfter: 10_000, headers: { etag: 'W/"v1"', ...DATED } })], 1],
  [
    'the date is of this second',
    [
      (...args) =>
        part({
          cutAfter: 9,
          headers: { 'last-modified': new Date().toUTCString(), date: new Date().toUTCString() },
        })(...args),
    ],
    1,
  ],
  [
    'the body was compressed',
    [
      part({
        file: gzipSync(FILE),
        cutAfter: 10_000,
        headers: { ...TAGGED, 'content-encoding': 'gzip' },
      }),
    ],
    1,
  ],
])('the reader gets an error if %s', async (_, answers, count) => {
  const { bytes, requests } = await download(answers);
  expect([(await rejection(bytes)).message, requests.length]).toEqual([expect.any(String), count]);
});

test.each([
  [[CUT, part({ from: 'asked', headers: { etag: '"v2"' } })], 'no longer gives the same etag'],
  [[CUT, status(302, { location: '/token-2' }), REST], 'leads to another path'],
  [[CUT, part({ from: 12_000 })], 'did not send the range'],
])('the error says why it could not go on (%#)', async (answers, why) => {
  expect((await rejection((await download(answers)).bytes)).message).toContain(why);
});

test('a caller’s own range is kept to', async () => {
  const answers = [part({ from: 5000, to: 25_000, cutAfter: 1000 }), REST];
  const { bytes, requests, response } = await download(answers, {
    init: { headers: { Range: 'bytes=5000-24999' } },
  });
  expect([(await bytes).equals(FILE.subarray(5000, 25_000)), response.status]).toEqual([true, 206]);
  expect(requests[1].headers.range).toBe('bytes=6000-24999');
});

test('a body that stalls is resumed after the timeout, and the client’s hooks see it', async () => {
  const stall = (response) =>
    response
      .writeHead(200, { ...TAGGED, 'content-length': FILE.length })
      .write(FILE.subarray(0, 99));
  const [onRetry, beforeRetry] = [
    jest.fn(),
    ({ headers }) => headers.set('authorization', 'fresh'),
  ];
  const { bytes, requests } = await download([stall, REST], {
    executor: quick().withTimeout(1500),
    onRetry,
    beforeRetry,
  });
  expect([
    (await bytes).equals(FILE),
    onRetry.mock.calls[0][1].name,
    requests[1].headers.authorization,
  ]).toEqual([true, 'TimeoutError', 'fresh']);
});

test('a POST is not resumed', async () => {
  const { bytes, requests } = await download([CUT], { init: { method: 'POST' } });
  await rejection(bytes);
  expect(requests).toHaveLength(1);
});

describe('under a throttle', () => {
  const LARGE = randomBytes(4_000_000);

  async function start(answer = part({ file: LARGE }), init?) {
    const throttle = new Throttle({ concurrency: 1 });
    const { url, requests } = await serveWith((response, { headers }) =>
      (headers.range ? part({ file: LARGE, from: 'asked' }) : answer)(
        response,
        Number(/\d+/.exec(headers.range ?? '')),
      ),
    );
    const response = await createRetryableFetch({
      executor: quick(0).withThrottle(throttle),
      resume: true,
    })(url, init);
    return { response, requests, running: () => throttle.snapshot().running };
  }

  test.each([
    ['read', (response) => response.arrayBuffer()],
    ['cancelled', (response) => response.body.cancel()],
    ['aborted', (_, controller) => controller.abort()],
  ])('the place is held until the body is %s', async (_, end) => {
    const controller = new AbortController();
    const { response, running } = await start(undefined, { signal: controller.signal });
    await sleep(50);
    const before = running();
    await end(response, controller);
    await sleep(0);
    expect([before, running()]).toEqual([1, 0]);
  });

  test.each([
    ['a small body', part({})],
    ['no body', status(204)],
    ['a failing status', status(404)],
  ])('%s holds no place, read or not', async (_, answer) => {
    const { running } = await start(answer);
    await until(() => !running());
    expect(running()).toBe(0);
  });

  test('a body that nobody reads gives up its place, and can still be read', async () => {
    const timers = jest.spyOn(globalThis, 'setTimeout');
    const { response, requests, running } = await start();
    const idleTimer = () => timers.mock.calls.findLast(([, ms]) => ms === 30_000);
    await until(idleTimer);
    idleTimer()[0]();
    await sleep(0);
    expect([running(), response.clone().url]).toEqual([0, response.url]);
    expect([Buffer.from(await response.arrayBuffer()).equals(LARGE), requests.length]).toEqual([
      true,
      1,
    ]);
  });
});

test('resume must be a boolean', () => {
  expect(() => createRetryableFetch({ resume: 1 })).toThrow(/options\.resume: .*1/);
});
