// Runs the manual's own recipes as writes whose first reply is lost, and counts what was applied.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { DynamoDBClient, TransactWriteItemsCommand } from '@aws-sdk/client-dynamodb';
import grpc from '@grpc/grpc-js';
import { Cluster, Redis } from 'ioredis';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { serve } from '../../../examples/support/serve.mjs';
import { grpcClient, startGrpc } from '../support/grpc.mjs';
import { startMariaDb } from '../support/mariadb.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { losingReplyTo, startProxy } from '../support/proxy.mjs';
import { startCluster, startRedis, startSentinel } from '../support/redis.mjs';
import { temporaryFolder } from '../support/temporary-folder.mjs';
import { report } from './observe.mjs';
import { runRecipe } from './run-recipe.mjs';

const drop = (response) => response.socket.destroy();
const refuse = (response) =>
  response.writeHead(429, { 'content-type': 'application/json' }).end('{"error":{}}');

/** A server that meets the first write with `first`. It counts a repeated idempotency key once. */
async function writesSeenBy(run, first = drop) {
  const writes = new Map();
  const { url } = await serve(async (request, response) => {
    const isFirst = !writes.size;
    writes.set(request.headers['idempotency-key'] ?? Symbol(), await text(request));
    if (isFirst) first(response);
    else response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
  });
  const credentials = {
    AWS_ACCESS_KEY_ID: 'dummy',
    AWS_SECRET_ACCESS_KEY: 'dummy',
    OPENAI_API_KEY: 'dummy',
  };
  Object.assign(process.env, credentials, {
    OPENAI_BASE_URL: url,
    AWS_ENDPOINT_URL: url,
    AWS_REGION: 'us-east-1',
  });
  const post = (_, { signal, idempotencyKey } = {}) =>
    fetch(url, {
      method: 'POST',
      signal,
      headers: idempotencyKey ? { 'idempotency-key': idempotencyKey } : {},
    });
  await run({ url, post });
  return writes.size;
}

const overHttp = (heading, names, edits, first) => () =>
  writesSeenBy(
    (server) => runRecipe('recipes.md', heading, { model: 'm', ...names?.(server) }, edits),
    first,
  );

const towardsStripe = [
  ({ url }) => ({
    apiKey: 'sk_test_dummy',
    local: { host: '127.0.0.1', port: new URL(url).port, protocol: 'http', telemetry: false },
  }),
  [['new Stripe(apiKey, {', 'new Stripe(apiKey, { ...local,']],
];

const refundThroughFaults = (sdk) => async () => {
  const [answers, keys] = [[drop, refuse, (response) => response.writeHead(503).end()], []];
  const { url } = await serve((request, response) => {
    keys.push(request.headers['idempotency-key']);
    (answers.shift() ?? ((response) => response.end('{}')))(response);
  });
  const [names, edits] = towardsStripe;
  await runRecipe('recipes.md', 'Stripe', names({ url }), [...edits, ["'stripe'", `"${sdk}"`]]);
  return { requests: keys.length, keys: new Set(keys.filter(Boolean)).size };
};

const visitsAt = async (connection) =>
  Number(await new Redis(connection).on('error', () => {}).get('visits'));

const [cluster, redis, folder] = [
  await startPostgres(),
  await startRedis(),
  temporaryFolder('recipes'),
];
const database = new pg.Pool({ connectionString: cluster.url }).on('error', () => {});
await database.query('CREATE TABLE counters (id int, n int); INSERT INTO counters VALUES (7, 0)');
writeFileSync(join(folder, 'today.csv'), 'a,b');
process.chdir(folder);

const transaction = (action, edits) => async () => {
  await database.query('UPDATE counters SET n = 0');
  const { port } = await startProxy(cluster.port, losingReplyTo(/COMMIT/, action));
  Object.assign(process.env, {
    PGHOST: '127.0.0.1',
    PGPORT: port,
    PGUSER: 'test',
    PGDATABASE: 'postgres',
  });
  await runRecipe('recipes.md', 'A Postgres transaction', {}, edits);
  return (await database.query('SELECT n FROM counters')).rows[0].n;
};

await report(
  {
    'an LLM call': overHttp('An LLM SDK'),
    'an LLM upload of a stream that was made outside': overHttp(
      'An LLM SDK',
      () => ({
        file: Object.assign(Readable.from([Buffer.from('contents')]), { path: 'a.jsonl' }),
      }),
      [[/responses\.create\(\{.*?\}/, "files.create({ file, purpose: 'batch' }"]],
      refuse,
    ),
    'an S3 upload': overHttp('AWS'),
    'a DynamoDB transaction': overHttp(
      'AWS',
      () => ({ dynamo: new DynamoDBClient({ maxAttempts: 1 }), TransactWriteItemsCommand }),
      [
        [
          's3.send(new PutObjectCommand(upload)',
          'upload.Body.destroy() && dynamo.send(new TransactWriteItemsCommand({ TransactItems: [] })',
        ],
      ],
    ),
    'a Stripe refund': overHttp('Stripe', ...towardsStripe),
    'a Stripe refund is retried through a lost reply, a 429 and a 503':
      refundThroughFaults('stripe'),
    'the same on stripe 17': refundThroughFaults('stripe17'),
    'the same on stripe 19': refundThroughFaults('stripe19'),
    'a transaction whose COMMIT is cut off': transaction('cut'),
    'a transaction whose COMMIT outlasts query_timeout': transaction('mute', [
      ['new pg.Pool()', 'new pg.Pool({ query_timeout: 300 })'],
    ]),
    async 'a Redis INCR'() {
      const { port } = await startProxy(redis.connection.port, losingReplyTo(/incr/));
      await runRecipe('recipes.md', 'Redis', { connection: { host: '127.0.0.1', port } });
      return visitsAt(redis.connection);
    },
    async 'an INCR on a cluster'() {
      const nodes = await startCluster();
      const [natMap, losing] = [{}, losingReplyTo(/incr/)];
      for (const { host, port } of nodes.connections) {
        natMap[`${host}:${port}`] = { host, port: (await startProxy(port, losing)).port };
      }
      const names = { connection: Object.values(natMap)[0], natMap };
      await runRecipe('recipes.md', 'Redis Cluster', names, [
        ['redisOptions:', 'natMap, redisOptions:'],
      ]);
      await sleep(500);
      const reader = new Cluster(nodes.connections).on('error', () => {});
      return Number(await reader.get('visits').finally(nodes.stop));
    },
    async 'an INCR through a sentinel'() {
      const master = await startRedis();
      const { port } = await startProxy(master.connection.port, losingReplyTo(/INCR/));
      const sentinel = await startSentinel('main', port);
      await runRecipe('recipes.md', 'Redis Sentinel', { connection: sentinel.connection });
      await sleep(500);
      return visitsAt(master.connection).finally(() =>
        Promise.all([sentinel.stop(), master.stop()]),
      );
    },
    async 'a MySQL transaction whose COMMIT is cut off'() {
      const server = await startMariaDb();
      const urlAt = (port) => `mysql://root@127.0.0.1:${port}/test`;
      const direct = mysql.createPool(urlAt(server.port));
      await direct.query('CREATE TABLE counters SELECT 7 AS id, 0 AS n');
      const { port } = await startProxy(server.port, losingReplyTo(/COMMIT/));
      await runRecipe('recipes.md', 'A MySQL or MariaDB transaction', { url: urlAt(port) });
      return (await direct.query('SELECT n FROM counters').finally(server.stop))[0][0].n;
    },
    async 'a gRPC call'() {
      let placed = 0;
      const port = await startGrpc(grpc, ({ request }, answer) =>
        placed++ ? answer(null, request) : proxy.refuseFor(1),
      );
      const proxy = await startProxy(port, () => ({}));
      const send = grpcClient(grpc, proxy.port);
      await runRecipe('recipes.md', 'gRPC', {
        orders: { place: ({ id }, ...rest) => send(Buffer.from(id), ...rest) },
      });
      return placed;
    },
    async 'a gRPC call that its own server refuses twice'() {
      let [refusals, placed] = [2, 0];
      const port = await startGrpc(grpc, ({ request }, answer) =>
        refusals-- > 0
          ? answer({ code: grpc.status.RESOURCE_EXHAUSTED, details: 'orders: too busy' })
          : answer((placed++, null), request),
      );
      const send = grpcClient(grpc, port);
      await runRecipe('recipes.md', 'gRPC', {
        orders: { place: ({ id }, ...rest) => send(Buffer.from(id), ...rest) },
      });
      return placed;
    },
    async 'the first example of the quotas, through a 503 and a 429'() {
      const statuses = [503, 429];
      const { url } = await serve((_, response) =>
        response.writeHead(statuses.shift() ?? 200).end(),
      );
      const edits = [['await llm', 'globalThis.answer = await llm']];
      await runRecipe('quotas.md', 'Quotas, costs, priorities and tenants', { url }, edits);
      return globalThis.answer.status;
    },
    'an interactive LLM call': overHttp('Token costs and interactive calls'),
    'a streamed answer': overHttp('A streamed answer that ends early', ({ post }) => ({
      streamAnswer: post,
    })),
    'a call down a chain': overHttp('A chain of services', ({ url }) => ({ url }), [
      ['fetch(url, {', "fetch(url, { method: 'POST',"],
      [/$/, 'await handle(new Request(url));'],
    ]),
    'a serverless call': overHttp(
      'Serverless',
      ({ url }) => ({ url, connection: redis.connection }),
      [
        ['{ retry }', "{ retry, method: 'POST' }"],
        [/$/, 'await handler({}, { getRemainingTimeInMillis: () => 9000 });'],
      ],
    ),
    'a batch': () =>
      writesSeenBy(({ post }) =>
        runRecipe('batches.md', 'Many items: retryEach', { prompts: ['a'], ask: post }),
      ),
    'a partial batch': () =>
      writesSeenBy(() => runRecipe('batches.md', 'Partial answers: retryBatch')),
    'a token refresh': overHttp(
      'Token refresh',
      ({ url }) => ({ url, refreshToken: async () => 'token' }),
      [[/$/, "await sendAuthorized(url, { method: 'POST' });"]],
    ),
    'a logged charge': overHttp('Log lines', ({ post }) => ({ charge: post })),
    'a failover': () =>
      writesSeenBy(({ post }) =>
        runRecipe('hedging.md', 'Failover', {
          signal: undefined,
          providers: { primary: { ask: post }, backup: { ask: post } },
        }),
      ),
    'a workflow’s charge': () =>
      writesSeenBy(
        ({ post }) =>
          runRecipe('workflows.md', 'Workflows', { signal: undefined, charge: post }, [
            ['timeout: 5000', 'timeout: 200'],
          ]),
        () => {},
      ),
  },
  undefined,
  () => Promise.all([cluster.stop(), redis.stop()]),
);
