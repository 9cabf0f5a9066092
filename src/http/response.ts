import { unwatchAbort, watchAbort } from '../engine/abort-watch';
import type { Scope } from '../engine/scope';

/** What a fetch `Response` and an axios response have in common. */
export interface AnyResponse {
  readonly status: number;
  readonly headers: object;
}

/** A failed attempt as HTTP callbacks see it. It has `response` if the server answered. */
export interface HttpError<R = Response> extends Error {
  readonly code?: string | undefined;
  readonly response?: R | undefined;
}

/** Stands for a response that its client did not reject, but whose status is a failure. */
export class ResponseError extends Error {
  override name = 'ResponseError';
  readonly status: number;

  constructor(readonly response: AnyResponse) {
    super(`Request failed with status code ${response.status}`);
    this.status = response.status;
  }
}

export function isResponse(value: unknown): value is AnyResponse {
  const response = value as Partial<AnyResponse> | undefined;
  return typeof response?.status === 'number' && !!response.headers;
}

/** The response that an error carries. Some SDKs put the status and headers on the error itself. */
export function responseOf(error: unknown): AnyResponse | undefined {
  const response = (error as HttpError<unknown> | undefined)?.response;
  return isResponse(response) ? response : isResponse(error) ? error : undefined;
}

/** Reads `Headers`, `AxiosHeaders` or a plain object. `name` must be in lower case. */
export function headerIn(headers: object, name: string): string | undefined {
  const value: unknown =
    'get' in headers && typeof headers.get === 'function'
      ? (headers as Headers).get(name)
      : Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1];
  return typeof value === 'string' || typeof value === 'number' ? String(value).trim() : undefined;
}

/** A web stream or a Node stream. */
interface Stream {
  cancel?(): Promise<void>;
  destroy?(): void;
  once?(event: 'close', listener: () => void): void;
}

function streamIn(response: AnyResponse): Stream | undefined {
  const { body, data } = response as { body?: Stream; data?: Stream };
  const stream = body ?? data;
  return typeof (stream?.cancel ?? stream?.destroy) === 'function' ? stream : undefined;
}

/** Frees the socket that an unread body holds. */
export function discard(response: AnyResponse): void {
  const stream = streamIn(response);
  if (stream?.cancel) {
    // Not awaited: it stays pending while a clone is unread, and rejects if a callback is reading.
    stream.cancel().catch(() => {});
  } else if (stream) {
    stream.destroy?.();
    // axios may have put a stream of its own in front, which does not pass the closing on.
    (response as { request?: Stream }).request?.destroy?.();
  }
}

const collected = /* @__PURE__ */ new FinalizationRegistry<() => void>((unlink) => unlink());

function link(signal: AbortSignal, scope: Scope): () => void {
  const follow = (): void => scope.abort(signal.reason);
  watchAbort(signal, follow);
  return () => unwatchAbort(signal, follow);
}

/**
 * An attempt with a time limit was sent with a signal of its own. The caller's signal must go on
 * reaching that one for as long as the body can be read, which a web stream does not announce.
 */
export function keepAbortable(response: AnyResponse, signal: AbortSignal, scope: Scope): void {
  const stream = streamIn(response);
  if (!stream) return;
  const unlink = link(signal, scope);
  if (stream.once) stream.once('close', unlink);
  else collected.register(stream, unlink);
}
