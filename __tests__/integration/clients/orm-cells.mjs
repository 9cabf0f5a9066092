// One database, through each ORM and driver that supports it, with the executor of the recipes.
import { setTimeout as sleep } from 'node:timers/promises';
import * as classifiers from '../../../dist/classifiers.mjs';
import { CircuitBreaker, Executor, exponentialDelayBackoff } from '../../../dist/index.mjs';
import { startMariaDb } from '../support/mariadb.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { startProxy } from '../support/proxy.mjs';
import { report } from './observe.mjs';
import { ORMS, poolFor } from './orms.mjs';

const [database, ...names] = process.argv.slice(2);
const isMysql = database === 'mysql';
const classifier = isMysql ? classifiers.mysqlErrors : classifiers.postgresErrors;
const server = await (isMysql ? startMariaDb() : startPostgres());
const direct = poolFor(database, server.port);
const query = async (sql) =>
  isMysql ? (await direct.promise().query(sql))[0] : (await direct.query(sql)).rows;

await query('CREATE TABLE counters (id int PRIMARY KEY, n int)');
await query('INSERT INTO counters VALUES (1, 0)');
await query(
  `CREATE TABLE certificates (id ${isMysql ? 'int AUTO_INCREMENT' : 'serial'} PRIMARY KEY, note text)`,
);

/** Cuts a connection once it has passed on a request that `loses` picks, and the reply comes. */
let loses = () => false;
function losingReplies() {
  let losing = false;
  return {
    up: (chunk) => ((losing ||= loses(chunk.toString('latin1'))), 'pass'),
    down: () => (losing ? 'cut' : 'pass'),
  };
}

function loseFirstReplyTo(text) {
  loses = (request) => request.includes(text) && ((loses = () => false), true);
}

const recipe = new Executor()
  .withRetries(20)
  .withBackoff(exponentialDelayBackoff(20))
  .withMaxDelay(1000)
  .withFullJitter()
  .withClassifier(classifier)
  .withAtMostOnce();

const kindOf = (work) =>
  work.then(
    () => 'no failure',
    (error) => classifier(error)?.kind ?? String(error),
  );

const times = (count, start) => Promise.all(Array.from({ length: count }, (_, id) => start(id)));

/** How many rows have each note. */
async function timesApplied() {
  const rows = await query('SELECT note, COUNT(*) AS n FROM certificates GROUP BY note');
  return new Map(rows.map(({ note, n }) => [note, Number(n)]));
}

/** Texts that a classifier looks for, as a user might store them. */
const FORGERIES = [
  'upstream connection timeout',
  'a - timeout expired',
  'NGHTTP2_REFUSED_STREAM',
  'a - Queue limit reached.',
];

const SCENARIOS = {
  async duplicate(orm) {
    await orm.add({ id: 1e6, note: 'first' });
    return orm.add({ id: 1e6, note: 'second' }).catch(classifier);
  },

  async contention(orm) {
    const breaker = new CircuitBreaker();
    const executor = recipe.withCircuitBreaker(breaker);
    const ends = await times(200, (id) =>
      executor.executeSettled(() =>
        orm.transaction(async ({ count, add, setCount }) => {
          const seen = await count();
          await add({ note: `row ${id}` });
          await setCount(seen + 1);
        }),
      ),
    );
    return {
      failures: [...new Set(ends.filter(({ ok }) => !ok).map(({ stopReason }) => stopReason))],
      counted: (await query('SELECT n FROM counters'))[0].n,
      appliedOnce: [...(await timesApplied()).values()].filter((n) => n === 1).length,
      contended: ends.some(({ attempts }) => attempts > 1),
      breaker: breaker.state,
    };
  },

  /** Each loses a reply: three in four that to its COMMIT, and the rest that to its INSERT. */
  async lostReplies(orm) {
    let lost = 0;
    for (let id = 0; id < 200; id++) {
      const pattern = id % 4 ? /commit/i : /row \d/;
      loses = (request) => pattern.test(request) && ((loses = () => false), ++lost);
      await recipe.executeSettled(() => orm.transaction(({ add }) => add({ note: `row ${id}` })));
    }
    const applied = [...(await timesApplied()).values()];
    return { lost, committed: applied.length, twice: applied.filter((n) => n > 1).length };
  },

  async forgeries(orm) {
    for (const note of FORGERIES) {
      loseFirstReplyTo(note);
      await recipe.executeSettled(() => orm.add({ note }));
    }
    return [...(await timesApplied()).values()];
  },

  lostConnection(orm) {
    loseFirstReplyTo('a certificate');
    return kindOf(orm.add({ note: 'a certificate' }));
  },

  async ownErrors(orm) {
    const breaker = new CircuitBreaker();
    const fail = ({ rollBack }) => rollBack?.() ?? Promise.reject(new Error('balance too low'));
    for (let call = 0; call < 10; call++) {
      await recipe.withCircuitBreaker(breaker).executeSettled(() => orm.transaction(fail));
    }
    return breaker.state;
  },

  async refusedForAWhile(orm, proxy) {
    const back = proxy.refuseFor(400);
    await sleep(100);
    const { ok } = await recipe.executeSettled(() => orm.add({ note: 'late' }));
    await back;
    return [ok, (await timesApplied()).get('late')];
  },
};

async function cellsOf(name) {
  const proxy = await startProxy(server.port, losingReplies);
  const orm = await ORMS[name](database, proxy.port);
  const cells = {};
  for (const [cell, scenario] of Object.entries(SCENARIOS)) {
    await query('DELETE FROM certificates');
    await query('UPDATE counters SET n = 0');
    cells[cell] = await scenario(orm, proxy);
  }
  return cells;
}

await report(Object.fromEntries(names.map((name) => [name, name])), cellsOf, server.stop);
