// Each ORM and driver behind one shape. `ORMS[name](database, port)` gives `add(row)`, which inserts
// into `certificates`, and `transaction(work)`, which is serializable. `work` gets `add` too, and
// `count()` and `setCount(n)` for the one row of `counters`.
import { createRequire } from 'node:module';
import { PrismaMariaDb } from '@prisma/adapter-mariadb';
import { PrismaPg } from '@prisma/adapter-pg';
import * as mysqlCore from 'drizzle-orm/mysql-core';
import { drizzle as drizzleMysql } from 'drizzle-orm/mysql2';
import { drizzle as drizzlePg } from 'drizzle-orm/node-postgres';
import * as pgCore from 'drizzle-orm/pg-core';
import createKnex from 'knex';
import { Kysely, MysqlDialect, PostgresDialect } from 'kysely';
import mariadb from 'mariadb';
import mysql from 'mysql2';
import pg from 'pg';
import { DataTypes, Sequelize } from 'sequelize';
import { DataSource, EntitySchema } from 'typeorm';

const ignore = () => {};
const host = '127.0.0.1';

export const addressOf = (database, port) =>
  database === 'postgresql'
    ? { host, port, user: 'test', database: 'postgres' }
    : { host, port, user: 'root', database: 'test' };

/** A driver's own pool. A lost connection is also an event, which ends the process if nobody hears it. */
export function poolFor(database, port) {
  if (database === 'mysql') return mysql.createPool(addressOf(database, port));
  const pool = new pg.Pool(addressOf(database, port)).on('error', ignore);
  return pool.on('connect', (client) => client.on('error', ignore));
}

/** For a client that takes SQL. `query` gives the rows. */
const bySql = (query) => ({
  add: ({ id = 'DEFAULT', note }) => query(`INSERT INTO certificates VALUES (${id}, '${note}')`),
  count: async () => (await query('SELECT n FROM counters'))[0].n,
  setCount: (n) => query(`UPDATE counters SET n = ${n}`),
});

function prisma(database, port, tablesOf) {
  const generated = `./node_modules/.prisma-${database}`;
  const { PrismaClient } = createRequire(import.meta.url)(generated);
  const adapter =
    database === 'postgresql'
      ? new PrismaPg(poolFor(database, port))
      : new PrismaMariaDb({ ...addressOf(database, port), acquireTimeout: 1500 });
  const client = new PrismaClient({ adapter });
  return {
    ...tablesOf(client),
    transaction: (work) =>
      client.$transaction((tx) => work(tablesOf(tx)), { isolationLevel: 'Serializable' }),
  };
}

function sequelize(dialect, database, port) {
  const { user: username, ...address } = addressOf(database, port);
  const orm = new Sequelize({ ...address, username, dialect, logging: false });
  const options = { timestamps: false, freezeTableName: true };
  const counters = orm.define('counters', { n: DataTypes.INTEGER }, options);
  const certificates = orm.define('certificates', { note: DataTypes.TEXT }, options);
  const tablesOf = (transaction) => ({
    add: (row) => certificates.create(row, { transaction }),
    count: async () => (await counters.findOne({ transaction })).n,
    setCount: (n) => counters.update({ n }, { where: {}, transaction }),
  });
  return {
    ...tablesOf(),
    transaction: (work) =>
      orm.transaction({ isolationLevel: 'SERIALIZABLE' }, (tx) => work(tablesOf(tx))),
  };
}

/** `rowsOf` takes the rows out of what the driver's `query` gives. */
function mysqlDriver(pool, rowsOf) {
  const tablesOf = (client) => bySql((sql) => client.query(sql).then(rowsOf));
  return {
    ...tablesOf(pool),
    async transaction(work) {
      const connection = await pool.getConnection();
      try {
        await connection.query('SET TRANSACTION ISOLATION LEVEL SERIALIZABLE');
        await connection.beginTransaction();
        await work(tablesOf(connection));
        await connection.commit();
        connection.release();
      } catch (error) {
        connection.destroy();
        throw error;
      }
    },
  };
}

export const ORMS = {
  prisma: (database, port) =>
    prisma(database, port, ({ counters, certificates }) => ({
      add: (data) => certificates.createMany({ data }),
      count: async () => (await counters.findFirst()).n,
      setCount: (n) => counters.updateMany({ data: { n } }),
    })),
  'prisma-raw': (database, port) =>
    prisma(database, port, (client) => bySql((sql) => client.$queryRawUnsafe(sql))),

  sequelize: (database, port) =>
    sequelize(database === 'mysql' ? 'mysql' : 'postgres', database, port),
  'sequelize-mariadb': (database, port) => sequelize('mariadb', database, port),

  knex(database, port) {
    const knex = createKnex({
      client: database === 'mysql' ? 'mysql2' : 'pg',
      connection: addressOf(database, port),
      log: { warn: ignore, error: ignore },
    });
    const tablesOf = (from) => ({
      add: async (row) => from('certificates').insert(row),
      count: async () => (await from('counters').first()).n,
      setCount: (n) => from('counters').update({ n }),
    });
    return {
      ...tablesOf(knex),
      transaction: (work) =>
        knex.transaction((tx) => work(tablesOf(tx)), { isolationLevel: 'serializable' }),
    };
  },

  async typeorm(database, port) {
    const { user: username, ...address } = addressOf(database, port);
    const id = { type: 'int', primary: true, generated: true };
    const source = await new DataSource({
      ...address,
      username,
      type: database === 'mysql' ? 'mariadb' : 'postgres',
      entities: [
        new EntitySchema({ name: 'counters', columns: { id, n: { type: 'int' } } }),
        new EntitySchema({ name: 'certificates', columns: { id, note: { type: 'text' } } }),
      ],
    }).initialize();
    const tablesOf = (manager) => ({
      add: (row) =>
        manager
          .createQueryBuilder()
          .insert()
          .into('certificates', Object.keys(row))
          .values(row)
          .execute(),
      count: async () => (await manager.findOneBy('counters', { id: 1 })).n,
      setCount: (n) => manager.update('counters', 1, { n }),
    });
    return {
      ...tablesOf(source.manager),
      transaction: (work) => source.transaction('SERIALIZABLE', (tx) => work(tablesOf(tx))),
    };
  },

  drizzle(database, port) {
    const [drizzle, table, { serial, text }] =
      database === 'mysql'
        ? [drizzleMysql, mysqlCore.mysqlTable, mysqlCore]
        : [drizzlePg, pgCore.pgTable, pgCore];
    const integer = database === 'mysql' ? mysqlCore.int : pgCore.integer;
    const counters = table('counters', { n: integer() });
    const certificates = table('certificates', { id: serial(), note: text() });
    const orm = drizzle(poolFor(database, port));
    const tablesOf = (from) => ({
      add: async (row) => from.insert(certificates).values(row),
      count: async () => (await from.select().from(counters))[0].n,
      setCount: (n) => from.update(counters).set({ n }),
      rollBack: () => from.rollback(),
    });
    return {
      ...tablesOf(orm),
      transaction: (work) =>
        orm.transaction((tx) => work(tablesOf(tx)), { isolationLevel: 'serializable' }),
    };
  },

  kysely(database, port) {
    const Dialect = database === 'mysql' ? MysqlDialect : PostgresDialect;
    const orm = new Kysely({ dialect: new Dialect({ pool: poolFor(database, port) }) });
    const tablesOf = (from) => ({
      add: (row) => from.insertInto('certificates').values(row).execute(),
      count: async () => (await from.selectFrom('counters').select('n').executeTakeFirst()).n,
      setCount: (n) => from.updateTable('counters').set({ n }).execute(),
    });
    return {
      ...tablesOf(orm),
      transaction: (work) =>
        orm
          .transaction()
          .setIsolationLevel('serializable')
          .execute((tx) => work(tablesOf(tx))),
    };
  },

  mysql2: (database, port) => mysqlDriver(poolFor(database, port).promise(), ([rows]) => rows),
  mariadb: (database, port) =>
    mysqlDriver(
      mariadb.createPool({ ...addressOf(database, port), acquireTimeout: 1500 }),
      (rows) => rows,
    ),
};
