import { checkFunction } from '../check';
import { plainHttpErrors } from '../classifiers/plain-http-errors';
import { run } from '../engine/doors/calls';
import { type Fetch, FetchCall, type FetchRequest } from './fetch-call';
import { type ClientRetryOptions, clientSettings, defaultSettings } from './options';
import type { HttpError } from '../responses/response';

/** The options of `createRetryableFetch`. */
export type FetchRetryOptions = ClientRetryOptions<HttpError, FetchRequest> & {
  /** Sends the requests, in place of the global `fetch`. */
  readonly fetch?: typeof fetch | undefined;
};

/**
 * Returns a `fetch` that retries, and that re-sends a write only when that is safe. As with `fetch`
 * itself, a failing status is no rejection: you get the last `Response`, with its body unread.
 *
 * @example const response = await createRetryableFetch({ maxRetries: 5 })(url, { signal });
 */
export function createRetryableFetch(options: FetchRetryOptions = {}): typeof fetch {
  const place = 'createRetryableFetch: options';
  const settings = clientSettings(place, options, defaultSettings(plainHttpErrors), ['fetch']);
  const given = options.fetch;
  if (given !== undefined) checkFunction(`${place}.fetch`, given);
  const original = globalThis.fetch;

  const retrying: Fetch = (input, init) => {
    // The global is read for each call, as test tools replace it, and may have become this function.
    const send = given ?? (globalThis.fetch === retrying ? original : globalThis.fetch);
    try {
      const call = new FetchCall(settings, send, input, init);
      const response = run(call, call.runner);
      return call.given?.spare ? response.finally(() => call.given?.close()) : response;
    } catch (error) {
      return Promise.reject(error);
    }
  };
  return retrying;
}
