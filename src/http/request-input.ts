import { badInput } from '../check';
import { closeStream } from '../close-unread';
import { field, quietly } from '../errors/links';
import { propertiesOf } from './fetch-snapshot';

type Init = RequestInit & { dispatcher?: unknown };

export function isRequest(input: RequestInfo | URL): input is Request {
  return typeof input === 'object' && 'clone' in input;
}

/** Next.js folds an init into a `Request`, and then memoises a read as if it had no signal. */
export function isMemoised({ method }: Request): boolean {
  return (method === 'GET' || method === 'HEAD') && !!field(globalThis.fetch, '__nextPatched');
}

/** A `Request` from a package, such as undici's, is known only to its own constructor. */
function classOf(request: Request): typeof Request {
  const own = request.constructor as typeof Request;
  return request instanceof Request ? Request : own;
}

/**
 * Moves a `Request`'s body into a new one, unless it was made from a stream, which is left as it
 * is. The standard forbids `no-cors` for just those, and offers no other way to tell.
 */
function unlessStreamed(request: Request): Request | undefined {
  const { method, headers, mode, body } = request;
  if (body && !body.getReader) return undefined;
  const OwnRequest = classOf(request);
  const moved = quietly(() => new OwnRequest(request, { method: 'POST', mode: 'no-cors' }));
  const usableMode = mode === 'navigate' ? 'same-origin' : mode;
  return moved && new OwnRequest(moved, { method, headers, mode: usableMode });
}

function dispatcherIn(request: Request): unknown {
  const key = Object.getOwnPropertySymbols(request).find((key) => key.description === 'dispatcher');
  return key && Reflect.get(request, key);
}

/** Whether this kind of `Request` takes a dispatcher, and then keeps it where we cannot look. */
function hidesDispatcher(request: Request): boolean {
  let taken = false;
  const probe = new (classOf(request))(request.url, {
    get dispatcher() {
      return (taken = true);
    },
  } as Init);
  return taken && !dispatcherIn(probe);
}

/** A `Request` given to fetch, and what it takes to send it more than once. */
export class RequestInput {
  /** What is given to fetch, since it may hold more than it shows, such as a dispatcher. */
  readonly sendable: Request;
  readonly headers: [string, string][];
  /** Whether its body is a stream, or cannot be told from one. */
  readonly isStreamed: boolean;
  /** Holds a copy of any other body, until a second send reads it. */
  readonly spare: Request | undefined;
  private bytes: Promise<ArrayBuffer> | undefined = undefined;

  constructor(
    readonly original: Request,
    bodyIsReplaced: boolean,
  ) {
    const { method, body } = original;
    const hasBody = !bodyIsReplaced && body !== null && method !== 'GET' && method !== 'HEAD';
    const whole = hasBody ? unlessStreamed(original) : undefined;
    this.headers = [...original.headers];
    this.sendable = whole ?? original;
    this.spare = whole?.clone();
    this.isStreamed = hasBody && !whole;
  }

  readBody(): Promise<ArrayBuffer> | undefined {
    return (this.bytes ??= this.spare?.arrayBuffer());
  }

  /** Any init resets the referrer, and a plain URL leaves the whole `Request` behind. */
  carriedOver(byUrl: boolean): Init {
    const { original } = this;
    if (!byUrl) return { referrer: original.referrer, referrerPolicy: original.referrerPolicy };
    const dispatcher = dispatcherIn(original);
    return { ...propertiesOf(original), ...(!!dispatcher && { dispatcher }) };
  }

  /** A retry must travel as the first attempt did, and not past a proxy or a mock. */
  checkMovable(url: string, init: Init | undefined): void {
    if (!init?.dispatcher && hidesDispatcher(this.original)) {
      const expected = 'the same URL, since this runtime hides the dispatcher of a Request';
      badInput('beforeRetry: request.url', `${expected} (give fetch a URL and an init)`, url);
    }
  }

  close(): void {
    closeStream(this.spare?.body);
  }
}
