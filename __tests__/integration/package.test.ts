import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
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
import { launchChromium } from './support/chromium';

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

test('so does an install from git, which builds the last commit', async () => {
  expect(await runChain(await install(`git+${pathToFileURL(ROOT)}`))).toEqual([
    'third time',
    'third time',
  ]);
}, 300_000);

test('without the optional peers, the entries that need none load and type-check', async () => {
  const entries = ['retry-executor', 'retry-executor/http', 'retry-executor/workflow'];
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
    request: ['application/x-www-form-urlencoded a=1', 2],
    post: ['status 503', 0],
    postLimited: ['application/x-www-form-urlencoded a=1', 1],
    abort: 'TimeoutError',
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
      if (url === '/')
        return reply(
          200,
          { 'content-type': 'text/html' },
          `<script type="importmap">${JSON.stringify({ imports })}</script>`,
        )(response);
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
      ({ ok: reply(200, {}, 'ok'), echo, drop, hang, mid: dropMidBody })[step]?.(response);
      if (Number(step)) reply(Number(step))(response);
    });
    return { url, refusedUrl: await deadUrl(), badCertificateUrl: await serveBadCertificate() };
  }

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
    const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' };
    expect(JSON.parse(await run(program, [...args, main], { cwd: project, env }))).toEqual(
      EXPECTED,
    );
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
