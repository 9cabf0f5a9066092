import type { Classification } from '../errors/classifier';
import { field } from '../errors/links';
import { classifyOverNetwork } from './network-errors';
import {
  CANCELLED,
  FAILING_NO_RETRY,
  lookUp,
  NO_ACCESS,
  PERMANENT,
  RATE_LIMITED,
  ROLLED_BACK,
  type Table,
  textIn,
  TIMED_OUT,
  TIMED_OUT_UNSENT,
  TRANSIENT,
  UNAVAILABLE,
} from './table';

/** Each pattern is tried on the SQLSTATE and the message: `40001 could not serialize access`. */
const SERVER_ERRORS: Table = [
  // PgBouncer gives one code to all of its own failures.
  [/^08P01 no more connections allowed|^08P01 .*too many servers/, RATE_LIMITED],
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
  [/^57014 .*user request/, CANCELLED],
  [/^(57014|25P0[34])/, TIMED_OUT], // a statement or a transaction outlasted its limit
  [/^(08|53|58|57P0[125])/, TRANSIENT], // connection, resources, I/O, shutdown
  [/^XX/, TRANSIENT], // an internal error, which is no sign of health
  [/^/, PERMANENT],
];

/** Failures that the drivers report by themselves: `postgres` by a code, and `pg` by a message. */
const DRIVER_FAILURES: Table = [
  [/^CONNECT_TIMEOUT$|^timeout (expired|exceeded)|connection timeout$/, TIMED_OUT_UNSENT],
  [/^Query read timeout/, TIMED_OUT],
  [/^CONNECTION_(CLOSED|DESTROYED)$|^Connection terminated unexpectedly/, TRANSIENT],
  [/^Client has encountered a connection error/, TRANSIENT],
  [/^CONNECTION_ENDED$|^Connection terminated$|after calling end on the pool$/, PERMANENT],
  [/^Client was closed and is not queryable/, PERMANENT],
];

function explain(error: unknown): Classification | undefined {
  const [code, message] = [textIn(error, 'code'), textIn(error, 'message')];
  // `EPIPE` has five capitals too, but no digit.
  const isSqlstate =
    /^(?=.*\d)[0-9A-Z]{5}$/.test(code) && (field(error, 'severity') ?? /^\d/.test(code));
  return isSqlstate
    ? lookUp(SERVER_ERRORS, `${code} ${message}`)
    : lookUp(DRIVER_FAILURES, code, message);
}

/**
 * Knows PostgreSQL's SQLSTATE codes and lost connections, as `pg` and `postgres` report them, also
 * where an ORM wraps them. Retry whole transactions, under `withAtMostOnce()` if they write.
 *
 * @example new Executor().withRetries(10).withClassifier(postgresErrors).withAtMostOnce()
 */
export function postgresErrors(error: unknown): Classification | undefined {
  return classifyOverNetwork(error, explain);
}
