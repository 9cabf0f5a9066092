import { type AttemptContext, run, type Run } from '../engine/doors/calls';
import type { Failure } from '../errors/failure';
import { isOneShot } from '../responses/one-shot';
import { ClientCall } from './client-call';
import { snapshotInit } from './fetch-snapshot';
import type { HttpSettings } from './options';
import { isMemoised, isRequest, RequestInput } from './request-input';
import { isDirect, type SentRequest } from './write-safety';

/** The next attempt of a request, as `beforeRetry` may change it. */
export interface FetchRequest {
  url: string;
  headers: Headers;
  readonly method: string;
  /** The `body` of the init, if it has one. */
  readonly body: BodyInit | null | undefined;
}

export type Fetch = (input: RequestInfo | URL, init?: RequestInit) => Promise<Response>;

function signalOf(
  input: RequestInfo | URL,
  init: RequestInit | undefined,
): AbortSignal | undefined {
  if (init?.signal !== undefined) return init.signal ?? undefined;
  return isRequest(input) ? input.signal : undefined;
}

/** The first answer has met the request's own conditions, which could now only turn the rest away. */
function withRange(headers: Headers, range: Record<string, string>): Record<string, string> {
  const others = [...headers].filter(([name]) => !/^if-(none-match|modified-since)$/.test(name));
  return { ...Object.fromEntries(others), ...range };
}

export class FetchCall extends ClientCall<Response, FetchRequest> {
  readonly given: RequestInput | undefined;
  private readonly firstUrl: string;
  private readonly snapshot: RequestInit | undefined;
  /** What the next attempt is sent from, once anything has needed that. */
  private next: FetchRequest | undefined = undefined;

  constructor(
    settings: HttpSettings,
    private readonly fetch: Fetch,
    private readonly input: RequestInfo | URL,
    private readonly init: RequestInit | undefined,
  ) {
    super(settings, signalOf(input, init));
    this.snapshot = init ? snapshotInit(init) : undefined;
    this.given = isRequest(input)
      ? new RequestInput(input, (init?.body ?? null) !== null)
      : undefined;
    this.firstUrl =
      typeof input === 'string' ? input : (this.given?.original.url ?? (input as URL).toString());
  }

  respond(): Promise<Response> {
    return run(this, this.runner);
  }

  readonly send = (context: AttemptContext): Promise<Response> => {
    if (context.attempt > 1 || context.hedged) return this.sendAgain(context.signal);
    const { fetch, input, init, given, snapshot } = this;
    // A gate may have held the request back, while its caller changed the arguments. And headers
    // that came from an iterator were used up by the snapshot.
    const asGiven =
      !this.settings.policy.gate &&
      !given?.spare &&
      !(init?.headers as Iterator<unknown> | undefined)?.next;
    if (asGiven && !context.scope) return fetch(input, init);

    const signal = context.scope ? context.signal : this.signal;
    return fetch(given?.sendable ?? this.firstUrl, {
      ...given?.carriedOver(false),
      ...snapshot,
      signal,
    });
  };

  /** It always has a signal, which is what takes it past a fetch that memoises, as Next.js's does. */
  async sendAgain(signal: AbortSignal, range?: Record<string, string>): Promise<Response> {
    const { fetch, given, snapshot } = this;
    const { url, headers } = this.request;
    const byUrl = !given || url !== this.firstUrl || isMemoised(given.original);
    const body = given?.spare ? await given.readBody() : snapshot?.body;
    return fetch(byUrl ? url : given.sendable, {
      ...given?.carriedOver(byUrl),
      ...snapshot,
      headers: range ? withRange(headers, range) : this.inCallersShape(headers),
      body,
      signal,
    });
  }

  async prepare(lastError: unknown): Promise<void> {
    if (!this.settings.beforeRetry) return;
    const request = { ...this.request };
    await this.callBeforeRetry(request, lastError);
    const url = String(request.url);
    if (url !== this.firstUrl) this.given?.checkMovable(url, this.snapshot);
    this.next = { ...this.request, url, headers: new Headers(request.headers) };
  }

  protected statusOf(response: Response): number {
    return response.status;
  }

  protected get url(): string {
    return this.next?.url ?? this.firstUrl;
  }

  protected get request(): FetchRequest {
    const { firstUrl: url, snapshot, given, method } = this;
    return (this.next ??= {
      url,
      method,
      body: snapshot?.body,
      headers: new Headers(snapshot?.headers ?? given?.headers),
    });
  }

  protected get sent(): SentRequest {
    const { snapshot, given, next } = this;
    const headers = next?.headers ?? snapshot?.headers ?? given?.headers ?? {};
    return {
      method: this.method,
      headers: Array.isArray(headers) ? Object.fromEntries(headers) : headers,
      oneShot: !!given?.isStreamed || isOneShot(snapshot?.body),
    };
  }

  protected wasDirect(_: Failure, { value: response }: Run<Response>): boolean {
    if (response) return isDirect(response, this.url);
    return (this.snapshot?.redirect ?? this.given?.original.redirect ?? 'follow') !== 'follow';
  }

  protected get method(): string {
    return (this.snapshot?.method ?? this.given?.original.method ?? 'GET').toUpperCase();
  }

  /** A `fetch` that wraps another may spread the headers, which would empty a `Headers`. */
  private inCallersShape(headers: Headers): HeadersInit {
    const own = this.snapshot?.headers;
    if (own ? Array.isArray(own) : this.given) return headers;
    return own && !this.settings.beforeRetry ? own : Object.fromEntries(headers);
  }
}
