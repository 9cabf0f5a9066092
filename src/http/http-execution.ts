import { AttemptContext } from '../engine/attempt-context';
import type { Verdict } from '../engine/decision';
import { Execution } from '../engine/execution';
import type { Scope } from '../engine/scope';
import { Stop } from '../engine/stop';
import { isOrdinary } from '../errors/classify';
import type { Failure } from '../errors/failure';
import type { UnexpectedResultError } from '../errors/unexpected-result-error';
import { andThen, isThenable, type MaybeAsync } from '../maybe-async';
import { notify } from '../observe/events';
import { isPlain } from '../policy';
import { isTransient } from './network-errors';
import type { HttpSettings } from './options';
import { type AnyResponse, discard, keepAbortable, ResponseError, responseOf } from './response';
import { hintIn } from './retry-after';

/** One request, as a client sends it. `T` is what the client resolves with. */
export interface HttpCall<T> {
  readonly settings: HttpSettings;
  /** The caller's. */
  readonly signal: AbortSignal | undefined;
  send(context: AttemptContext): MaybeAsync<T>;
  responseIn(value: T): AnyResponse | undefined;
  /** The error that stands for a resolved response with a failing status, if not ours. */
  errorFor?(response: AnyResponse): Error;
  isSafeToResend(failure: Failure, response: AnyResponse | undefined): boolean;
  /** Puts an error into the shape that this client's callbacks expect. */
  present?(error: unknown): unknown;
  /** Gets the request ready for its next attempt. */
  prepare?(error: unknown): MaybeAsync<unknown>;
  /** Given how an abandoned attempt ended, says whether that has spent the request's body. */
  isSpent?(outcome: unknown): boolean;
}

export function hasFailed({ statusCodes }: HttpSettings, { status }: AnyResponse): boolean {
  return status >= 400 || statusCodes.includes(status);
}

function failedResponseIn<T>(call: HttpCall<T>, value: T): AnyResponse | undefined {
  const response = call.responseIn(value);
  return response && hasFailed(call.settings, response) ? response : undefined;
}

/** Adds to the loop what HTTP needs: the safety veto, the status test, hints and sockets. */
class HttpExecution<T> extends Execution<T> {
  /** The last attempt's response, until it is discarded, and the scope that it was sent under. */
  private held: { response: AnyResponse; scope: Scope | undefined } | undefined = undefined;
  /** The error made for a response that the client resolved with, and which callers get back. */
  private standIn: unknown = undefined;
  private abandoned = false;
  private spent = false;

  constructor(
    private readonly call: HttpCall<T>,
    attempts: number,
  ) {
    super(call.settings.policy, (context) => call.send(context), call.signal, attempts);
  }

  errorFor(response: AnyResponse): unknown {
    return (this.standIn = this.call.errorFor?.(response) ?? new ResponseError(response));
  }

  protected override admit(): Stop | undefined {
    const refusal = super.admit();
    if (!refusal) this.discardHeld();
    return refusal;
  }

  protected override limitAttempt<V>(attempt: PromiseLike<V>): Promise<V> {
    const { scope, call } = this;
    const settle = (outcome: unknown, response: AnyResponse | undefined): void => {
      if (this.scope === scope) return;
      // A time limit has abandoned this attempt, so nobody will read its response.
      if (response) discard(response);
      this.spent ||= !!call.isSpent?.(outcome);
    };
    return super.limitAttempt(
      Promise.resolve(attempt).then(
        (value) => {
          settle(value, call.responseIn(value as unknown as T));
          return value;
        },
        (error: unknown) => {
          settle(error, responseOf(error));
          throw error;
        },
      ),
    );
  }

  protected override poll(value: T): MaybeAsync<T> {
    return failedResponseIn(this.call, value) ? value : super.poll(value);
  }

  protected override succeed(value: T): T {
    const failed = failedResponseIn(this.call, value);
    if (failed) throw this.errorFor(failed);
    this.handOver(this.call.responseIn(value), this.scope);
    return super.succeed(value);
  }

  protected override fail(thrown: unknown): Failure {
    const { scope } = this;
    const failure = super.fail(thrown);
    const polled = failure === thrown && (failure.error as UnexpectedResultError<T>);
    const response = polled ? this.call.responseIn(polled.result) : responseOf(failure.error);
    this.held = response && { response, scope };
    this.abandoned = !!scope && !response;
    return failure;
  }

  protected override decide(failure: Failure): MaybeAsync<Verdict> {
    const { settings } = this.call;
    const response = this.held?.response;
    if (!(failure.marked ?? isOrdinary(failure.kind))) return this.decline(failure);
    if (!this.call.isSafeToResend(failure, response)) failure.veto ??= 'not-retryable';
    // A write that we may not re-send is still evidence for a breaker, so the tests go on for one.
    if (failure.veto && !this.policy.breaker) return failure.veto;

    return andThen(failure.marked ?? this.test(failure, response), (retryable) => {
      if (!retryable) return this.decline(failure);
      const hint = response ? hintIn(response) : 0;
      if (hint > settings.maxRetryAfter) failure.veto ??= 'out-of-time';
      failure.retryAfter = Math.max(failure.retryAfter, hint);
      return super.decide(failure);
    });
  }

  private test(failure: Failure, response: AnyResponse | undefined): unknown {
    const { shouldRetry, statusCodes } = this.call.settings;
    if (shouldRetry) return shouldRetry(this.present(failure.error));
    return (response && statusCodes.includes(response.status)) || isTransient(failure);
  }

  private decline(failure: Failure): Verdict {
    this.judged(false);
    return failure.veto ?? 'not-retryable';
  }

  protected override wait(delay: number): MaybeAsync<Stop | undefined> {
    const { onRetry } = this.call.settings;
    const error = this.present(this.lastError);
    if (onRetry) notify([onRetry], (listener) => listener(this.attempts, error, delay));
    // A wait that overruns `withMaxDuration` ends with this response, so there it must stay whole.
    if (this.policy.maxDuration === undefined) this.discardHeld();
    // An attempt that we aborted needs a turn of the event loop to tell us what it has spent.
    const needsTurn = this.abandoned && this.call.isSpent !== undefined;
    return andThen(needsTurn ? this.sleep(delay) : super.wait(delay), () => this.prepare(error));
  }

  private prepare(error: unknown): MaybeAsync<Stop | undefined> {
    this.endPhase();
    if (this.signal?.aborted) return this.abortStop();
    if (this.spent) return new Stop('not-retryable', this.lastError);
    const preparing = this.call.prepare?.(error);
    return isThenable(preparing) ? this.limitCallback(preparing).then(() => undefined) : undefined;
  }

  protected override giveUp(stop: Stop): MaybeAsync<T> {
    const { held } = this;
    const endsWithIt = stop.error === this.lastError;
    if (endsWithIt) this.handOver(held?.response, held?.scope);
    else this.discardHeld();
    if (!held || !endsWithIt || stop.error !== this.standIn) return super.giveUp(stop);
    this.conclude(stop);
    return held.response as T;
  }

  private present(error: unknown): unknown {
    return this.call.present ? this.call.present(error) : error;
  }

  private handOver(response: AnyResponse | undefined, scope: Scope | undefined): void {
    if (response && scope && this.signal) keepAbortable(response, this.signal, scope);
  }

  private discardHeld(): void {
    if (this.held) discard(this.held.response);
    this.held = undefined;
  }
}

/** Runs the call. Like `execute`, it makes the execution only once something needs it. */
export function runHttp<T>(call: HttpCall<T>): Promise<T> {
  const { signal } = call;
  if (!isPlain(call.settings.policy) || signal?.aborted) return new HttpExecution(call, 0).run();

  const retry = (thrown: unknown): Promise<T> => new HttpExecution(call, 1).loop(thrown);
  try {
    return Promise.resolve(call.send(new AttemptContext(1, undefined, signal))).then((value) => {
      const failed = failedResponseIn(call, value);
      if (!failed) return value;
      const execution = new HttpExecution(call, 1);
      return execution.loop(execution.errorFor(failed));
    }, retry);
  } catch (thrown) {
    return retry(thrown);
  }
}
