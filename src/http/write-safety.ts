import type { Failure } from '../errors/failure';
import { neverConnected } from './network-errors';
import { type AnyResponse, headerIn } from './response';

/** What the safety rules need to know of an attempt that failed. */
export interface SentRequest {
  /** In upper case. */
  readonly method: string;
  readonly headers: object;
  readonly body: unknown;
  /** False unless the client is known to have followed no redirect. */
  readonly direct: boolean;
}

/** A stream, a generator or the `form-data` package: a second send would be empty, or would hang. */
export function isOneShot(body: unknown): boolean {
  if (typeof body !== 'object' || !body) return false;
  const { pipe, getReader, next } = body as Record<string, unknown>;
  return Symbol.asyncIterator in body || typeof (pipe ?? getReader ?? next) === 'function';
}

/** Whether sending the request again can neither apply it twice nor send a different body. */
export function isSafeToResend(
  request: SentRequest,
  failure: Failure,
  response: AnyResponse | undefined,
  safeMethods: readonly string[],
): boolean {
  if (isOneShot(request.body)) return false;
  if (safeMethods.includes(request.method)) return true;
  if (headerIn(request.headers, 'idempotency-key')) return true;

  // After a redirect, a refusal is the second request's: the first may have been applied.
  if (!request.direct) return false;
  return response ? response.status === 408 || response.status === 429 : neverConnected(failure);
}
