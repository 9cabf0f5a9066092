import axios, {
  type AxiosError,
  type AxiosInstance,
  type CreateAxiosDefaults,
  type InternalAxiosRequestConfig,
} from 'axios';
import { refuse } from '../../check';
import {
  CLIENT_KEYS,
  type ClientRetryOptions,
  type HttpSettings,
  settingsFrom,
} from '../../http/options';
import { sendWithRetries } from './axios-call';

/** The options of the axios clients, and of a request's `retry` key. */
export type AxiosRetryOptions = ClientRetryOptions<AxiosError, InternalAxiosRequestConfig>;

declare module 'axios' {
  interface AxiosRequestConfig {
    /** Overrides the instance's retry options for this request; `false` makes no retry. */
    retry?: AxiosRetryOptions | false | undefined;
  }
}

/** The attachments of each instance, oldest first. Only the newest acts, or attempts would multiply. */
const attachments = /* @__PURE__ */ new WeakMap<object, HttpSettings[]>();

function wrapAdapter(config: InternalAxiosRequestConfig, base: HttpSettings): void {
  const { adapter } = config;
  config.adapter = (final) => {
    // Put back, so that a user who re-issues `error.config` does not enter this wrapper twice.
    final.adapter = adapter;
    const overrides = final.retry === false ? { maxRetries: 0 } : final.retry;
    const settings =
      overrides === undefined ? base : settingsFrom('retry', overrides, CLIENT_KEYS, base);
    return sendWithRetries(final, settings);
  };
}

function attach(instance: AxiosInstance, settings: HttpSettings): () => void {
  const interceptors = instance.interceptors.request;
  const stack = attachments.get(interceptors) ?? [];
  attachments.set(interceptors, stack);
  stack.push(settings);

  // Retrying at the adapter runs interceptors and transforms once for each request.
  const id = interceptors.use(
    (config) => {
      // axios refuses a request with no URL only while it can see its own adapter.
      const addressed = (config.url ?? config.baseURL ?? config.socketPath ?? null) !== null;
      if (addressed && stack.at(-1) === settings) wrapAdapter(config, settings);
      return config;
    },
    undefined,
    { synchronous: true },
  );

  return () => {
    interceptors.eject(id);
    if (stack.includes(settings)) stack.splice(stack.indexOf(settings), 1);
  };
}

/**
 * Makes an axios instance retry, and re-send a write only when that is safe. It takes the place of
 * any earlier attachment, until the function that it returns undoes it.
 *
 * @example const detach = attachRetry(api, { maxRetries: 5 });
 */
export function attachRetry(instance: AxiosInstance, options: AxiosRetryOptions = {}): () => void {
  if (!instance?.interceptors) refuse('attachRetry', 'an axios instance', instance);
  return attach(instance, settingsFrom('attachRetry: options', options, CLIENT_KEYS));
}

/**
 * Creates an axios instance that retries, and that re-sends a write only when that is safe.
 *
 * @example const api = createRetryableAxiosInstance({ baseURL }, { exponentialBackoff: true });
 */
export function createRetryableAxiosInstance(
  config: CreateAxiosDefaults = {},
  options: AxiosRetryOptions = {},
): AxiosInstance {
  const place = 'createRetryableAxiosInstance';
  if (typeof config !== 'object') refuse(`${place}: config`, 'an object', config);
  const misplaced = CLIENT_KEYS.find((key) => key in Object(config));
  if (misplaced) refuse(`${place}: config`, 'retry options in the second argument', misplaced);

  const instance = axios.create(config);
  attach(instance, settingsFrom(`${place}: options`, options, CLIENT_KEYS));
  return instance;
}
