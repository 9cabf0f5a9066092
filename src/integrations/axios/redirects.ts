import type { InternalAxiosRequestConfig } from 'axios';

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
}

const answeredDirectly = /* @__PURE__ */ new WeakSet<object>();

/** axios keeps an adapter for each `fetch` it meets, so each is wrapped only once. */
const watchers = /* @__PURE__ */ new WeakMap<Fetch, Fetch>();

const globalFetch: Fetch = (input, init) => fetch(input, init);

/** An `env` whose `fetch` notes `response.redirected`, which the fetch adapter drops. */
export function watchingRedirects(env: Env | undefined): Env {
  const send = env?.fetch ?? globalFetch;
  let watcher = watchers.get(send);
  if (!watcher) {
    watcher = async (request, init) => {
      const response = await send(request, init);
      if (!response.redirected && typeof request === 'object') answeredDirectly.add(request);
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
  return config.maxRedirects === 0 && !config.transport && request.setNoDelay !== undefined;
}
