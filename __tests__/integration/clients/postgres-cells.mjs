import { setTimeout as sleep } from 'node:timers/promises';
import { drizzle } from 'drizzle-orm/node-postgres';
import pg from 'pg';
import postgres from 'postgres';
import { postgresErrors } from '../../../dist/classifiers.mjs';
import { CircuitBreaker, Executor, exponentialDelayBackoff } from '../../../dist/index.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { report } from './observe.mjs';

const cluster = await startPostgres();
const pool = new pg.Pool({ connectionString: cluster.url, max: 20 }).on('error', () => {});
pool.on('connect', (client) => client.on('error', () => {}));
const sql = postgres(cluster.url, { onnotice() {} });
const orm = drizzle(pool);

/** The recipe in the docs. */
async function transaction(work) {
  const client = await pool.connect();
  try {
    await client.query('BEGIN ISOLATION LEVEL SERIALIZABLE');
    const result = await work(client);
    await client.query('COMMIT');
    client.release();
    return result;
  } catch (error) {
    client.release(true);
    throw error;
  }
}

const serializable = { isolationLevel: 'serializable' };
const inTransaction = {
  pg: (work) => transaction((client) => work((text) => client.query(text))),
  postgres: (work) =>
    sql.begin('isolation level serializable', (tx) => work((text) => tx.unsafe(text))),
  drizzle: (work) => orm.transaction((tx) => work((text) => tx.execute(text)), serializable),
}[process.argv[2]];

const inTurn = (...statements) =>
  inTransaction(async (query) => {
    for (const statement of statements) await query(statement);
  });

async function kindsOf(...runs) {
  const failures = (await Promise.allSettled(runs)).filter(({ reason }) => reason);
  return failures.map(({ reason }) => postgresErrors(reason)?.kind ?? String(reason));
}

const bump = (id) => `UPDATE counters SET n = n + 1 WHERE id = ${id}`;
const pause = 'SELECT pg_sleep(0.3)';

const SCENARIOS = {
  serialization: () => kindsOf(inTurn(pause, bump(1)), inTurn(pause, bump(1))),
  deadlock: () => kindsOf(inTurn(bump(1), pause, bump(2)), inTurn(bump(2), pause, bump(1))),
  duplicate: () => kindsOf(inTurn('INSERT INTO counters VALUES (1, 0)')),
  statementTimeout: () => kindsOf(inTurn('SET LOCAL statement_timeout = 10', pause)),

  async contention() {
    const breaker = new CircuitBreaker();
    let [changes, retries] = [0, 0];
    breaker.onStateChange(() => changes++);
    const database = new Executor()
      .withRetries(20)
      .withBackoff(exponentialDelayBackoff(20))
      .withMaxDelay(1000)
      .withFullJitter()
      .withClassifier(postgresErrors)
      .withCircuitBreaker(breaker)
      .onRetry(() => retries++);
    const increment = () =>
      inTurn('SELECT n FROM counters WHERE id = 3', 'SELECT pg_sleep(0.01)', bump(3));
    await Promise.all(Array.from({ length: 20 }, () => database.execute(increment)));
    const { rows } = await pool.query('SELECT n FROM counters WHERE id = 3');
    return { committed: rows[0].n, changes, contended: retries > 10 };
  },

  async restart() {
    const kinds = new Set();
    const settled = new Executor()
      .withRetries(100)
      .withDelay(50)
      .withClassifier(postgresErrors)
      .onRetry(({ error }) => kinds.add(postgresErrors(error)?.kind ?? String(error)))
      .executeSettled(({ attempt }) => inTurn(`SELECT pg_sleep(${attempt === 1 ? 30 : 0})`));
    await sleep(300);
    await cluster.restart();
    return { ok: (await settled).ok, kinds: [...kinds] };
  },
};

try {
  await pool.query(
    'CREATE TABLE counters (id int PRIMARY KEY, n int); INSERT INTO counters VALUES (1, 0), (2, 0), (3, 0)',
  );
  await report({ ...SCENARIOS, stopped: () => cluster.stop().then(() => kindsOf(inTurn(pause))) });
} finally {
  await cluster.stop();
}
