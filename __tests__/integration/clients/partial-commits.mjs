// Statements that commit a write and then meet a lock. It prints how often each write was applied.
import createKnex from 'knex';
import mariadb from 'mariadb';
import mysql from 'mysql2/promise';
import pg from 'pg';
import postgres from 'postgres';
import * as slonik from 'slonik';
import { mysqlErrors, postgresErrors } from '../../../dist/classifiers.mjs';
import { startMariaDb } from '../support/mariadb.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { once, report } from './observe.mjs';
import { addressOf } from './orms.mjs';
import { runRecipe } from './run-recipe.mjs';

const [maria, cluster] = await Promise.all([startMariaDb(), startPostgres()]);
const address = addressOf('mysql', maria.port);
const connect = () => mysql.createConnection({ ...address, multipleStatements: true });
const [admin, holder, pgHolder] = [await connect(), await connect(), new pg.Client(cluster.url)];

await admin.query(`SET GLOBAL innodb_lock_wait_timeout = 0, lock_wait_timeout = 0;
  CREATE TABLE counters SELECT 7 AS id, 0 AS n; CREATE TABLE locked SELECT 0 AS n;
  CREATE PROCEDURE p() BEGIN UPDATE counters SET n = n + 1; COMMIT; UPDATE locked SET n = 1; END`);
await holder.query('BEGIN; SELECT * FROM locked FOR UPDATE');
await pgHolder.on('error', () => {}).connect();
await pgHolder.query(`CREATE TABLE paid (n int); CREATE TABLE locked (n int);
  CREATE PROCEDURE pay() LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO paid VALUES (1); COMMIT; LOCK locked NOWAIT; END $$`);
await pgHolder.query('BEGIN; LOCK locked');

const writes = (classifier) => once.withRetries(2).withClassifier(classifier).withAtMostOnce();

async function countedBy(work) {
  await admin.query('UPDATE counters SET n = 0');
  await work();
  return (await admin.query('SELECT n FROM counters'))[0][0].n;
}

const inMariaDb =
  (sql, open = connect) =>
  async () => {
    const client = await open();
    return countedBy(() => writes(mysqlErrors).executeSettled(() => client.query(sql)));
  };

const inPostgres = (call) => async () => {
  const paid = async () => (await pgHolder.query('SELECT * FROM paid')).rowCount;
  const before = await paid();
  await writes(postgresErrors).executeSettled(call);
  return (await paid()) - before;
};

const CALL = '/* app=web */ CALL pay()';

await report(
  {
    'a CALL behind a block comment': inMariaDb('/* app=web */ CALL p()'),
    'a CALL behind a line comment': inMariaDb('-- app=web\nCALL p()'),
    'a CALL with no space': inMariaDb('CALL`p`()'),
    'a CALL in a comment that runs': inMariaDb('/*!50000 CALL p() */'),
    'a CALL through MariaDB’s connector': inMariaDb('/* a */ CALL p()', () =>
      mariadb.createConnection(address),
    ),
    'two statements in one string': inMariaDb(
      'UPDATE counters SET n = n + 1; UPDATE locked SET n = 1',
    ),
    'the MySQL recipe, with a TRUNCATE after its UPDATE': () =>
      countedBy(() =>
        runRecipe('recipes.md', 'A MySQL or MariaDB transaction', { url: address }, [
          ['await client.commit()', "await client.query('TRUNCATE locked'); await client.commit()"],
        ]),
      ),
    async 'an UPDATE behind a comment is still tried three times'() {
      const client = await connect();
      const update = () => client.query("/* app=web */ UPDATE locked SET n = LENGTH('a; b')");
      return (await writes(mysqlErrors).executeSettled(update)).attempts;
    },
    'a CALL through postgres': inPostgres(() => postgres(cluster.url).unsafe(CALL)),
    'a CALL through pg': inPostgres(() =>
      new pg.Pool({ connectionString: cluster.url }).query(CALL),
    ),
    'a CALL through Knex': inPostgres(() =>
      createKnex({ client: 'pg', connection: cluster.url }).raw(CALL),
    ),
    'a CALL through slonik': inPostgres(async () =>
      (await slonik.createPool(cluster.url)).query(slonik.sql.unsafe`CALL pay()`),
    ),
  },
  undefined,
  () => {
    // The clients that are still connected report the end of their server.
    process.on('uncaughtException', () => {});
    return Promise.all([maria.stop(), cluster.stop()]);
  },
);
