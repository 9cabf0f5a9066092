// Runs the README's three jobs exactly as printed, against local servers with ordinary faults.
import { json } from 'node:stream/consumers';
import pg from 'pg';
import { serve } from '../../../examples/support/serve.mjs';
import { startPgBouncer } from '../support/pgbouncer.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { losingReplyTo, startProxy } from '../support/proxy.mjs';
import { report } from './observe.mjs';
import { blockAfter, runBlock } from './run-recipe.mjs';

const [realFetch, realLog] = [fetch, console.log];

/** What a job prints, and the name of what it throws. */
async function runJob(title, names) {
  const printed = [];
  console.log = (...values) => printed.push(values);
  await runBlock(blockAfter('README.md', title), names).catch((error) =>
    printed.push(`threw ${error.message}`),
  );
  console.log = realLog;
  return printed;
}

const JSON_TYPE = { 'content-type': 'application/json' };
const status = (code, headers) => (response) =>
  response.writeHead(code, { ...JSON_TYPE, ...headers }).end('{}');
const reset = (response) => response.socket.destroy();
const stall = (response) =>
  response.writeHead(200, { ...JSON_TYPE, 'content-length': 99 }).write('{"id"');
const cut = (response) => (stall(response), setTimeout(reset, 20, response));

const fetchJob =
  (...faults) =>
  async () => {
    let requests = 0;
    const { url } = await serve((_, response) =>
      (faults[requests++] ?? (() => response.end('{"id":7}')))(response),
    );
    // Whatever host the job names, it reaches only this server.
    const fetch = (input, init) => realFetch(url + new URL(input).pathname, init);
    const printed = await runJob('**A `fetch`.**', { fetch });
    globalThis.fetch = realFetch;
    return { printed: printed.flat(), requests };
  };

const batchJob =
  (...faults) =>
  async () => {
    const { url } = await serve(async (request, response) => {
      const { input } = await json(request);
      const embedding = Buffer.from(new Float32Array([input.length]).buffer).toString('base64');
      const answer = () =>
        response.writeHead(200, JSON_TYPE).end(JSON.stringify({ data: [{ embedding }] }));
      (faults.shift() ?? answer)(response);
    });
    Object.assign(process.env, { OPENAI_API_KEY: 'dummy', OPENAI_BASE_URL: url });
    const printed = await runJob('**A batch through an SDK,**');
    return Object.fromEntries(
      printed.map(([item, result]) => [item, result.data?.[0].embedding[0] ?? result.status]),
    );
  };

const cluster = await startPostgres();
const database = new pg.Pool({ connectionString: cluster.url }).on('error', () => {});
await database.query('CREATE TABLE counters (id int, n int); INSERT INTO counters VALUES (7, 0)');

async function databaseJob(port) {
  await database.query('UPDATE counters SET n = 0');
  Object.assign(process.env, {
    PGHOST: '127.0.0.1',
    PGPORT: port,
    PGUSER: 'test',
    PGDATABASE: 'postgres',
  });
  const printed = await runJob('**A database write.**');
  return { printed, applied: (await database.query('SELECT n FROM counters')).rows[0].n };
}

await report(
  {
    'the fetch, through a 503, a 429 and a reset': fetchJob(
      status(503),
      status(429, { 'retry-after': 1 }),
      reset,
    ),
    'the fetch, whose body is cut and then stalls': fetchJob(cut, stall),
    'the fetch, of a user who is not there': fetchJob(status(404)),
    'the batch, through a 429, a 500 and a cut': batchJob(status(429), status(500), cut),
    'the batch, with a wrong key': batchJob(status(401), status(401)),
    async 'the write, behind PgBouncer'() {
      const bouncer = await startPgBouncer(cluster, 'pool_mode = transaction');
      return databaseJob(new URL(bouncer.url).port).finally(bouncer.stop);
    },
    async 'the write, whose first connection is refused'() {
      const proxy = await startProxy(cluster.port, () => ({}));
      const { connect } = pg.Client.prototype;
      let back;
      pg.Client.prototype.connect = function (...args) {
        if (this.port === proxy.port) back ??= proxy.refuseFor(1);
        return connect.apply(this, args);
      };
      const seen = await databaseJob(proxy.port);
      pg.Client.prototype.connect = connect;
      return back.then(() => seen);
    },
    async 'the write, whose reply is lost'() {
      return databaseJob((await startProxy(cluster.port, losingReplyTo(/UPDATE/))).port);
    },
  },
  undefined,
  cluster.stop,
);
