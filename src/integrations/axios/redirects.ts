import type { InternalAxiosRequestConfig } from 'axios';
import { propertiesOf } from '../../http/fetch-snapshot';
import { isMemoised, isRequest } from '../../http/request-input';
import { isDirect } from '../../http/write-safety';

type Env = NonNullable<InternalAxiosRequestConfig['env']>;
type Fetch = NonNullable<Env['fetch']>;

/** The `request` of an axios error or response, whichever adapter made it. */
interface AdapterRequest {
  /** The fetch adapter's `Request`. */
  readonly redirect?: string;
  /** The http adapter's, as follow-redirects wraps it, or the wrapper itself. */
  readonly _redirectable?: AdapterRequest;
  readonly _redirectCount?: number;
  /** The http adapter's, where nothing wraps it. */
  readonly setNoDelay?: unknown;
  /** Its HTTP/2 stream, which follows no redirect. */
  readonly sentHeaders?: unknown;
}

const answeredDirectly = /* @__PURE__ */ new WeakSet<object>();

/** axios keeps an adapter for each `fetch` it meets, so each is wrapped only once. */
const watchers = /* @__PURE__ */ new WeakMap<Fetch, Fetch>();

const globalFetch: Fetch = (input, init) => fetch(input, init);

/**
 * An `env` whose `fetch` notes a redirect, which the fetch adapter does not pass on. It also puts
 * the signal in the init, where a fetch that memoises looks for one.
 */
export function watchingFetch(env: Env | undefined): Env {
  const send = env?.fetch ?? globalFetch;
  let watcher = watchers.get(send);
  if (!watcher) {
    watcher = async (request, init) => {
      if (!isRequest(request)) return send(request, init);
      const { signal, referrer, referrerPolicy } = request;
      const response = await (isMemoised(request)
        ? send(request.url, { ...propertiesOf(request), ...init })
        : send(request, { signal, referrer, referrerPolicy, ...init }));
      if (isDirect(response, request.url)) answeredDirectly.add(request);
      return response;
    };
    watchers.set(send, watcher);
  }
  return { ...env, fetch: watcher };
}

/** Whether the request is known to have followed no redirect. XHR never tells. */
export function wasDirect(config: InternalAxiosRequestConfig, sent: unknown): boolean {
  const request = sent as AdapterRequest | undefined;
  if (!request) return false;
  if (request.redirect) return request.redirect !== 'follow' || answeredDirectly.has(request);
  const redirects = (request._redirectable ?? request)._redirectCount;
  if (redirects !== undefined) return redirects === 0;
  if (request.sentHeaders) return true;
  return config.maxRedirects === 0 && !config.transport && request.setNoDelay !== undefined;
}
