import { checkFunction } from '../check';
import { httpErrors } from '../classifiers/http-errors';
import {
  type AttemptContext,
  CALL_KEYS,
  type CallOptions,
  checkCallOptions,
  type CheckedOptions,
  type Operation,
  run,
  type Run,
} from '../engine/doors/calls';
import { closeStream } from '../close-unread';
import type { Failure } from '../errors/failure';
import type { MaybeAsync } from '../maybe-async';
import type { StoppedBy } from '../observe/events';
import { oneShotBodiesIn } from '../responses/one-shot';
import { statusOfResponse } from '../responses/response-status';
import { HttpCall } from './http-call';
import {
  defaultSettings,
  HTTP_KEYS,
  type HttpRetryOptions,
  type HttpSettings,
  settingsFrom,
} from './options';
import type { AnyResponse, HttpError } from '../responses/response';

/** The options of `withRetry`. */
export type WithRetryOptions<E = HttpError> = HttpRetryOptions<E> & CallOptions;

const KEYS = /* @__PURE__ */ Array.from(
  /* @__PURE__ */ new Set(/* @__PURE__ */ HTTP_KEYS.concat(CALL_KEYS)),
);

const DEFAULT_SETTINGS = /* @__PURE__ */ defaultSettings(httpErrors);

class WrappedCall<T> extends HttpCall<T> {
  /** Whether any attempt, even one that ended late, has shown a body that can be sent only once. */
  private spent = false;
  /** Whether the last attempt was cut short before it could show anything. */
  private unheard = false;

  constructor(
    settings: HttpSettings,
    readonly send: Operation<T>,
    readonly options: CheckedOptions,
  ) {
    super(settings);
  }

  protected statusOf(value: T): number | undefined {
    return statusOfResponse(value);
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
  return run(new WrappedCall(settings, fn, checked), settings.policy.runner);
}
