import type { Classification } from '../errors/classifier';
import { causeOf, field, fieldAt, linksOf } from '../errors/links';
import { showsFirstConnection } from './first-connection';
import { classifyOverNetwork, isInnermost } from './network-errors';
import { mayHaveCommitted, type SqlSyntax } from './sql-statements';
import {
  CONFLICT,
  FORBIDDEN,
  lookUp,
  PERMANENT,
  RATE_LIMITED,
  ROLLED_BACK,
  type Table,
  textIn,
  TIMED_OUT,
  TIMED_OUT_UNSENT,
  TRANSIENT,
  UNAVAILABLE,
  withoutProof,
} from './table';

/** What a driver says of a failure, whichever ORM has passed it on. */
export interface DriverError {
  /** The driver's own code, or the SQLSTATE. */
  readonly code: string;
  /** The number that MySQL or its driver gives it. */
  readonly errno: number;
  /** Without the SQL that an ORM has put in front. */
  readonly message: string;
  /** Whether it is known to be the server's answer. */
  readonly isAnswer: boolean;
}

/** One database's meaning of a failure. */
export type Dialect = (error: DriverError) => Classification | undefined;

/** Failures of the ORMs themselves. Each pattern is tried on the name, the code and the message's last line. */
const ORM_FAILURES: Table = [
  [/^SequelizeConnectionAcquireTimeoutError /, TIMED_OUT_UNSENT],
  [/^SequelizeOptimisticLockError /, CONFLICT],
  [/^(Sequelize|PrismaClient)ValidationError /, PERMANENT],
  [/^KnexTimeoutError +Knex: Timeout acquiring a connection/, TIMED_OUT_UNSENT],
  [/^KnexTimeoutError /, TIMED_OUT],
  [/^QueryRunnerAlreadyReleasedError /, TRANSIENT], // TypeORM, after a lost connection
  [/^PrismaClient\w+ (P2024|P2028 Transaction API error: Unable to start)/, TIMED_OUT_UNSENT],
  [/^PrismaClient\w+ (P100[28]|P2028 .* expired transaction)/, TIMED_OUT],
  [/^PrismaClient\w+ P2034/, ROLLED_BACK],
  [/^PrismaClient\w+ P2037/, RATE_LIMITED],
  [/^PrismaClient\w+ P10(01|17)/, TRANSIENT],
  [/^PrismaClient\w+ P\d{4}/, PERMANENT],
];

/** What Prisma's driver adapters leave of a connection's error. */
const ADAPTER_FAILURES: Table = [
  [/^DatabaseNotReachable$/, UNAVAILABLE],
  [/^SocketTimeout$/, TIMED_OUT],
  [/^TlsConnectionError$/, FORBIDDEN],
  [/^/, TRANSIENT],
];

/** Where an ORM keeps the driver's error, if that is not its `cause`. */
function heldBy(error: unknown): unknown {
  // The parent of Sequelize's timeout is only its pool's.
  if (/^Sequelize(?!ConnectionAcquire)/.test(textIn(error, 'name'))) return field(error, 'parent');
  return fieldAt(error, 'meta.driverAdapterError') ?? field(error, 'driverError'); // Prisma, TypeORM
}

function explainAdapters(failure: unknown, dialect: Dialect): Classification | undefined {
  const [code, message] = [textIn(failure, 'originalCode'), textIn(failure, 'originalMessage')];
  const known = code && dialect({ code, errno: Number(code), message, isAnswer: true });
  return known || lookUp(ADAPTER_FAILURES, textIn(failure, 'kind'));
}

function explainDrivers(error: unknown, dialect: Dialect): Classification | undefined {
  const whole = textIn(error, 'message');
  const code = textIn(error, 'code');
  const errno = Number(field(error, 'errno'));
  const isAnswer = field(error, 'severity') !== undefined;
  // Knex puts the SQL first. A wrapper's message, such as Drizzle's, may end in the user's data.
  const message = isInnermost(error) ? (whole.split(' - ').at(-1) as string) : whole;
  const known = dialect({ code, errno, message, isAnswer });
  const restsOnPartOfText = message !== whole && !code && !errno;
  return known && restsOnPartOfText ? withoutProof(known) : known;
}

function explainOne(error: unknown, dialect: Dialect): Classification | undefined {
  const name = textIn(error, 'name');
  if (name === 'DriverAdapterError') return explainAdapters(causeOf(error), dialect);
  const lastLine = textIn(error, 'message').split('\n').at(-1) as string;
  const line = `${name} ${textIn(error, 'code')} ${lastLine}`;
  return lookUp(ORM_FAILURES, line) ?? explainDrivers(error, dialect);
}

/** The driver's error comes before what the ORM has made of it. */
function explain(error: unknown, dialect: Dialect): Classification | undefined {
  const held = heldBy(error);
  const explainLink = (link: unknown): Classification | undefined => explainOne(link, dialect);
  const byDriver = held ? classifyOverNetwork(held, explainLink, showsFirstConnection) : undefined;
  return byDriver ?? explainLink(error);
}

/** Classifies a database driver's error, as it stands or as an ORM has wrapped it. */
export function classifyDatabase(
  error: unknown,
  dialect: Dialect,
  syntax: SqlSyntax,
): Classification | undefined {
  const known = classifyOverNetwork(error, (link) => explain(link, dialect), showsFirstConnection);
  return known?.notApplied && mayHaveCommitted(linksOf(error), syntax)
    ? withoutProof(known)
    : known;
}
