import type { Classification, Kind } from '../errors/classifier';
import { field } from '../errors/links';
import { type KindTable, lookUp, textIn } from './by-text';
import { classifyOverNetwork } from './network-errors';

const SQLSTATES: KindTable = [
  [/^(40002|40003|08007|08P01)$/, 'permanent'], // a constraint; a commit whose fate is unknown; a bug
  [/^40|^55P03$|^55006$/, 'conflict'], // serialization, deadlock; a lock or an object in use
  [/^53300$/, 'throttled'], // too many connections
  [/^(25P0[34])$/, 'timeout'], // a transaction outlasted its limit
  [/^(08|53|58)|^57P0[1235]$/, 'transient'], // connection, resources, I/O; shutdown and start-up
  [/^25006$/, 'transient'], // read-only: a primary that has been demoted
  [/^XX/, 'transient'], // an internal error, which is no sign of health
  [/^/, 'permanent'],
];

/** Failures that the drivers report by themselves: `postgres` by a code, and `pg` by a message. */
const DRIVER_FAILURES: KindTable = [
  [
    /^CONNECT_TIMEOUT$|^Query read timeout|^timeout (expired|exceeded)|connection timeout$/,
    'timeout',
  ],
  [/^CONNECTION_(CLOSED|DESTROYED)$|^Connection terminated unexpectedly/, 'transient'],
  [/^Client has encountered a connection error/, 'transient'],
  [/^CONNECTION_ENDED$|^Connection terminated$|after calling end on the pool$/, 'permanent'],
  [/^Client was closed and is not queryable/, 'permanent'],
];

function kindOf(error: unknown): Kind | undefined {
  const [code, message] = [textIn(error, 'code'), textIn(error, 'message')];
  // `EPIPE` has five capitals too, but no digit.
  const isSqlstate =
    /^(?=.*\d)[0-9A-Z]{5}$/.test(code) && (field(error, 'severity') ?? /^\d/.test(code));
  if (!isSqlstate) return lookUp(DRIVER_FAILURES, code, message);
  // One code serves a statement timeout and a user's cancel, and only English tells them apart.
  if (code === '57014') return /user request/.test(message) ? 'cancelled' : 'timeout';
  return lookUp(SQLSTATES, code);
}

/**
 * Knows PostgreSQL's SQLSTATE codes and lost connections, as `pg` and `postgres` report them, also
 * where an ORM wraps them. Retry whole transactions: a lost connection may have committed.
 *
 * @example new Executor().withRetries(10).withClassifier(postgresErrors)
 */
export function postgresErrors(error: unknown): Classification | undefined {
  return classifyOverNetwork(error, kindOf);
}
