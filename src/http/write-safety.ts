import { headerIn } from '../classifiers/headers';
import { plainHttpErrors } from '../classifiers/plain-http-errors';
import type { Failure } from '../errors/failure';
import { field, quietly } from '../errors/links';
import type { StoppedBy } from '../observe/events';

/** What the safety rules need to know of a request. */
export interface SentRequest {
  /** In upper case. */
  readonly method: string;
  readonly headers: object;
  /** Whether its body can be sent only once. */
  readonly oneShot: boolean;
}

/** What a missing or mistaken value turns into as a header. */
const NO_KEY = /^(|""|undefined|null|NaN|true|false|\[object .*\])$/;

/** Only the platform's own `Blob` is known to give its bytes afresh each time. */
function isFileLike(value: unknown): boolean {
  const stream = field(value, 'stream');
  return typeof stream === 'function' && stream !== field(globalThis.Blob?.prototype, 'stream');
}

/** A stream, a generator or the `form-data` package: a second send would be empty, or would hang. */
export function isOneShot(body: unknown): boolean {
  if (typeof body !== 'object' || !body) return false;
  if (field(body, Symbol.toStringTag) === 'FormData') {
    const parts = quietly(() => [...(body as FormData).values()]);
    return parts?.some(isOneShot) ?? true;
  }
  const readers = [Symbol.asyncIterator, 'pipe', 'getReader', 'next'];
  return isFileLike(body) || readers.some((key) => typeof field(body, key) === 'function');
}

/** Whether a response is known to be from the URL that was asked. A polyfill's does not say. */
export function isDirect({ redirected, type, url }: Response, asked: string): boolean {
  // One that a wrapper has rebuilt always denies a redirect, but may have kept its URL.
  const rebuilt = type === 'default' && !!url;
  return (
    redirected === false &&
    !(rebuilt && quietly(() => new URL(asked, url).href.split('#')[0]) !== url)
  );
}

export function hasIdempotencyKey({ headers }: SentRequest): boolean {
  return !NO_KEY.test(headerIn(headers, 'idempotency-key') ?? '');
}

/**
 * Says no if sending the request again could apply it twice, or send a different body. `direct` is
 * false unless the client is known to have followed no redirect.
 */
export function vetoResend(
  request: SentRequest,
  direct: boolean,
  failure: Failure,
  safeMethods: readonly string[],
): StoppedBy | undefined {
  if (request.oneShot) return 'spent-body';
  if (safeMethods.includes(request.method) || hasIdempotencyKey(request)) return undefined;

  // The user's own classifier may have answered first, and said nothing of this.
  const notApplied =
    failure.classification.notApplied ?? plainHttpErrors(failure.error)?.notApplied;
  // After a redirect, a refusal is the second request's: the first may have been applied.
  return notApplied && direct ? undefined : 'unsafe-write';
}
