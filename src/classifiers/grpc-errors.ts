import type { Classification, Kind } from '../errors/classifier';
import { codeOf, field, linksOf, quietly } from '../errors/links';
import { type KindTable, lookUp, textIn } from './by-text';

/** By status code. */
const KINDS: readonly (Kind | undefined)[] = [
  undefined, // OK
  'cancelled', // CANCELLED
  undefined, // UNKNOWN
  'permanent', // INVALID_ARGUMENT
  'timeout', // DEADLINE_EXCEEDED
  'permanent', // NOT_FOUND
  'permanent', // ALREADY_EXISTS
  'permanent', // PERMISSION_DENIED
  'throttled', // RESOURCE_EXHAUSTED
  'permanent', // FAILED_PRECONDITION
  'conflict', // ABORTED
  'permanent', // OUT_OF_RANGE
  'permanent', // UNIMPLEMENTED
  'transient', // INTERNAL, which is also how a reset stream is reported
  'transient', // UNAVAILABLE
  'permanent', // DATA_LOSS
  'permanent', // UNAUTHENTICATED
];

/** Statuses that the client makes up, and that mean something else than from a server. */
const LOCAL_FAILURES: KindTable = [
  [/message larger than max|^Request message serialization failure/, 'permanent'],
  [/^Call cancelled$/, 'transient'], // the connection was cut; a user's is "Cancelled on client"
];

/** A number as `code` is not enough: a `DOMException` has one too. */
function isStatus(error: unknown): boolean {
  const details = field(error, 'details') ?? field(error, 'rawMessage'); // grpc-js, or Connect
  return typeof codeOf(error) === 'number' && typeof details === 'string';
}

function pushbackIn(error: unknown): string | undefined {
  const metadata = field(error, 'metadata') as { get(key: string): unknown };
  const [value] = [quietly(() => metadata.get('grpc-retry-pushback-ms'))].flat();
  return typeof value === 'string' ? value : undefined;
}

/**
 * Knows gRPC's status codes, and a server's pushback, also where another error wraps them.
 *
 * @example new Executor().withRetries(3).withClassifier(grpcErrors)
 */
export function grpcErrors(error: unknown): Classification | undefined {
  const status = linksOf(error).find(isStatus);
  if (!status) return undefined;
  const local = lookUp(LOCAL_FAILURES, textIn(status, 'details'));
  const kind = local ?? KINDS[codeOf(status) as number];
  const pushback = pushbackIn(status);
  if (pushback === undefined) return kind && { kind };
  // A pushback that is negative or malformed means "do not retry".
  if (!/^\d+$/.test(pushback)) return { kind: 'permanent' };
  return { kind: kind ?? 'transient', retryAfter: Number(pushback) };
}
