import { adviceIn } from '../classifiers/server-advice';
import type { Call, Operation, Run } from '../engine/call';
import { closeUnread } from '../engine/close-unread';
import { blame } from '../engine/judgement';
import { failureOf, type GiveUp } from '../engine/outcome';
import type { Policy } from '../engine/policy';
import type { Failure } from '../errors/failure';
import { isOrdinary } from '../errors/kind';
import { type Reply, replyOf } from '../errors/reply';
import { andThen, type MaybeAsync } from '../maybe-async';
import { notify, type StoppedBy } from '../observe/events';
import type { HttpSettings } from './options';
import { discard, endUpload, keepAbortable, ResponseError, trackClones } from './response';

/** What every HTTP interface adds to a call: the test of a status, and the care of sockets. */
export abstract class HttpCall<T> implements Call<T> {
  abstract readonly key: string | undefined;
  abstract readonly meta: unknown;
  abstract readonly send: Operation<T>;

  constructor(
    readonly settings: HttpSettings,
    readonly signal: AbortSignal | undefined,
  ) {}

  get policy(): Policy {
    return this.settings.policy;
  }

  /** The status of a value that is a response, and nothing for any other value. */
  protected abstract statusOf(value: T): number | undefined;

  /** Puts an error into the shape that this client's callbacks expect. */
  protected present(error: unknown): unknown {
    return error;
  }

  protected isFailure(value: T): boolean {
    const status = this.statusOf(value);
    if (status === undefined) return false;
    return status >= 400 || !!this.settings.statusCodes?.includes(status);
  }

  /** The error that stands for a response that is a failure. */
  protected errorFor(response: T): Error {
    return new ResponseError(response, this.statusOf(response) as number);
  }

  inspect(value: T): Failure | GiveUp | undefined {
    if (!this.isFailure(value)) return undefined;
    return failureOf(this.errorFor(value), this.settings.policy.classifiers);
  }

  onFailure(_: Failure, run: Run<T>): void {
    trackClones(this.responseOf(run));
  }

  accepts(failure: Failure, attempt: number): MaybeAsync<true | StoppedBy> {
    const { shouldRetry } = this.settings;
    if (!isOrdinary(failure.kind)) return blame(failure, 'filter');
    if (!shouldRetry) return this.byStatus(failure, replyOf(failure.error), attempt);
    return andThen(shouldRetry(this.present(failure.error), attempt), (yes) => !!yes || 'filter');
  }

  protected byStatus(
    failure: Failure,
    reply: Reply | undefined,
    // eslint-disable-next-line @typescript-eslint/no-unused-vars -- a subclass needs the number
    _attempt: number,
  ): true | StoppedBy {
    const { statusCodes } = this.settings;
    if (failure.classification.serviceFailing) return 'classifier';
    if (reply && statusCodes?.includes(reply.status)) {
      return adviceIn(reply.headers) !== false || 'classifier';
    }
    if (reply && statusCodes && reply.status >= 400) return 'filter';
    return (failure.kind !== 'unknown' && !failure.ruledOut) || 'classifier';
  }

  onRetry(attempt: number, error: unknown, delay: number): void {
    const { onRetry } = this.settings;
    if (onRetry) notify([onRetry], (listener) => listener(attempt, this.present(error), delay));
  }

  release(run: Run<T>, taken: boolean): void {
    const { scope, value, outcome } = run;
    const response = this.responseOf(run);
    if (!taken) return response ? discard(response) : closeUnread(value);
    if (outcome?.type === 'failed') endUpload(response);
    if (response && scope) keepAbortable(response, scope);
    else scope?.closeAfter(value);
  }

  /** A response that the client resolved with is the caller's result, whatever its status. */
  giveUp({ error }: GiveUp, _attempts: number, lastFailed: Run<T> | undefined): T {
    const response = lastFailed?.value;
    if (response && this.isFailure(response)) return response;
    throw error;
  }

  /** The response that a run resolved with, or that its error carries. */
  private responseOf({ value, thrown }: Run<T>): unknown {
    if (value !== undefined) return this.statusOf(value) === undefined ? undefined : value;
    return replyOf(thrown)?.response;
  }
}
