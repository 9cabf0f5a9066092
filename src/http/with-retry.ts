import { checkFunction } from '../check';
import { httpErrors } from '../classifiers/http-errors';
import type { AttemptContext } from '../engine/attempt-context';
import type { Operation, Run } from '../engine/call';
import { CALL_KEYS, type CallOptions, checkCallOptions, type Cost } from '../engine/call-options';
import { closeStream } from '../engine/close-unread';
import { run } from '../engine/loop';
import type { Failure } from '../errors/failure';
import { field, linksOf } from '../errors/links';
import type { MaybeAsync } from '../maybe-async';
import type { StoppedBy } from '../observe/events';
import { HttpCall } from './http-call';
import {
  defaultSettings,
  HTTP_KEYS,
  type HttpRetryOptions,
  type HttpSettings,
  settingsFrom,
} from './options';
import type { AnyResponse, HttpError } from './response';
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

function oneShotBodiesIn({ value, thrown }: Run<unknown>): unknown[] {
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
  readonly cost: Cost | undefined;
  /** Whether any attempt, even one that ended late, has shown a body that can be sent only once. */
  private spent = false;
  /** Whether the last attempt was cut short before it could show anything. */
  private unheard = false;

  constructor(
    settings: HttpSettings,
    readonly send: Operation<T>,
    { signal, key, meta, cost }: CallOptions,
  ) {
    super(settings, signal ?? undefined);
    this.key = key;
    this.meta = meta;
    this.cost = cost;
  }

  /** A parsed body may have a status and `headers` too, but not a client's other properties. */
  protected statusOf(value: T): number | undefined {
    if (typeof value !== 'object' || !value) return undefined;
    const { status, statusCode } = value as { status?: unknown; statusCode?: unknown };
    if (typeof status === 'number' && ('bodyUsed' in value || isFromAxios(value))) return status;
    // undici's, and Node's own, which got's is.
    return typeof statusCode === 'number' && 'trailers' in value ? statusCode : undefined;
  }

  veto({ source }: Failure, run: Run<T>): StoppedBy | undefined {
    this.unheard = source === 'timeout';
    this.spent ||= oneShotBodiesIn(run).length > 0;
    return this.spent ? 'spent-body' : undefined;
  }

  override release(run: Run<T>, taken: boolean): void {
    const bodies = taken ? [] : oneShotBodiesIn(run);
    this.spent ||= bodies.length > 0;
    bodies.forEach(closeStream);
    super.release(run, taken);
  }

  async prepare(): Promise<StoppedBy | undefined> {
    // An attempt that we aborted needs a turn of the event loop to show what it has spent.
    if (this.unheard) await new Promise((resolve) => setTimeout(resolve));
    return this.spent ? 'spent-body' : undefined;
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
