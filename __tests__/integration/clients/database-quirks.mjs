import { setTimeout as sleep } from 'node:timers/promises';
import { createNodeRedisClient, Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { BSON, MongoClient } from 'mongodb';
import pg from 'pg';
import { createClient } from 'redis';
import { httpErrors, postgresErrors, redisErrors } from '../../../dist/classifiers.mjs';
import { CircuitBreaker, perKey } from '../../../dist/index.mjs';
import { retryingProcessor } from '../../../dist/bullmq.mjs';
import { startMongoPrimary } from '../support/mongo-primary.mjs';
import { startPgBouncer } from '../support/pgbouncer.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { losingReplyTo, startProxy } from '../support/proxy.mjs';
import { startRedis } from '../support/redis.mjs';
import { once, report } from './observe.mjs';

const ignore = () => {};
const [cluster, server] = [await startPostgres(), await startRedis()];
const redis = new Redis(server.connection).on('error', ignore);
const nodeRedis = (port = server.connection.port) =>
  createClient({ socket: { host: '127.0.0.1', port } })
    .on('error', ignore)
    .connect();
const cache = once.withRetries(3).withClassifier(redisErrors);

const kindOf = (classifier, work) =>
  work.then(
    () => 'no failure',
    (error) => classifier(error)?.kind ?? 'unknown',
  );

async function connect(url) {
  const client = new pg.Client(url).on('error', ignore);
  await client.connect();
  return client;
}

const inPostgres = (sql) => async () =>
  kindOf(postgresErrors, (await connect(cluster.url)).query(sql));

/** The kind of a second client's failure, while the first is in a transaction. */
const behindPgBouncer = (settings) => async () => {
  const bouncer = await startPgBouncer(cluster, settings);
  await (await connect(bouncer.url)).query('BEGIN');
  return kindOf(
    postgresErrors,
    connect(bouncer.url).then((client) => client.query('SELECT 1')),
  ).finally(bouncer.stop);
};

const unanswered = (options) => async () => {
  const { port } = await startProxy(server.connection.port, losingReplyTo(/INCR/, 'mute'));
  const client = await nodeRedis(port);
  return kindOf(
    redisErrors,
    client.sendCommand(['INCR', 'a'], { rejectInFlight: true, ...options() }),
  );
};

/** A job that an open breaker postpones, on a connection that is cut at that moment. */
const postponedOver = (createProxyRules) => async () => {
  let armed = false;
  const proxy = await startProxy(
    server.connection.port,
    createProxyRules(() => armed),
  );
  const queue = new Queue(crypto.randomUUID(), { connection: server.connection });
  const breakers = perKey(() => new CircuitBreaker({ resetAfter: 10 }));
  breakers.get('host').isolate();
  const processor = retryingProcessor(once.withCircuitBreaker(breakers), () => 'ran', {
    key: () => ((armed = true), 'host'),
  });
  const connection = createNodeRedisClient(await nodeRedis(proxy.port));
  new Worker(queue.name, processor, { connection }).on('error', ignore);
  const job = await queue.add('job', {});
  while (!armed) await sleep(10);
  await sleep(300);
  breakers.get('host').reset();
  for (
    let look = 0;
    look < 400 && !['completed', 'failed'].includes(await job.getState());
    look++
  ) {
    await sleep(25);
  }
  return job.getState();
};

const writes = (classifier) => once.withRetries(3).withClassifier(classifier).withAtMostOnce();

/** How often a script runs that counts, and then fails with `reply`. */
const afterScript = (reply, evaluate) => async () => {
  await redis.del('scripted');
  const script = `redis.call('INCR', 'scripted') return redis.error_reply('${reply}')`;
  await writes(redisErrors).executeSettled(() => evaluate(script));
  return redis.get('scripted');
};

const MOVE = /:delayed\r\n[^]*:meta\r\n/;

await report(
  {
    'PgBouncer’s max_client_conn': behindPgBouncer('max_client_conn = 1'),
    'PgBouncer’s query_wait_timeout': behindPgBouncer(
      'pool_mode = transaction\ndefault_pool_size = 1\nquery_wait_timeout = 0.2',
    ),
    'PostgreSQL’s missing file': inPostgres(`SELECT pg_read_file('no-such-file')`),
    'PostgreSQL’s temp_file_limit': inPostgres(
      `SET temp_file_limit = 0; SET work_mem = 64; SELECT count(*) FROM generate_series(1, 100000)`,
    ),

    async 'node-redis’s MULTI with a command of the wrong type'() {
      const client = await nodeRedis();
      await cache.executeSettled(() => client.multi().incr('multi').lPush('multi', 'a').exec());
      return redis.get('multi');
    },
    'node-redis’s command timeout': unanswered(() => ({ timeout: 50 })),
    'node-redis’s abort': unanswered(() => ({ abortSignal: AbortSignal.timeout(50) })),
    async 'ioredis’s MULTI without memory'() {
      await redis.config('SET', 'maxmemory', 1);
      return kindOf(redisErrors, redis.multi().set('a', 1).exec()).finally(() =>
        redis.config('SET', 'maxmemory', 0),
      );
    },
    async 'ioredis’s INCR past commandTimeout, at most once'() {
      const { port } = await startProxy(server.connection.port, losingReplyTo(/incr/, 'mute'));
      const client = new Redis({ host: '127.0.0.1', port, commandTimeout: 200 });
      await cache.withAtMostOnce().executeSettled(() => client.incr('slow'));
      return redis.get('slow');
    },
    'a script that writes and then says BUSY, through ioredis': afterScript(
      'BUSY Redis is busy running a script.',
      (script) => redis.eval(script, 0),
    ),
    'a script that writes and then says BUSY, through node-redis': afterScript(
      'BUSY the account is locked',
      async (script) => (await nodeRedis()).eval(script),
    ),
    async 'a MongoDB insert whose own retry ends in a refused connection'() {
      let inserts = 0;
      const primary = await startMongoPrimary(BSON, () => ++inserts > 1);
      const orders = new MongoClient(primary.url, { serverSelectionTimeoutMS: 1000 })
        .db('shop')
        .collection('orders');
      const { error } = await writes(httpErrors)
        .withErrorHandler(async () => (await primary.restart(), 'retry'))
        .executeSettled(() => orders.insertOne({}));
      return [inserts, error?.message.includes('ECONNREFUSED')];
    },
    'a job on node-redis whose postponement is cut': postponedOver((isArmed) => {
      let cut = false;
      return () => ({
        up: (chunk) => (!cut && isArmed() && MOVE.test(chunk) ? ((cut = true), 'cut') : 'pass'),
      });
    }),
    'a job on node-redis whose postponement loses its reply': postponedOver((isArmed) =>
      losingReplyTo({ test: (text) => isArmed() && MOVE.test(text) }),
    ),
  },
  undefined,
  () => Promise.all([cluster.stop(), server.stop()]),
);
