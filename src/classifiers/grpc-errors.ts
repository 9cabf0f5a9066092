import type { Classification } from '../errors/classifier';
import { causeOf, codeOf, field, linksOf, quietly } from '../errors/links';
import { classifyOverNetwork } from './network-errors';
import {
  CANCELLED,
  FAILING_NO_RETRY,
  FORBIDDEN,
  lookUp,
  NO_ACCESS,
  PERMANENT,
  RATE_LIMITED,
  ROLLED_BACK,
  type Table,
  textIn,
  THROTTLED,
  TIMED_OUT,
  TRANSIENT,
  UNAVAILABLE,
} from './table';

/** By status code. */
const CODES: readonly (Classification | undefined)[] = [
  undefined, // OK
  CANCELLED,
  undefined, // UNKNOWN
  PERMANENT, // INVALID_ARGUMENT
  TIMED_OUT, // DEADLINE_EXCEEDED
  PERMANENT, // NOT_FOUND
  PERMANENT, // ALREADY_EXISTS
  FORBIDDEN, // PERMISSION_DENIED
  RATE_LIMITED, // RESOURCE_EXHAUSTED
  PERMANENT, // FAILED_PRECONDITION
  ROLLED_BACK, // ABORTED
  PERMANENT, // OUT_OF_RANGE
  PERMANENT, // UNIMPLEMENTED
  TRANSIENT, // INTERNAL, which is also how a reset stream is reported
  TRANSIENT, // UNAVAILABLE, which is also how a dropped connection is
  PERMANENT, // DATA_LOSS
  NO_ACCESS, // UNAUTHENTICATED
];

/** Statuses that a gRPC library makes up, and that mean something else than from a handler. */
const LIBRARY_FAILURES: Table = [
  [/message larger than max|size (\d+ )?(is )?larger than/, PERMANENT],
  [/^Request message serialization failure|^Response message parsing error/, PERMANENT],
  [/^Error (de)?serializing (request|response)|^(parse|serialize) binary: /, PERMANENT],
  [/^Failed to decompress|^No message received$/, PERMANENT],
  [/^Call cancelled$|error code CANCEL /, TRANSIENT], // a cut; a user's is "Cancelled on client"
  [/^Bandwidth exhausted|error code ENHANCE_YOUR_CALM/, THROTTLED], // may come after the work
  [/^(\w+: )?No connection established|^Name resolution failed/, UNAVAILABLE],
  [/^Stream refused by server$|error code REFUSED_STREAM/, UNAVAILABLE],
];

/** A number as `code` is not enough: a `DOMException` has one too. */
function isStatus(error: unknown): boolean {
  const details = field(error, 'rawMessage') ?? field(error, 'details'); // Connect, or grpc-js
  return typeof codeOf(error) === 'number' && typeof details === 'string';
}

function pushbackIn(error: unknown): string | undefined {
  const metadata = field(error, 'metadata') as { get(key: string): unknown };
  const [value] = [quietly(() => metadata.get('grpc-retry-pushback-ms'))].flat();
  return typeof value === 'string' ? value : undefined;
}

function explain(status: unknown): Classification | undefined {
  if (!isStatus(status)) return undefined;
  const byCode = CODES[codeOf(status) as number];
  const details = textIn(status, 'rawMessage') || textIn(status, 'details');
  const known = lookUp(LIBRARY_FAILURES, details) ?? byCode;
  // Connect gives a code of its own to a failed connection: a reset is ABORTED, for example.
  if (known !== PERMANENT && causeOf(status)) {
    const lost = classifyOverNetwork(causeOf(status), () => undefined);
    return lost ?? (known === ROLLED_BACK ? TRANSIENT : known);
  }

  const pushback = pushbackIn(status);
  if (pushback === undefined) return known;
  if (/^\d+$/.test(pushback)) return { ...(known ?? TRANSIENT), retryAfter: Number(pushback) };
  // A pushback that is negative or malformed means "do not retry".
  return known?.kind === 'permanent' ? known : FAILING_NO_RETRY;
}

/**
 * Knows gRPC's status codes and a server's pushback, as grpc-js and Connect report them, also where
 * another error wraps them.
 *
 * @example new Executor().withRetries(3).withClassifier(grpcErrors)
 */
export function grpcErrors(error: unknown): Classification | undefined {
  return linksOf(error).some(isStatus) ? classifyOverNetwork(error, explain) : undefined;
}
