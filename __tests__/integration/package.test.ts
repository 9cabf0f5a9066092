import { once } from 'node:events';
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { constants, createSecureServer } from 'node:http2';
import { tmpdir } from 'node:os';
import { gzipSync } from 'node:zlib';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { node, ROOT, run, typeCheck } from '../support/run';
import {
  deadUrl,
  drop,
  dropMidBody,
  hang,
  reply,
  serveBadCertificate,
  serveWith,
} from '../support/server';
import { launchChromium } from './support/chromium.mjs';

const CHAIN = `new Executor().withRetries(2).withBackoff(exponentialDelayBackoff(100, 2))
  .execute(({ attempt }) => (attempt < 3 ? Promise.reject(new Error('no')) : 'third time'))`;

const workspace = realpathSync(mkdtempSync(join(tmpdir(), 'retry-executor-')));
let project;

/** A new project outside the checkout, with nothing but this package in it. */
async function install(source) {
  const cwd = mkdtempSync(join(workspace, 'project-'));
  writeFileSync(join(cwd, 'package.json'), '{}');
  await run('npm', ['install', source], { cwd });
  return cwd;
}

function write(name, content) {
  writeFileSync(join(project, name), content);
  return name;
}

async function runChain(cwd) {
  const names = '{ Executor, exponentialDelayBackoff }';
  return [
    await node(
      [
        '--input-type=module',
        '--eval',
        `import ${names} from 'retry-executor'; console.log(await ${CHAIN})`,
      ],
      { cwd },
    ),
    await node(
      ['--eval', `const ${names} = require('retry-executor'); ${CHAIN}.then(console.log)`],
      { cwd },
    ),
  ];
}

beforeAll(async () => {
  const tarball = (await run('npm', ['pack', '--silent', '--pack-destination', workspace]))
    .split('\n')
    .at(-1);
  project = await install(join(workspace, tarball));
  cpSync(join(__dirname, 'support/portable-checks.mjs'), join(project, 'checks.mjs'));
});

afterAll(() => rmSync(workspace, { recursive: true }));

test('the tarball runs the chain, by import and by require', async () => {
  expect(await runChain(project)).toEqual(['third time', 'third time']);
});

test('the README’s links work in the installed package', () => {
  const folder = join(project, 'node_modules/retry-executor');
  const links = [...readFileSync(join(folder, 'README.md'), 'utf8').matchAll(/\]\(([^)#]+)/g)].map(
    ([, path]) => path,
  );
  expect([links.length > 10, links.filter((path) => !existsSync(join(folder, path)))]).toEqual([
    true,
    [],
  ]);
});

test('an install from git, which builds the last commit, runs the chain too', async () => {
  expect(await runChain(await install(`git+${pathToFileURL(ROOT)}`))).toEqual([
    'third time',
    'third time',
  ]);
}, 300_000);

test('without the optional peers, the entries that need none load and type-check', async () => {
  const entries = [
    'retry-executor',
    'retry-executor/http',
    'retry-executor/classifiers',
    'retry-executor/workflow',
  ];
  const load = `for (const entry of ${JSON.stringify(entries)}) require(entry) && import(entry);
    console.log(fs.readdirSync('node_modules').filter((name) => name[0] !== '.').join())`;
  expect(await node(['--eval', load], { cwd: project })).toBe('retry-executor');
  const source = entries.map((entry) => `export * from '${entry}';`).join('\n');
  expect(
    await typeCheck([write('a.mts', source), write('b.cts', source)], [], { cwd: project }),
  ).toBe('');
});

test('it works in a CommonJS jest project with fake timers', async () => {
  write(
    'chain.test.js',
    `const { Executor, exponentialDelayBackoff } = require('retry-executor');
    test('waits on fake timers', async () => {
      jest.useFakeTimers({ now: 0 });
      const result = ${CHAIN};
      await jest.runAllTimersAsync();
      expect([await result, Date.now()]).toEqual(['third time', 300]);
    });`,
  );
  const report = await node([join(ROOT, 'node_modules/jest/bin/jest.js'), '--json'], {
    cwd: project,
  });
  expect(JSON.parse(report)).toMatchObject({ numPassedTests: 1, numFailedTests: 0 });
});

describe('against a flaky server', () => {
  const EXPECTED = {
    chain: 'ok',
    chainRefused: 3,
    chainMidBody: 'ok',
    chainBug: 1,
    withRetry: 'ok',
    status: ['ok', 1],
    dropped: 'ok',
    refused: ['rejected', 2],
    badCertificate: ['rejected', 0],
    timeout: ['ok', 1],
    hedged: ['ok', 0],
    throttled: ['ok', 1],
    request: ['application/x-www-form-urlencoded a=1', 2],
    post: ['status 503', 0],
    postLimited: ['application/x-www-form-urlencoded a=1', 1],
    abort: 'TimeoutError',
    resumed: ['first half, second half', true],
    notResumed: ['rejected', 'rejected'],
  };
  const imports = {
    'retry-executor': '/node_modules/retry-executor/dist/index.mjs',
    'retry-executor/http': '/node_modules/retry-executor/dist/http.mjs',
    'retry-executor/axios': '/node_modules/retry-executor/dist/axios.mjs',
    axios: '/axios.mjs',
  };

  /** A path such as `/503,ok` lists the answers to its requests. It serves the page's files too. */
  async function targets() {
    const { url, requests } = await serveWith((response, { url, headers, body }) => {
      if (url === '/') {
        return reply(
          200,
          { 'content-type': 'text/html' },
          `<script type="importmap">${JSON.stringify({ imports })}</script>`,
        )(response);
      }
      if (url.endsWith('.mjs')) {
        const file =
          url === '/axios.mjs'
            ? join(ROOT, 'node_modules/axios/dist/esm/axios.js')
            : join(project, url);
        return reply(200, { 'content-type': 'text/javascript' }, readFileSync(file))(response);
      }
      const script = url.split('?')[0].slice(1).split(',');
      const step =
        script[requests.filter((request) => request.url === url).length - 1] ?? script.at(-1);
      const echo = reply(200, {}, `${headers['content-type']?.split(';')[0]} ${body}`);
      const half = (more, bytes) => () =>
        response
          .writeHead(200, { etag: '"1"', 'content-length': 23, ...more })
          .write(bytes, () => setTimeout(drop, 100, response));
      const rest = (etag) => reply(206, { etag, 'content-range': 'bytes 12-22/23' }, 'second half');
      const zipped = gzipSync('first half, second half', { level: 0 });
      const downloads = {
        half: half({}, 'first half, '),
        zipped: half(
          { 'content-encoding': 'gzip', 'content-length': zipped.length },
          zipped.subarray(0, 27),
        ),
        rest: rest('"1"'),
        zippedRest: reply(
          206,
          {
            etag: '"1"',
            'content-encoding': 'gzip',
            'content-range': `bytes 12-${zipped.length - 1}/${zipped.length}`,
          },
          zipped.subarray(12),
        ),
        changed: rest('"2"'),
      };
      ({ ok: reply(200, {}, 'ok'), echo, drop, hang, mid: dropMidBody, ...downloads })[step]?.(
        response,
      );
      if (Number(step)) reply(Number(step))(response);
    });
    return { url, refusedUrl: await deadUrl(), badCertificateUrl: await serveBadCertificate() };
  }

  const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' };
  const runtime = (name) => join(__dirname, 'runtimes/node_modules/.bin', name);

  test.each([
    ['Node', process.execPath, []],
    ['Bun', runtime('bun'), ['--no-install']],
    ['Deno', runtime('deno'), ['run', '--allow-net=127.0.0.1', '--no-lock']],
  ])('%s retries a real fetch', async (_, program, args) => {
    const main = write(
      'main.mjs',
      `import { check } from './checks.mjs';
      console.log(JSON.stringify(await check(${JSON.stringify(await targets())})));`,
    );
    expect(JSON.parse(await run(program, [...args, main], { cwd: project, env }))).toEqual(
      EXPECTED,
    );
  });

  test.each([
    ['a reset', (stream) => stream.close(constants.NGHTTP2_INTERNAL_ERROR)],
    ['a refused stream', (stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM)],
    ['a GOAWAY', (stream) => stream.session.destroy(undefined, constants.NGHTTP2_INTERNAL_ERROR)],
    ['a closed connection', (_, sockets) => sockets.at(-1).destroy()],
  ])('Deno retries a GET that meets %s over HTTP/2', async (_, fail) => {
    const [pem, sockets] = [readFileSync(join(ROOT, '__tests__/fixtures/self-signed.pem')), []];
    const server = createSecureServer({ key: pem, cert: pem })
      .on('connection', (socket) => sockets.push(socket))
      .on('stream', (stream) =>
        fail(
          stream.on('error', () => {}),
          sockets,
        ),
      );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const main = write(
      'http2.mjs',
      `import { createRetryableFetch } from 'retry-executor/http';
      let retries = 0;
      const send = createRetryableFetch({ retryDelay: 1, onRetry: () => retries++ });
      const error = await send('https://127.0.0.1:${server.address().port}').catch((error) => error);
      console.log(retries === 3 ? 'retried' : error);`,
    );
    const args = [
      'run',
      '--allow-net=127.0.0.1',
      '--no-lock',
      '--unsafely-ignore-certificate-errors=127.0.0.1',
      main,
    ];
    try {
      expect(await run(runtime('deno'), args, { cwd: project, env, timeout: 20_000 })).toBe(
        'retried',
      );
    } finally {
      server.close();
      sockets.forEach((socket) => socket.destroy());
    }
  });

  test('Chromium retries a real fetch, and axios over XHR', async () => {
    const [urls, browser] = [await targets(), await launchChromium()];
    try {
      const page = await browser.newPage();
      await page.goto(urls.url);
      const results = await page.evaluate(
        `import('/checks.mjs').then(({ check }) => check(${JSON.stringify(urls)}))`,
      );
      // A browser reports a bad certificate as it does any other network failure.
      expect(results).toEqual({ ...EXPECTED, badCertificate: ['rejected', 2] });

      const overXhr =
        await page.evaluate(`import('retry-executor/axios').then(async ({ createRetryableAxiosInstance }) => {
        const outcome = async (config) => {
          let retries = 0;
          const api = createRetryableAxiosInstance({ adapter: 'xhr' }, { retryDelay: 5, onRetry: () => retries++ });
          return [await api(config).then(({ data }) => data, ({ code }) => code), retries];
        };
        return [
          await outcome({ url: '/503,503,echo?xhr', method: 'put', data: { a: 1 } }),
          await outcome({ url: '/hang,ok?xhr', timeout: 1000 }),
          await outcome({ url: '${urls.refusedUrl}' }),
          await outcome({ url: '/429,ok?xhr', method: 'post', maxRedirects: 0 }),
          await outcome({ url: '/503,ok?xhr', method: 'post', headers: { 'Idempotency-Key': '1' } }),
        ];
      })`);
      expect(overXhr).toEqual([
        ['application/json {"a":1}', 2],
        ['ok', 1],
        ['ERR_NETWORK', 3],
        ['ERR_BAD_REQUEST', 0],
        ['ok', 1],
      ]);
    } finally {
      await browser.close();
    }
  });
});
