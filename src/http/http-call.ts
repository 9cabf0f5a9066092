import { adviceIn } from '../classifiers/server-advice';
import { blame, type Call, type CheckedOptions, type Operation } from '../engine/doors/calls';
import type { Plan, Schedule } from '../engine/doors/plans';
import type { Failure } from '../errors/failure';
import { isOrdinary } from '../errors/kind';
import { type Reply, replyOf } from '../errors/reply';
import { andThen, type MaybeAsync } from '../maybe-async';
import { notify, type StoppedBy } from '../observe/events';
import { ResponseCare } from '../responses/response-care';
import type { HttpSettings } from './options';

/** What every HTTP interface adds to a call: its options' test of what is worth retrying. */
export abstract class HttpCall<T> extends ResponseCare<T> implements Call<T> {
  abstract readonly options: CheckedOptions;
  abstract readonly send: Operation<T>;
  readonly policy: Plan;
  readonly schedule: Schedule;

  constructor(readonly settings: HttpSettings) {
    super();
    this.policy = settings.policy;
    this.schedule = settings.schedule;
  }

  /** Puts an error into the shape that this client's callbacks expect. */
  protected present(error: unknown): unknown {
    return error;
  }

  protected override isFailure(value: T): boolean {
    const status = this.statusOf(value);
    if (status === undefined) return false;
    return status >= 400 || !!this.settings.statusCodes?.includes(status);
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
}
