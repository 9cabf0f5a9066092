import type { Classification, Classifier } from '../errors/classifier';
import { classifyDatabase, type DriverError } from './orm-errors';
import type { SqlSyntax } from './sql-statements';
import {
  CANCELLED,
  FAILING_NO_RETRY,
  knowingEveryFailure,
  lookUp,
  NO_ACCESS,
  PERMANENT,
  RATE_LIMITED,
  ROLLED_BACK,
  type Table,
  TIMED_OUT,
  TIMED_OUT_UNSENT,
  TRANSIENT,
  UNAVAILABLE,
} from './table';

/** Each pattern is tried on the SQLSTATE and the message: `40001 could not serialize access`. */
const SERVER_ERRORS: Table = [
  // PgBouncer gives one code to all of its own failures.
  [/^08P01 (no more connections allowed|[\w ]*too many servers)/, RATE_LIMITED],
  [/^08P01 (query_wait|client_login)_timeout/, TIMED_OUT_UNSENT],
  [/^08P01 (query|idle transaction|client_idle).timeout/, TIMED_OUT],
  [/^08P01 (pgbouncer cannot connect to server|server login has been failing)/, UNAVAILABLE],
  [/^08P01 (server conn crashed|server shutting down|pooler is shutting down)/, TRANSIENT],

  [/^(40003|08007)/, FAILING_NO_RETRY], // a commit whose fate is unknown
  [/^(40002|08P01|58P0[12]|53400)/, PERMANENT], // a constraint; a bug; a file; a configured limit
  [/^(40|55P03|55006)/, ROLLED_BACK], // serialization, deadlock; a lock or an object in use
  [/^53300/, RATE_LIMITED], // too many connections
  [/^(57P03|25006)/, UNAVAILABLE], // starting up; read-only, as a demoted primary is
  [/^28/, NO_ACCESS],
  // One code serves a user's cancel and a statement timeout, and only English tells them apart.
  [/^57014 canceling statement due to user request/, CANCELLED],
  [/^(57014|25P0[34])/, TIMED_OUT], // a statement or a transaction outlasted its limit
  [/^(08|53|58|57P0[125])/, TRANSIENT], // connection, resources, I/O, shutdown
  [/^XX/, TRANSIENT], // an internal error, which is no sign of health
  [/^/, PERMANENT],
];

/** Failures that the drivers report by themselves: `postgres` by a code, and `pg` by a message. */
const DRIVER_FAILURES: Table = [
  [/^CONNECT_TIMEOUT$|^timeout (expired|exceeded when trying to connect)$/, TIMED_OUT_UNSENT],
  [/^Connection terminated due to connection timeout$/, TIMED_OUT_UNSENT],
  [/^Query read timeout/, TIMED_OUT],
  [/^CONNECTION_(CLOSED|DESTROYED)$|^Connection terminated unexpectedly/, TRANSIENT],
  [/^Client has encountered a connection error/, TRANSIENT],
  [/^CONNECTION_ENDED$|^Connection terminated$|after calling end on the pool$/, PERMANENT],
  [/^Client was closed and is not queryable/, PERMANENT],
];

const SYNTAX: SqlSyntax = {
  // A comment that holds another is left in, and so is not known to be atomic.
  commentsAndQuotes:
    /\/\*[^/]*?(\/(?!\*)[^/]*?)*?\*\/|--[^\n]*|\be'[^'\\]*((\\.|'')[^'\\]*)*'?|'[^']*'?|"[^"]*"?|(?<tag>\$([a-z_]\w*)?\$).*?\k<tag>/gis,
  // Several statements are one transaction, DDL included, unless it is `CONCURRENTLY`. Only the last may commit.
  atomic:
    /^(?!.*\bconcurrently\b)((select|insert|update|delete|merge|with|lock|truncate|create|alter|drop|set|show|begin|start|savepoint|release|rollback)\b[^;]*(;|$))*(commit)?$/is,
};

function explain({ code, message, isAnswer }: DriverError): Classification | undefined {
  // `EPIPE` has five capitals too, but no digit.
  const isSqlstate = /^(?=.*\d)[0-9A-Z]{5}$/.test(code) && (isAnswer || /^\d/.test(code));
  return isSqlstate
    ? lookUp(SERVER_ERRORS, `${code} ${message}`)
    : lookUp(DRIVER_FAILURES, code, message);
}

/**
 * Knows PostgreSQL's SQLSTATE codes and lost connections, as `pg` and `postgres` report them, also
 * through Prisma, Sequelize, Knex, TypeORM, Drizzle and Kysely.
 * Retry whole transactions, under `withAtMostOnce()` if they write.
 *
 * @example new Executor().withRetries(10).withClassifier(postgresErrors).withAtMostOnce()
 */
export const postgresErrors: Classifier = /* @__PURE__ */ knowingEveryFailure((error) =>
  classifyDatabase(error, explain, SYNTAX),
);
