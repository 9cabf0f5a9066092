// 1,000 writes under withAtMostOnce(), through a proxy that loses replies, cuts and delays at random.
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import grpc from '@grpc/grpc-js';
import { Redis } from 'ioredis';
import OpenAI from 'openai';
import pg from 'pg';
import { grpcErrors, httpErrors, postgresErrors, redisErrors } from '../../../dist/classifiers.mjs';
import { createRetryableFetch } from '../../../dist/http.mjs';
import { Executor } from '../../../dist/index.mjs';
import { seeded } from '../../../examples/support/seeded.mjs';
import { serve } from '../../../examples/support/serve.mjs';
import { grpcClient, startGrpc } from '../support/grpc.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { startProxy } from '../support/proxy.mjs';
import { startRedis } from '../support/redis.mjs';

const [WRITES, WRITERS, TIMEOUT] = [1000, 10, 150];
const random = seeded(7);
const ignore = () => {};
const host = '127.0.0.1';

function mischief() {
  const draw = random();
  if (draw < 0.008) return 'cut';
  if (draw < 0.012) return 'mute';
  return draw < 0.025 ? 2 * TIMEOUT * random() : 'pass';
}

const received = [];
const turnsAway = () => random() < 0.1;

/** Each gives its port, a function from the proxy's port to one that writes an id, and the ids applied. */
const SERVICES = {
  async pg() {
    const cluster = await startPostgres();
    const direct = new pg.Pool({ connectionString: cluster.url }).on('error', ignore);
    await direct.query(`CREATE TABLE writes (id int);
      CREATE FUNCTION contend() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF random() < 0.1 THEN RAISE serialization_failure; END IF; RETURN NEW; END $$;
      CREATE TRIGGER contend AFTER INSERT ON writes FOR EACH ROW EXECUTE FUNCTION contend()`);
    function connect(port) {
      const limits = { query_timeout: TIMEOUT, connectionTimeoutMillis: TIMEOUT };
      const pool = new pg.Pool({ host, port, user: 'test', database: 'postgres', ...limits });
      pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
      return (id) => pool.query('INSERT INTO writes VALUES ($1)', [id]);
    }
    const applied = async () =>
      (await direct.query('SELECT id FROM writes')).rows.map(({ id }) => id);
    return { ...cluster, classifier: postgresErrors, connect, applied };
  },
  async ioredis() {
    const server = await startRedis();
    const direct = new Redis(server.connection).on('error', ignore);
    function connect(port) {
      const limits = { commandTimeout: TIMEOUT, socketTimeout: TIMEOUT, retryStrategy: () => 5 };
      const once = { autoResendUnfulfilledCommands: false, enableOfflineQueue: false };
      const client = new Redis({ host, port, ...limits, ...once }).on('error', ignore);
      return (id) => client.rpush('writes', id);
    }
    const applied = async () => (await direct.lrange('writes', 0, -1)).map(Number);
    return { ...server, ...server.connection, classifier: redisErrors, connect, applied };
  },
  async 'grpc-js'() {
    const port = await startGrpc(grpc, ({ request }, answer) => {
      if (turnsAway()) return answer({ code: grpc.status.RESOURCE_EXHAUSTED, details: 'too busy' });
      received.push(Number(request));
      answer(null, request);
    });
    function connect(port) {
      const send = promisify(
        grpcClient(grpc, port, {
          'grpc.initial_reconnect_backoff_ms': 10,
          'grpc.max_reconnect_backoff_ms': 20,
          'grpc.keepalive_time_ms': TIMEOUT,
          'grpc.keepalive_timeout_ms': TIMEOUT,
          'grpc.use_local_subchannel_pool': 1,
        }),
      );
      return (id) => send(Buffer.from(String(id)), { deadline: Date.now() + TIMEOUT });
    }
    // As in the recipe, the server's own refusal is named.
    const classifier = (error) =>
      error?.details === 'too busy' ? { kind: 'throttled', notApplied: true } : grpcErrors(error);
    return { port, classifier, connect, applied: () => received };
  },
  async openai() {
    const { url } = await serve(async (request, response) => {
      const body = await text(request).catch(ignore);
      const status = turnsAway() ? 429 : 200;
      if (body && status === 200) received.push(JSON.parse(body).input);
      response.writeHead(status, { 'content-type': 'application/json' }).end('{}');
    });
    function connect(port) {
      const client = new OpenAI({
        baseURL: `http://${host}:${port}`,
        apiKey: 'dummy',
        maxRetries: 0,
        timeout: TIMEOUT,
        // Only our fetch can tell that a connection was refused with no redirect before it.
        fetch: createRetryableFetch({ maxRetries: 1000, retryDelay: 10, retryableStatusCodes: [] }),
        fetchOptions: { redirect: 'manual' },
      });
      return (input) => client.responses.create({ model: 'm', input });
    }
    return {
      port: Number(new URL(url).port),
      classifier: httpErrors,
      connect,
      applied: () => received,
    };
  },
};

const service = await SERVICES[process.argv[2]]();
const proxy = await startProxy(service.port, () => ({ up: mischief, down: mischief }));
const executor = new Executor()
  .withRetries(1000)
  .withDelay(10)
  .withTimeout(4 * TIMEOUT)
  .withClassifier(service.classifier)
  .withAtMostOnce();

const ends = [];
let next = 0;
async function writer() {
  let write = service.connect(proxy.port);
  for (let id; (id = next++) < WRITES;) {
    if (id % 250 === 100) await proxy.refuseFor(100);
    ends[id] = await executor.executeSettled(() => write(id));
    // A connection that the proxy has muted may never notice.
    if (!ends[id].ok) write = service.connect(proxy.port);
  }
}
await Promise.all(Array.from({ length: WRITERS }, writer));
await sleep(3 * TIMEOUT);

const times = Array(WRITES).fill(0);
for (const id of await service.applied()) times[id]++;
await service.stop?.();
const count = (test) => ends.filter((end, id) => test(end, times[id])).length;
console.log(
  JSON.stringify({
    appliedTwice: count((_, times) => times > 1),
    succeededUnapplied: count(({ ok }, times) => ok && !times),
    refusedForGood: count(({ ok, error }) => !ok && service.classifier(error)?.notApplied),
    succeeded: count(({ ok }) => ok),
    succeededAfterRefusal: count(({ ok, attempts }) => ok && attempts > 1),
    repliesLost: count(({ ok }, times) => !ok && times),
  }),
);
process.exit(0);
