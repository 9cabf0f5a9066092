import { closeStream, isStream, type Stream } from '../close-unread';
import { partsOf, type Scope } from '../signals/scope';
import { field } from '../errors/links';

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

  constructor(
    readonly response: unknown,
    readonly status: number,
  ) {
    super(`Request failed with status code ${status}`);
  }
}

/** The body, if that may still be arriving. Node's own response is its body. */
function streamIn(response: unknown): Stream | undefined {
  const body = field(response, 'body') ?? field(response, 'data') ?? response;
  return isStream(body) && !body.destroyed ? body : undefined;
}

/** A server that has answered may read no more, which would leave axios sending for ever. */
export function endUpload(response: unknown): void {
  const request = field(response, 'request');
  if (field(request, 'writableFinished') !== false) return;
  closeStream(request);
  closeStream(field(field(response, 'config'), 'data'));
}

const clonesOf = /* @__PURE__ */ new WeakMap<object, Response[]>();

/**
 * Keeps the clones that callbacks make for as long as the response. Node 20 cancels a body when a
 * clone of it is collected, and an unread clone holds the socket.
 */
export function trackClones(response: unknown, clones: Response[] = []): void {
  const clone = field(response, 'clone') as Response['clone'] | undefined;
  const isResponse = typeof clone === 'function' && field(response, 'bodyUsed') !== undefined;
  if (!isResponse || clonesOf.has(response as Response)) return;
  clonesOf.set(response as Response, clones);
  const value = (): Response => {
    const copy = clone.call(response);
    clones.push(copy);
    trackClones(copy, clones);
    return copy;
  };
  Reflect.defineProperty(response as Response, 'clone', {
    value,
    configurable: true,
    writable: true,
  });
}

/** Frees the socket that a response holds. */
export function discard(response: unknown): void {
  const stream = streamIn(response);
  endUpload(response);
  if (!stream) return;
  closeStream(stream);
  for (const clone of clonesOf.get(response as Response) ?? []) closeStream(clone.body);
  // axios may have put a stream of its own in front, which does not pass the closing on.
  if (stream.pipe) closeStream(field(response, 'request'));
}

/** Discards a response, unless its body is being read or `result` passes it on. */
export function discardUnlessIn(response: unknown, result: unknown): void {
  const stream = streamIn(response);
  const isPassedOn = [result, ...partsOf(result)].some(
    (part) => part === response || (stream && part === stream),
  );
  if (!isPassedOn && !field(stream, 'readableFlowing')) discard(response);
}

/** Lets the caller's abort through `scope` for as long as the body can be read. */
export function keepAbortable(response: unknown, scope: Scope): void {
  const stream = streamIn(response);
  if (!stream) return scope.close();
  scope.closeAfter(response);
  if (stream.pipe) stream.on('close', () => scope.close());
}
