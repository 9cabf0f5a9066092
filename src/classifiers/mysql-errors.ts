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

/** By error number. Those from 45000 are made by MariaDB's connector. */
const NUMBERED_ERRORS: Table = [
  [/^(1213|1020|3101)$/, ROLLED_BACK], // a deadlock; a row that changed since the snapshot; a group's conflict
  [/^(1205|3572)$/, ROLLED_BACK], // a lock that was waited for too long, or not at all
  [/^(1040|1203|1226)$/, RATE_LIMITED], // too many connections, or too much use by one account
  [/^(1290|1792|1836)$/, UNAVAILABLE], // read-only, as a demoted primary is
  [/^(1044|1045|1698)$/, NO_ACCESS],
  [/^(1180|1181|3100)$/, FAILING_NO_RETRY], // a commit or a rollback whose fate is unknown
  [/^1317$/, CANCELLED], // KILL QUERY
  [/^(1969|3024|1159|1161)$/, TIMED_OUT], // a statement's limit; the network's
  [/^(1047|1053|1152|1158|1160|1184|1927|2006|2013|4031)$/, TRANSIENT], // a node that is not ready; a shutdown; a lost connection
  [/^(1021|103[078]|1041|1105|1114|1135|1637)$/, TRANSIENT], // resources, I/O, an internal error
  [/^450(12|28)$/, TIMED_OUT_UNSENT], // connecting; waiting for the pool
  [/^450(26|39|42)$/, TIMED_OUT],
  [/^450(01|04|09|11|13|19|6[01])$/, TRANSIENT], // a lost connection
  [/^/, PERMANENT],
];

/** What mysql2 reports by itself, by a code or a message. */
const DRIVER_FAILURES: Table = [
  [/^PROTOCOL_CONNECTION_LOST$/, TRANSIENT],
  // This may be the answer to the ROLLBACK that follows a lost COMMIT, so it proves nothing.
  [/^Can't (add new command when connection is|write) in closed state$/, TRANSIENT],
  [/^PROTOCOL_SEQUENCE_TIMEOUT$/, TIMED_OUT],
  [
    /^POOL_(CONNLIMIT|ENQUEUELIMIT)$|^(No connections available|Queue limit reached)\.$/,
    RATE_LIMITED,
  ],
  [/^POOL_NONEONLINE$/, UNAVAILABLE],
  [/^Pool is closed\.$/, PERMANENT],
];

const SYNTAX: SqlSyntax = {
  // The server runs what is in a comment that starts with `/*!` or `/*M!`, so those are left in.
  commentsAndQuotes:
    /\/\*(?!M?!).*?\*\/|(--\s|#)[^\n]*|'[^'\\]*(\\.[^'\\]*)*'?|"[^"\\]*(\\.[^"\\]*)*"?|`[^`]*`?/gs,
  // One statement, since each of several commits by itself. `BEGIN NOT ATOMIC` starts a program.
  atomic:
    /^((select|insert|update|delete|replace|with|show|savepoint|release|rollback|start\s+transaction|set\s+(session\s+)?transaction)\b[^;]*|begin|commit)$/i,
};

/** A system error has an `errno` too, which is negative. */
const FIRST_NUMBER = 1000;

function explain({ code, errno, message }: DriverError): Classification | undefined {
  return errno >= FIRST_NUMBER
    ? lookUp(NUMBERED_ERRORS, String(errno))
    : lookUp(DRIVER_FAILURES, code, message);
}

/**
 * Knows the errors and lost connections of MySQL and MariaDB, as mysql2 and MariaDB's connector report
 * them, also through Prisma, Sequelize, Knex, TypeORM, Drizzle and Kysely.
 * Retry whole transactions, under `withAtMostOnce()` if they write.
 *
 * @example new Executor().withRetries(10).withClassifier(mysqlErrors).withAtMostOnce()
 */
export const mysqlErrors: Classifier = /* @__PURE__ */ knowingEveryFailure((error) =>
  classifyDatabase(error, explain, SYNTAX),
);
