import axios, {
  type AxiosError,
  type AxiosInstance,
  type CreateAxiosDefaults,
  type InternalAxiosRequestConfig,
} from 'axios';
import { badInput } from '../../check';
import { httpErrors } from '../../classifiers/http-errors';
import {
  CLIENT_KEYS,
  type ClientRetryOptions,
  clientSettings,
  defaultSettings,
  type HttpSettings,
  settingsForRequest,
} from '../../http/options';
import { sendWithRetries } from './axios-call';
import { interceptLast } from './last-interceptor';

/** The options of the axios clients, and of a request's `retry` key. */
export type AxiosRetryOptions = ClientRetryOptions<AxiosError, InternalAxiosRequestConfig>;

declare module 'axios' {
  interface AxiosRequestConfig {
    /** Overrides the instance's retry options for this request; `false` makes no retry. */
    retry?: AxiosRetryOptions | false | undefined;
  }
}

const DEFAULT_SETTINGS = defaultSettings(httpErrors);

/** Retrying at the adapter runs interceptors and transforms once for each request. */
function attach(
  instance: AxiosInstance,
  settings: HttpSettings,
  defaultsPlace: string,
): () => void {
  settingsForRequest(defaultsPlace, instance.defaults.retry, settings);
  return interceptLast(instance, (config) => {
    const { adapter, url, baseURL, socketPath } = config;
    // axios refuses a request with no URL only while it can see its own adapter.
    if ((url ?? baseURL ?? socketPath ?? null) === null) return config;
    config.adapter = (final) => {
      // Put back, so that a user who re-issues `error.config` does not enter this wrapper twice.
      final.adapter = adapter;
      return sendWithRetries(final, settingsForRequest('retry', final.retry, settings));
    };
    return config;
  });
}

/**
 * Makes an axios instance retry, and re-send a write only when that is safe. It takes the place of
 * any earlier attachment, until the function that it returns undoes it.
 *
 * @example const detach = attachRetry(api, { maxRetries: 5 });
 */
export function attachRetry(instance: AxiosInstance, options: AxiosRetryOptions = {}): () => void {
  if (!instance?.interceptors) badInput('attachRetry', 'an axios instance', instance);
  return attach(
    instance,
    clientSettings('attachRetry: options', options, DEFAULT_SETTINGS),
    'attachRetry: defaults.retry',
  );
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
  if (typeof config !== 'object') badInput(`${place}: config`, 'an object', config);
  const misplaced = CLIENT_KEYS.find((key) => key in Object(config));
  if (misplaced) badInput(`${place}: config`, 'retry options in the second argument', misplaced);

  const instance = axios.create(config);
  attach(
    instance,
    clientSettings(`${place}: options`, options, DEFAULT_SETTINGS),
    `${place}: config.retry`,
  );
  return instance;
}
