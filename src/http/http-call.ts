import { type Reply, replyOf } from '../classifiers/reply';
import { adviceIn } from '../classifiers/server-advice';
import type { Attempt } from '../engine/attempt';
import type { AttemptContext } from '../engine/attempt-context';
import type { Call } from '../engine/call';
import { closeUnread } from '../engine/close-unread';
import type { Execution } from '../engine/execution';
import type { GiveUp } from '../engine/outcome';
import type { Policy } from '../engine/policy';
import { isOrdinary } from '../errors/kind';
import { type Failure, isFinal } from '../errors/failure';
import { TIMEOUT } from '../errors/states';
import { isThenable, type MaybeAsync } from '../maybe-async';
import { notify } from '../observe/events';
import type { HttpSettings } from './options';
import { discard, endUpload, keepAbortable, ResponseError, trackClones } from './response';

/** What every HTTP interface adds to a call: the test of a status, and the care of sockets. */
export abstract class HttpCall<T> implements Call<T> {
  readonly policy: Policy;
  abstract readonly key: string | undefined;
  abstract readonly meta: unknown;

  constructor(
    readonly settings: HttpSettings,
    readonly signal: AbortSignal | undefined,
  ) {
    this.policy = settings.policy;
  }

  abstract send(context: AttemptContext): MaybeAsync<T>;

  /** The status of a value that is a response, and nothing for any other value. */
  protected abstract statusOf(value: T): number | undefined;

  /** Puts an error into the shape that this client's callbacks expect. */
  protected present(error: unknown): unknown {
    return error;
  }

  isFailure(value: T): boolean {
    const status = this.statusOf(value);
    if (status === undefined) return false;
    return status >= 400 || !!this.settings.statusCodes?.includes(status);
  }

  errorFor(response: T): Error {
    return new ResponseError(response, this.statusOf(response) as number);
  }

  onFailure(_: Failure, attempt: Attempt<T>): void {
    trackClones(this.responseOf(attempt));
  }

  accepts(failure: Failure, { number }: Attempt<T>): MaybeAsync<boolean> {
    const { shouldRetry } = this.settings;
    if (!isOrdinary(failure.category)) return false;
    if (!shouldRetry) return this.isWorthRetrying(failure, replyOf(failure.error), number);
    const answer = shouldRetry(this.present(failure.error), number);
    return isThenable(answer) ? answer.then(Boolean) : !!answer;
  }

  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- a subclass needs the number
  protected isWorthRetrying(failure: Failure, reply: Reply | undefined, _attempt: number): boolean {
    const { statusCodes } = this.settings;
    if (failure.serviceFailing) return false;
    if (reply && statusCodes?.includes(reply.status)) return adviceIn(reply.headers) !== false;
    if (reply && statusCodes && reply.status >= 400) return false;
    return failure.kind ? !isFinal(failure) : failure.category === TIMEOUT;
  }

  onRetry({ attempts, lastError }: Execution<T>, delay: number): void {
    const { onRetry } = this.settings;
    if (onRetry)
      notify([onRetry], (listener) => listener(attempts, this.present(lastError), delay));
  }

  discard(attempt: Attempt<T>): void {
    const response = this.responseOf(attempt);
    if (response) discard(response);
    else closeUnread(attempt.value);
  }

  handOver(attempt: Attempt<T>): void {
    const { scope, value, outcome } = attempt;
    const response = this.responseOf(attempt);
    if (outcome?.type === 'failed') endUpload(response);
    if (response && scope) keepAbortable(response, scope);
    else scope?.closeAfter(value);
  }

  /** A response that the client resolved with is the caller's result, whatever its status. */
  giveUp({ error }: GiveUp, { held }: Execution<T>): T {
    const failure = held?.outcome as Failure | undefined;
    const answered = failure && !failure.polling && !held?.abandoned;
    const response = answered && failure.error === error && held?.value;
    if (response && this.isFailure(response)) return response;
    throw error;
  }

  /** The response that an attempt resolved with, or that its error carries. */
  protected responseOf({ value, thrown }: Attempt<T>): unknown {
    if (value !== undefined) return this.statusOf(value) === undefined ? undefined : value;
    return replyOf(thrown)?.response;
  }
}
