import { checkFunction } from '../check';
import { httpErrors } from '../classifiers/http-errors';
import type { Attempt } from '../engine/attempt';
import type { AttemptContext } from '../engine/attempt-context';
import { CALL_KEYS, type CallOptions, checkCallOptions } from '../engine/call-options';
import { closeStream } from '../engine/close-unread';
import type { Execution } from '../engine/execution';
import type { Operation } from '../engine/function-call';
import { run } from '../engine/loop';
import type { Failure } from '../errors/failure';
import { field, linksOf } from '../errors/links';
import type { MaybeAsync } from '../maybe-async';
import { HttpCall } from './http-call';
import {
  defaultSettings,
  HTTP_KEYS,
  type HttpRetryOptions,
  type HttpSettings,
  settingsFrom,
} from './options';
import { type AnyResponse, type HttpError } from './response';
import { isOneShot } from './write-safety';

/** The options of `withRetry`. */
export type WithRetryOptions<E = HttpError> = HttpRetryOptions<E> & CallOptions;

const KEYS = /* @__PURE__ */ HTTP_KEYS.concat(CALL_KEYS);

const DEFAULT_SETTINGS = /* @__PURE__ */ defaultSettings(httpErrors);

/** Where clients show the body that they sent, on an error or a response. fetch does not. */
const BODY_PATHS = [
  ['config', 'data'], // axios, gaxios
  ['config', 'body'], // gaxios
  ['options', 'body'], // got, ky, ofetch
  ['request', 'options', 'body'], // got's response
  ['request', 'body'], // Octokit, Azure
];

function oneShotBodiesIn({ value, thrown }: Attempt<unknown>): unknown[] {
  return [value, ...linksOf(thrown)].flatMap((link) =>
    BODY_PATHS.flatMap((path) => {
      const holder = path.slice(0, -1).reduce(field, link);
      // A `Request` shows every body as a stream, whatever it was made from.
      const body = field(holder, 'bodyUsed') === undefined && path.reduce(field, link);
      return isOneShot(body) ? [body] : [];
    }),
  );
}

class WrappedCall<T> extends HttpCall<T> {
  readonly key: string | undefined;
  readonly meta: unknown;
  /** Whether any attempt, even one that ended late, has shown a body that can be sent only once. */
  private spent = false;
  /** Whether the last attempt was cut short before it could show anything. */
  private unheard = false;

  constructor(
    settings: HttpSettings,
    private readonly operation: Operation<T>,
    { signal, key, meta }: CallOptions,
  ) {
    super(settings, signal ?? undefined);
    this.key = key;
    this.meta = meta;
  }

  send(context: AttemptContext): MaybeAsync<T> {
    const { operation } = this;
    return operation(context);
  }

  /** A parsed body may have a status and `headers` too, but not a client's other properties. */
  protected statusOf(value: T): number | undefined {
    if (typeof value !== 'object' || !value) return undefined;
    const { status, statusCode } = value as { status?: unknown; statusCode?: unknown };
    if (typeof status === 'number' && ('bodyUsed' in value || isFromAxios(value))) return status;
    // undici's, and Node's own, which got's is.
    return typeof statusCode === 'number' && 'trailers' in value ? statusCode : undefined;
  }

  canResend(_: Failure, attempt: Attempt<T>): boolean {
    this.unheard = attempt.abandoned;
    return !(this.spent ||= oneShotBodiesIn(attempt).length > 0);
  }

  override discard(attempt: Attempt<T>): void {
    const bodies = oneShotBodiesIn(attempt);
    this.spent ||= bodies.length > 0;
    bodies.forEach(closeStream);
    super.discard(attempt);
  }

  async prepare(execution: Execution<T>): Promise<false | void> {
    // An attempt that we aborted needs a turn of the event loop to show what it has spent.
    if (this.unheard) await execution.sleep(0);
    execution.wakeUp();
    if (this.spent) return false;
  }
}

function isFromAxios(value: object): boolean {
  return (
    'config' in value && ('headers' in value || 'data' in value) && !!field(value.config, 'headers')
  );
}

/**
 * Retries one HTTP call, made with any client or SDK, whatever its method: wrapping it is the
 * consent. You get what the client gave for the last attempt.
 *
 * @example await withRetry(({ signal }) => axios.get(url, { signal }), { maxRetries: 5 })
 */
export function withRetry<T, E = HttpError<T extends AnyResponse ? T : AnyResponse>>(
  fn: (context: AttemptContext) => MaybeAsync<T>,
  options?: WithRetryOptions<E>,
): Promise<T> {
  checkFunction('withRetry', fn);
  const place = 'withRetry: options';
  const checked = checkCallOptions(place, options, KEYS);
  const settings =
    options === undefined ? DEFAULT_SETTINGS : settingsFrom(place, options, DEFAULT_SETTINGS);
  return run(new WrappedCall(settings, fn, checked));
}
