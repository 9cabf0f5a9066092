import { checkFunction } from '../check';
import type { AttemptContext } from '../engine/attempt-context';
import { type CallOptions, checkSignal } from '../engine/call-options';
import type { Failure } from '../errors/failure';
import type { MaybeAsync } from '../maybe-async';
import { type HttpCall, runHttp } from './http-execution';
import {
  DEFAULT_SETTINGS,
  HTTP_KEYS,
  type HttpRetryOptions,
  type HttpSettings,
  settingsFrom,
} from './options';
import { type AnyResponse, type HttpError, isResponse } from './response';
import { isOneShot } from './write-safety';

/** The options of `withRetry`. */
export interface WithRetryOptions<E = HttpError> extends HttpRetryOptions<E>, CallOptions {}

const KEYS = [...HTTP_KEYS, 'signal'];

class WrappedCall<T> implements HttpCall<T> {
  constructor(
    readonly settings: HttpSettings,
    readonly signal: AbortSignal | undefined,
    private readonly fn: (context: AttemptContext) => MaybeAsync<T>,
  ) {}

  send(context: AttemptContext): MaybeAsync<T> {
    const { fn } = this;
    return fn(context);
  }

  /** A parsed body may have a `status` and `headers` too, but not a client's other properties. */
  responseIn(value: T): AnyResponse | undefined {
    if (typeof value !== 'object' || !value) return undefined;
    const fromClient = 'bodyUsed' in value || ('config' in value && isResponse(value));
    return fromClient ? (value as unknown as AnyResponse) : undefined;
  }

  isSafeToResend(failure: Failure, response: AnyResponse | undefined): boolean {
    return !this.isSpent(failure.error) && !this.isSpent(response);
  }

  /** axios shows the body it sent on its errors and responses. fetch does not. */
  isSpent(outcome: unknown): boolean {
    return isOneShot((outcome as { config?: { data?: unknown } } | undefined)?.config?.data);
  }
}

/**
 * Retries one HTTP call, made with axios or fetch, whatever its method: wrapping it is the consent.
 * You get what the client gave for the last attempt.
 *
 * @example await withRetry(({ signal }) => axios.get(url, { signal }), { maxRetries: 5 })
 */
export function withRetry<T, E = HttpError<T extends AnyResponse ? T : AnyResponse>>(
  fn: (context: AttemptContext) => MaybeAsync<T>,
  options?: WithRetryOptions<E>,
): Promise<T> {
  checkFunction('withRetry', fn);
  const place = 'withRetry: options';
  const settings = options === undefined ? DEFAULT_SETTINGS : settingsFrom(place, options, KEYS);
  return runHttp(new WrappedCall(settings, checkSignal(place, options?.signal), fn));
}
