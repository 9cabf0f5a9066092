import type { Classification } from '../errors/classifier';
import { causeOf, codeOf, field, linksOf, quietly } from '../errors/links';
import { showsFirstConnection } from './first-connection';
import { classifyOverNetwork } from './network-errors';
import {
  CANCELLED,
  CONFLICT,
  FAILING_NO_RETRY,
  FORBIDDEN,
  lookUp,
  PERMANENT,
  type Table,
  textIn,
  THROTTLED,
  TIMED_OUT,
  TRANSIENT,
  UNAVAILABLE,
  withoutProof,
} from './table';

/**
 * By status code. None is a proof: a handler may pass on what it got from another service after it
 * has written, and a server's library says RESOURCE_EXHAUSTED of a reply that is too large.
 */
const CODES: readonly (Classification | undefined)[] = [
  undefined, // OK
  CANCELLED,
  undefined, // UNKNOWN
  PERMANENT, // INVALID_ARGUMENT
  TIMED_OUT, // DEADLINE_EXCEEDED
  PERMANENT, // NOT_FOUND
  PERMANENT, // ALREADY_EXISTS
  FORBIDDEN, // PERMISSION_DENIED
  THROTTLED, // RESOURCE_EXHAUSTED
  PERMANENT, // FAILED_PRECONDITION
  CONFLICT, // ABORTED
  PERMANENT, // OUT_OF_RANGE
  PERMANENT, // UNIMPLEMENTED
  TRANSIENT, // INTERNAL, which is also how a reset stream is reported
  TRANSIENT, // UNAVAILABLE, which is also how a dropped connection is
  PERMANENT, // DATA_LOSS
  FORBIDDEN, // UNAUTHENTICATED
];

/** Statuses that a gRPC library makes up, and that mean something else than from a handler. */
const LIBRARY_FAILURES: Table = [
  [/message larger than max|size (\d+ )?(is )?larger than|exceeds (send|read)MaxBytes/, PERMANENT],
  [/^Request message serialization failure|^Response message parsing error/, PERMANENT],
  [/^Error (de)?serializing (request|response)|^(parse|serialize) binary: /, PERMANENT],
  [/^Failed to decompress|^No message received$/, PERMANENT],
  [/^Call cancelled$|error code CANCEL /, TRANSIENT], // a cut; a user's is "Cancelled on client"
  [/^Bandwidth exhausted|error code ENHANCE_YOUR_CALM/, THROTTLED], // may come after the work
  [/^(\w+: )?No connection established|^Name resolution failed/, UNAVAILABLE],
  [/^Stream refused by server$|^http\/2 stream closed with error code REFUSED_STREAM/, UNAVAILABLE],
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

/** A status that came from a server has that server's headers, so it may have been passed on. */
function isLocal(error: unknown): boolean {
  const metadata = field(error, 'metadata') as Headers & { getMap?(): object };
  const names = quietly(() => (metadata.getMap ? Object.keys(metadata.getMap()) : [...metadata]));
  return !names?.length;
}

function explain(status: unknown): Classification | undefined {
  if (!isStatus(status)) return undefined;
  const byCode = CODES[codeOf(status) as number];
  const details = textIn(status, 'rawMessage') || textIn(status, 'details');
  const found = lookUp(LIBRARY_FAILURES, details) ?? byCode;
  const known = found?.notApplied && !isLocal(status) ? withoutProof(found) : found;
  // Connect gives a code of its own to a failed connection: a reset is ABORTED, for example.
  if (known !== PERMANENT && causeOf(status)) {
    const lost = classifyOverNetwork(causeOf(status), () => undefined, showsFirstConnection);
    return lost ?? (known === CONFLICT ? TRANSIENT : known);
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
  return linksOf(error).some(isStatus)
    ? classifyOverNetwork(error, explain, showsFirstConnection)
    : undefined;
}
