import type { AttemptContext } from '../engine/attempt-context';
import type { Failure } from '../errors/failure';
import { isLimited } from '../policy';
import { propertiesOf, snapshotInit } from './fetch-snapshot';
import type { HttpCall } from './http-execution';
import type { HttpSettings } from './options';
import type { AnyResponse } from './response';
import { isOneShot, isSafeToResend } from './write-safety';

/** The next attempt of a request, as `beforeRetry` may change it. */
export interface FetchRequest {
  url: string;
  headers: Headers;
  readonly method: string;
}

export type Fetch = (input: RequestInfo | URL, init?: RequestInit) => Promise<Response>;

/** What a retry is sent from. */
interface Resend extends FetchRequest {
  body: BodyInit | null | undefined;
  /** Holds a `Request`'s body until `prepare` has read it. */
  unread?: Request | undefined;
}

function isRequest(input: RequestInfo | URL): input is Request {
  return typeof input === 'object' && 'clone' in input;
}

/**
 * Moves a `Request`'s body into a new one, unless it was made from a stream. The standard forbids
 * `no-cors` for just those, and offers no other way to tell.
 */
function unlessStreamed(request: Request): Request | undefined {
  try {
    return new Request(request, { method: 'POST', mode: 'no-cors' });
  } catch {
    return undefined;
  }
}

export class FetchCall implements HttpCall<Response> {
  readonly signal: AbortSignal | undefined;
  private readonly url: string;
  private readonly init: RequestInit | undefined;
  private readonly snapshot: RequestInit | undefined;
  private readonly spare: Request | undefined;
  private resend: Resend | undefined = undefined;

  constructor(
    readonly settings: HttpSettings,
    private readonly fetch: Fetch,
    private readonly input: RequestInfo | URL,
    init: RequestInit | undefined,
  ) {
    const request = isRequest(input) ? input : undefined;
    this.signal = (init?.signal === undefined ? request?.signal : init.signal) ?? undefined;
    this.url = request
      ? request.url
      : typeof input === 'string'
        ? input
        : (input as URL).toString();
    this.snapshot = init ? snapshotInit(init) : undefined;
    // Headers that came from an iterator have just been used up.
    this.init = isOneShot(init?.headers) ? this.snapshot : init;
    this.spare = request && (request.bodyUsed ? request : request.clone());
  }

  send(context: AttemptContext): Promise<Response> {
    const { fetch } = this;
    const limited = isLimited(this.settings.policy);
    if (!this.resend && !limited) return fetch(this.input, this.init);
    return this.sendCopy(limited ? context.signal : this.signal);
  }

  private sendCopy(signal: AbortSignal | undefined): Promise<Response> {
    const { fetch, input, resend, spare } = this;
    const moved = resend && resend.url !== this.url;
    const init: RequestInit = {
      // Passing any init resets these two, and a new URL leaves the whole `Request` behind.
      ...(spare && { referrer: spare.referrer, referrerPolicy: spare.referrerPolicy }),
      ...(spare && moved && propertiesOf(spare)),
      ...this.snapshot,
      ...(resend && { headers: this.inCallersShape(resend.headers), body: resend.body }),
      signal,
    };
    return fetch(resend && (moved || !spare) ? resend.url : input, init);
  }

  responseIn(response: Response): Response {
    return response;
  }

  isSafeToResend(failure: Failure, response: AnyResponse | undefined): boolean {
    const { method, headers, body } = (this.resend ??= this.firstResend());
    const follows = (this.snapshot?.redirect ?? this.spare?.redirect ?? 'follow') === 'follow';
    const direct = response ? !(response as Response).redirected : !follows;
    const sent = { method, headers, body, direct };
    return isSafeToResend(sent, failure, response, this.settings.methods);
  }

  async prepare(error: unknown): Promise<void> {
    const resend = this.resend as Resend;
    if (resend.unread) resend.body = await resend.unread.arrayBuffer();
    resend.unread = undefined;

    const { beforeRetry } = this.settings;
    if (!beforeRetry) return;
    const request = { url: resend.url, method: resend.method, headers: resend.headers };
    await beforeRetry(request, error);
    resend.url = String(request.url);
    resend.headers = new Headers(request.headers);
  }

  /** A `fetch` that wraps another may spread the headers, which would empty a `Headers`. */
  private inCallersShape(headers: Headers): HeadersInit {
    const given = this.snapshot?.headers;
    if (given ? Array.isArray(given) : this.spare) return headers;
    return given && !this.settings.beforeRetry ? given : Object.fromEntries(headers);
  }

  private firstResend(): Resend {
    const { url, snapshot, spare } = this;
    const method = (snapshot?.method ?? spare?.method ?? 'GET').toUpperCase();
    const headers = new Headers(snapshot?.headers ?? spare?.headers);
    const body = snapshot?.body;
    const hasOwnBody = spare && spare.body !== null && method !== 'GET' && method !== 'HEAD';
    if (!hasOwnBody || (body !== undefined && body !== null)) return { url, method, headers, body };

    const unread = unlessStreamed(spare);
    return { url, method, headers, body: unread ? undefined : spare.body, unread };
  }
}
