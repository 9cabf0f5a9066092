import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { node, ROOT } from './support/run';

const EXPECTED = {
  'custom-backoff.mjs': /^delays: 10, 40, 90, 160, 200$/,
  'error-channel.mjs':
    /sync, attempt 1: failure 1\n.*attempt 2: failure 2\niterator: failure 1, failure 2$/,
  'flaky-server.mjs':
    /fetch failed; retrying in 100 ms.*HTTP 503; retrying in 200 ms.*TimeoutError.*400 ms.*succeeded: Hello/s,
  'graceful-shutdown.mjs': /^the waiting call: shutdown\nthe call in flight: stored$/,
  'llm-gateway.mjs': /^(\w+ answers (shop|blog|wiki), after \d+ others\n){3}303 answered$/,
  'maintenance-window.mjs': /^one call: rejected, Down for maintenance\na batch: sent a report$/,
  'market-rates.mjs':
    /primary\n.*503.*\n.*503.*\nasking secondary\nasking tertiary\n {2}429, retry in 1[23]\d ms\nEUR\/USD is 1.09$/,
  'provider-failover.mjs':
    /^primary: hello\nbackup: hello\nbackup: hello\nthe primary was asked 2 times$/,
  'rate-limited-batch.mjs': /400 of 400 done.*\n400 served with \d+ requests in \d+ s$/s,
  'resumable-download.mjs':
    /from byte 0\n.*terminated\nrequesting from byte [1-9]\d*\n200000 bytes, identical$/,
  'unreliable-task.mjs':
    /retry 1 in 40 ms after States.Timeout.*succeeded with 42.*caught PermissionDenied.*denied for guest.*failed with States.Timeout/s,
  'webhook-sender.mjs':
    /^with a key: already applied; times applied: 1\nwithout a key: not re-sent .*times applied: 1$/,
};

test.each(Object.entries(EXPECTED))(
  '%s runs against the built package, and exits by itself',
  async (file, output) => {
    expect(await node([`examples/${file}`])).toMatch(output);
  },
  180_000,
);

describe('llm-pipeline.mjs', () => {
  let TMPDIR;
  beforeEach(() => (TMPDIR = mkdtempSync(join(tmpdir(), 'examples-'))));
  afterEach(() => rmSync(TMPDIR, { recursive: true }));

  async function runPipeline(args, interruptOn?) {
    const child = spawn(process.execPath, ['examples/llm-pipeline.mjs', ...args], {
      cwd: ROOT,
      env: { ...process.env, TMPDIR },
    });
    let output = '';
    child.stdout.on('data', (chunk) => {
      output += chunk;
      if (!child.killed && interruptOn?.test(output)) child.kill('SIGINT');
    });
    const [code] = await once(child, 'close');
    const [, ending, folder] = /\n(\w+) with \d+ refused; see (.+)/.exec(output);
    const results = readFileSync(join(folder, 'results.jsonl'), 'utf8')
      .trim()
      .split('\n')
      .map(JSON.parse);
    const ids = new Set(results.map(({ id }) => id)).size;
    const failed = results.filter(({ error }) => error).length;
    return {
      code,
      ending,
      output,
      folder,
      lines: results.length,
      ids,
      failed,
    };
  }

  test('writes out every row, through an outage', async () => {
    const result = await runPipeline([]);
    expect(result).toMatchObject({ code: 0, ending: 'finished', lines: 400, ids: 400, failed: 4 });
    expect(result.output).toMatch(/400 of 400, 0 s left/);
  }, 180_000);

  test('stops cleanly on Ctrl-C, and picks up where it left off', async () => {
    const first = await runPipeline([], / [1-3]\d\d of 400/);
    const second = await runPipeline([first.folder]);
    expect([first, second]).toMatchObject([
      { code: 0, ending: 'stopped', lines: expect.toBeBelow(400) },
      { code: 0, ending: 'finished', lines: 400, ids: 400, failed: 4 },
    ]);
  }, 180_000);
});

test('every other example is run below or by the integration tests', () => {
  const others = readdirSync(join(ROOT, 'examples')).filter((name) => !(name in EXPECTED));
  expect(others.sort()).toEqual([
    'bullmq-webhooks.mjs',
    'dashboard',
    'llm-pipeline.mjs',
    'online-guard.mjs',
    'support',
  ]);
});

test.each([
  ['flaky-server.mjs', 'await fetch(', "await writeWith(fetch, 'one')("],
  ['market-rates.mjs', 'api.get(', 'api.get('],
  // Its first call ends the program, unless that call is sent again.
  ['provider-failover.mjs', 'await fetch(', "await writeWith(fetch, 'one')("],
  ['rate-limited-batch.mjs', 'await send(', 'await writeWith(send, crypto.randomUUID())('],
])('%s, copied for a write whose reply is lost, applies it once', async (file, read, write) => {
  const source = readFileSync(join(ROOT, 'examples', file), 'utf8');
  expect(source).toContain(read);
  const flags = ['--import', join(__dirname, 'support/lose-reply.mjs'), '--input-type', 'module'];
  const output = await node([...flags, '--eval', source.replace(read, write)], {
    cwd: join(ROOT, 'examples'),
  });
  expect(output).toMatch(/lost: [\w-]+; applied again: 0$/);
});
