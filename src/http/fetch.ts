import { checkBoolean, checkFunction } from '../check';
import { plainHttpErrors } from '../classifiers/plain-http-errors';
import { FetchCall, type FetchRequest } from './fetch-call';
import { propertiesOf } from './fetch-snapshot';
import {
  type ClientRetryOptions,
  clientSettings,
  defaultSettings,
  settingsForRequest,
} from './options';
import { ResumingCall } from './resuming-call';
import type { HttpError } from '../responses/response';

/** The options of `createRetryableFetch`. */
export type FetchRetryOptions = ClientRetryOptions<HttpError, FetchRequest> & {
  /** Sends the requests, in place of the global `fetch`. */
  readonly fetch?: typeof fetch | undefined;
  /**
   * Covers a GET's body too: one that is cut goes on from its last byte, and keeps its place in a
   * throttle until it has been read. Default `false`.
   */
  readonly resume?: boolean | undefined;
};

/** A request's init, which may change how that one request is retried. */
export interface RetryableRequestInit extends RequestInit {
  /** Overrides the client's options for this request, as `{ deadline: 250 }` does. `false` makes no retry. */
  retry?: ClientRetryOptions<HttpError, FetchRequest> | false | undefined;
}

/** What `createRetryableFetch` returns. It can stand wherever `fetch` does. */
export type RetryableFetch = (
  input: RequestInfo | URL,
  init?: RetryableRequestInit,
) => Promise<Response>;

/** ofetch and gaxios pass their own `retry`, a number or `true`, on to the `fetch` that they are given. */
const isOurs = (retry: unknown): boolean =>
  retry !== undefined && retry !== true && typeof retry !== 'number';

function withoutRetry(init: RetryableRequestInit): RequestInit {
  const copy: RetryableRequestInit = propertiesOf(init);
  delete copy.retry;
  return copy;
}

/**
 * Returns a `fetch` that retries, and that re-sends a write only when that is safe. As with `fetch`
 * itself, a failing status is no rejection: you get the last `Response`, with its body unread.
 *
 * @example const response = await createRetryableFetch({ maxRetries: 5 })(url, { signal });
 */
export function createRetryableFetch(
  options: FetchRetryOptions = {},
): RetryableFetch & typeof fetch {
  const place = 'createRetryableFetch: options';
  const settings = clientSettings(place, options, defaultSettings(plainHttpErrors), [
    'fetch',
    'resume',
  ]);
  const { fetch: given, resume = false } = options;
  const Call = checkBoolean(`${place}.resume`, resume) ? ResumingCall : FetchCall;
  if (given !== undefined) checkFunction(`${place}.fetch`, given);
  const original = globalThis.fetch;

  const retrying: RetryableFetch = (input, init) => {
    // The global is read for each call, as test tools replace it, and may have become this function.
    const send = given ?? (globalThis.fetch === retrying ? original : globalThis.fetch);
    try {
      const call =
        init && isOurs(init.retry)
          ? new Call(
              settingsForRequest('retry', init.retry, settings),
              send,
              input,
              withoutRetry(init),
            )
          : new Call(settings, send, input, init);
      const response = call.respond();
      return call.given?.spare ? response.finally(() => call.given?.close()) : response;
    } catch (error) {
      return Promise.reject(error);
    }
  };
  return retrying;
}
