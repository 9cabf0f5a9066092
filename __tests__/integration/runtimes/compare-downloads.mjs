// Sends the same requests with plain `fetch` and with `resume: true`, and prints what each saw:
// node --expose-gc compare-downloads.mjs <node | chromium | workerd>
import { setTimeout as sleep } from 'node:timers/promises';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { seeded } from '../../../examples/support/seeded.mjs';
import { serve } from '../../../examples/support/serve.mjs';
import { launchChromium } from '../support/chromium.mjs';
import { readDownload } from './read-download.mjs';
import { bundle, startWorkerd } from './workerd.mjs';

const random = seeded(1);
const FILE = Buffer.from(Array.from({ length: 600_000 }, () => 97 + Math.floor(8 * random())));
const SMALL = Buffer.from('hello world');

/** It honours `Range`, as a store of files does whatever their encoding. `cut` is for the first answer. */
const file =
  (bytes, { cut, etag = '"1"', encoding, chunked } = {}) =>
  ({ headers: { range } }, response) => {
    const from = Number(/\d+/.exec(range ?? 0));
    if (etag) response.setHeader('etag', etag);
    if (encoding) response.setHeader('content-encoding', encoding);
    if (from && from >= bytes.length) {
      return response.writeHead(416, { 'content-range': `bytes */${bytes.length}` }).end();
    }
    if (range) {
      response.setHeader('content-range', `bytes ${from}-${bytes.length - 1}/${bytes.length}`);
    }
    response.writeHead(range ? 206 : 200, chunked ? {} : { 'content-length': bytes.length - from });
    if (!cut || range) return response.end(bytes.subarray(from));
    response.write(bytes.subarray(0, cut * bytes.length), () =>
      setTimeout(() => response.destroy(), 100),
    );
  };

const status = (code, body) => (_, response) => response.writeHead(code).end(body);
const gzipped = (bytes, options) => file(gzipSync(bytes), { encoding: 'gzip', ...options });

/** It sends for as long as the client keeps its socket. */
const endless = (_, response) => response.writeHead(200, { etag: '"1"' }).write(Buffer.alloc(3e6));

const redirect = (to) => (request, response) =>
  response.writeHead(302, { location: `${to()}${request.url.replace(/^[^?]*/, '')}` }).end();

/** Each has an answer, and a way to read it. Those that are `cut` can be resumed, or may be. */
const CASES = {
  'a file': [file(FILE)],
  'an empty file': [file(Buffer.alloc(0))],
  'a file of unknown length': [file(FILE, { chunked: true })],
  'a HEAD': [file(FILE), 'whole', 'HEAD'],
  'a 204': [status(204)],
  'a 205': [status(205)],
  'a 304': [status(304)],
  'a 404': [status(404, 'none')],
  'a status text that is not Latin-1': [
    ({ socket }) =>
      socket.end(
        'HTTP/1.1 200 成功\r\naccess-control-allow-origin: *\r\nconnection: close\r\ncontent-length: 2\r\n\r\nok',
      ),
  ],
  gzip: [gzipped(FILE)],
  'gzip that is longer than its text': [gzipped(SMALL)],
  brotli: [file(brotliCompressSync(SMALL), { encoding: 'br' })],
  'a redirect': [redirect(() => '/0')],
  'a redirect to another origin': [redirect(() => `${origins.other.url}/0`)],
  'a clone': [file(FILE), 'cloned'],
  'a BYOB reader': [file(FILE), 'byob'],
  'a body that is stored': [file(FILE), 'stored'],
  'a second read': [file(SMALL), 'twice'],
  'a body that is never read': [endless, 'unread'],
  'a body that is cancelled': [endless, 'cancelled'],
  'a reader that leaves': [endless, 'left'],
  'an abort': [endless, 'aborted'],
  'a cut with no validator': [file(FILE, { cut: 0.5, etag: '' })],
  'a cut': [file(FILE, { cut: 0.5 })],
  'a cut of unknown length': [file(FILE, { cut: 0.5, chunked: true })],
  'a cut with an unquoted ETag': [file(FILE, { cut: 0.5, etag: '0x8DC1' })],
  'a cut under a BYOB reader': [file(FILE, { cut: 0.5 }), 'byob'],
  'gzip that is cut halfway': [gzipped(FILE, { cut: 0.5 })],
  'gzip that is cut early': [gzipped(FILE, { cut: 0.1 })],
};

const script = (contents) => bundle({ stdin: { contents, resolveDir: import.meta.dirname } });
const unfinished = new Set();

function answer(request, response) {
  const [, index, id] = /^\/(\d*)(?:\?(\d+))?/.exec(request.url);
  response.sendDate = false;
  response.setHeader('access-control-allow-origin', '*');
  response.setHeader('access-control-allow-headers', '*');
  response.setHeader('access-control-expose-headers', 'etag, content-range');
  if (!id || request.method === 'OPTIONS') return response.end();
  unfinished.add(response.on('close', () => unfinished.delete(response)));
  Object.values(CASES)[index][0](request, response);
}

const origins = { own: await serve(answer), other: await serve(answer) };

const RUNTIMES = {
  node: () => ({ read: readDownload, collect: globalThis.gc }),
  async chromium() {
    const browser = await launchChromium('--js-flags=--expose-gc');
    const page = await browser.newPage();
    await page.goto(origins.own.url);
    const content = script(`import { readDownload } from './read-download.mjs';
      globalThis.readDownload = readDownload;`);
    await page.addScriptTag({ content: `(() => { ${content} })()` });
    return {
      read: (request) => page.evaluate((request) => globalThis.readDownload(request), request),
      collect: () => page.evaluate('gc()'),
      stop: () => browser.close(),
    };
  },
  workerd() {
    const worker = script(`import { readDownload } from './read-download.mjs';
      export default { fetch: async (request, { bucket }) => Response.json(await readDownload(await request.json(), bucket)) };`);
    const workerd = startWorkerd(worker, { r2Buckets: ['bucket'] });
    const init = (request) => ({ method: 'POST', body: JSON.stringify(request) });
    return {
      read: async (request) =>
        (await workerd.dispatchFetch('http://worker.test', init(request))).json(),
      stop: () => workerd.dispose(),
    };
  },
};

const runtime = await RUNTIMES[process.argv[2]]();

async function isFreed() {
  for (let look = 0; unfinished.size && look < 50; look++) {
    await sleep(look && 100);
    await runtime.collect?.();
  }
  const freed = !unfinished.size;
  for (const response of unfinished) response.destroy();
  unfinished.clear();
  return freed;
}

const seen = {};
let id = 0;
try {
  for (const [origin, { url: base }] of Object.entries(origins)) {
    for (const [index, [name, [, read = 'whole', method]]] of Object.entries(CASES).entries()) {
      const ways = ((seen[origin] ??= {})[name] = {});
      for (const client of ['plain', 'resuming', 'guarded']) {
        const result = await runtime.read({
          client,
          url: `${base}/${index}?${++id}`,
          read,
          method,
        });
        ways[client] = { ...result, freed: await isFreed() };
      }
    }
  }
} finally {
  await runtime.stop?.();
  Object.values(origins).forEach((origin) => origin.close());
}
console.log(JSON.stringify(seen));
