// The real packages, against loopback servers, PostgreSQL and Redis.
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { compileBlocks, docBlocks } from '../support/doc-blocks';
import { node, ROOT } from '../support/run';

const seenBy = async (script, ...args) =>
  JSON.parse(await node(['--no-warnings', join(__dirname, 'clients', script), ...args]));

const retried = (kind, delay = 1) => ({ kind, delay, requests: 2 });
const final = (kind) => ({ kind, requests: 1 });

const USUAL = {
  400: final('permanent'),
  429: retried('throttled', 50),
  503: retried('transient'),
  dropped: retried('transient'),
  cut: retried('transient'),
  timeout: retried('timeout'),
  abort: final('cancelled'),
};

test.each(
  [
    ['openai'],
    ['anthropic'],
    ['ai'],
    ['dynamodb'],
    ['s3'],
    // A retry would get a new idempotency key. The SDK re-sends once itself when the socket closes.
    [
      'stripe',
      {
        429: final('permanent'),
        503: final('permanent'),
        dropped: { kind: 'permanent', requests: 2 },
        cut: final('permanent'),
        timeout: final('permanent'),
        abort: undefined,
      },
    ],
    ['got'],
    ['ky'],
    ['undici'],
    ['gaxios'],
    // It takes a body that was cut short for an empty one, and resolves.
    ['octokit', { cut: { requests: 1 } }],
    ['superagent'],
    ['node-fetch', { timeout: undefined }],
    ['ofetch'],
  ].map(([name, exceptions = {}]) => [name, exceptions]),
)('withRetry understands %s', async (name, exceptions) => {
  expect(await seenBy('http-cells.mjs', name)).toEqual({ ...USUAL, ...exceptions });
});

test('services’ own codes, spent bodies, TLS, HTTP/2 and mocks', async () => {
  const sentOnce = [['upload'], ['upload']];
  expect(await seenBy('http-extras.mjs')).toEqual({
    dynamoThrottle: ['throttled', 2],
    s3SlowDown: ['throttled', 2],
    awsProxyPage: ['transient', 2],
    stripeProxyPage: ['permanent', 1],
    stripeSaysNo: ['permanent', 1],
    openaiQuota: ['permanent', 1],
    aiQuota: ['permanent', 1],
    githubLimit: ['throttled', 2],
    gotUpload: sentOnce,
    gotResolvingUpload: sentOnce,
    gaxiosUpload: sentOnce,
    gaxiosDataUpload: sentOnce,
    kyText: ['text', 'text'],
    undiciRequest: ['whole', 'whole'],
    closedInHandshake: [true, false, true],
    postRefusedStream: [true, true],
    postReset: [false, false],
    getReset: [true, true],
    getGoaway: [true, true],
    msw: Array(2).fill({ kind: 'transient', delay: 1 }),
  });
});

test('grpcErrors understands grpc-js', async () => {
  expect(await seenBy('grpc-cells.mjs')).toEqual({
    invalid: final('permanent'),
    pushback: retried('throttled', 50),
    negativePushback: final('permanent'),
    unavailable: retried('transient'),
    dropped: retried('transient'),
    cut: retried('transient'),
    timeout: retried('timeout'),
    abort: final('cancelled'),
  });
});

test.each(['pg', 'postgres', 'drizzle'])('postgresErrors understands %s', async (driver) => {
  expect(await seenBy('postgres-cells.mjs', driver)).toEqual({
    serialization: ['conflict'],
    deadlock: ['conflict'],
    duplicate: ['permanent'],
    statementTimeout: ['timeout'],
    contention: { committed: 20, changes: 0, contended: true },
    restart: { ok: true, kinds: ['transient'] },
    stopped: ['transient'],
  });
});

test.each(['ioredis', 'node-redis'])('redisErrors understands %s', async (client) => {
  const transient = { kind: 'transient', delay: 1 };
  expect(await seenBy('redis-cells.mjs', client)).toEqual({
    wrongType: { kind: 'permanent' },
    unknownCommand: { kind: 'permanent' },
    loading: transient,
    tryAgain: transient,
    readOnly: transient,
    timeout: { kind: 'timeout', delay: 1 },
    lost: transient,
    stopped: transient,
  });
});

test('the recipes that import an SDK compile against it', async () => {
  const [blocks, scratch] = [
    docBlocks().filter(({ importsSdk }) => importsSdk),
    join(ROOT, '.type-check'),
  ];
  mkdirSync(scratch, { recursive: true });
  try {
    symlinkSync(join(__dirname, 'clients/node_modules'), join(scratch, 'node_modules'));
    expect([blocks.length, await compileBlocks(blocks, scratch)]).toEqual([11, '']);
  } finally {
    rmSync(scratch, { recursive: true });
  }
});
