import type { AxiosInstance, InternalAxiosRequestConfig } from 'axios';

type Config = InternalAxiosRequestConfig;
type Interceptor = (config: Config) => Config;

interface Handler {
  readonly fulfilled: unknown;
  readonly runWhen?: (config: Config) => boolean;
}

interface Handlers {
  forEach(visit: (handler: Handler) => void): void;
}

const ours = /* @__PURE__ */ new WeakSet<object>();

/** axios runs request interceptors newest first, unless a later release is told otherwise. */
function runsInReverse({ transitional }: Config): boolean {
  return transitional?.legacyInterceptorReqResOrdering !== false;
}

/** Lists the newest of our interceptors at the end that runs last, and leaves our others out. */
function reorder(handlers: Handlers): void {
  const listAll = handlers.forEach.bind(handlers);
  handlers.forEach = (visit) => {
    let newest: Handler | undefined;
    const others: Handler[] = [];
    listAll((handler) => {
      if (ours.has(handler.fulfilled as object)) newest = handler;
      else others.push(handler);
    });
    if (newest) visit({ ...newest, runWhen: runsInReverse });
    others.forEach(visit);
    if (newest) visit({ ...newest, runWhen: (config) => !runsInReverse(config) });
  };
}

/**
 * Adds a request interceptor that runs after all the user's, whenever they were added, and in place
 * of any that was added this way before. Returns the function that removes it.
 */
export function interceptLast(instance: AxiosInstance, interceptor: Interceptor): () => void {
  const interceptors = instance.interceptors.request;
  if (!ours.has(interceptors)) reorder(interceptors as unknown as Handlers);
  ours.add(interceptors).add(interceptor);
  let id: number | undefined = interceptors.use(interceptor, undefined, { synchronous: true });
  return () => {
    if (id !== undefined) interceptors.eject(id);
    id = undefined;
  };
}
