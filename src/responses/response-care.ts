import { failureOf, type GiveUp, type Run } from '../engine/doors/calls';
import { closeUnread } from '../close-unread';
import type { Classifier } from '../errors/classifier';
import type { Failure } from '../errors/failure';
import { replyOf } from '../errors/reply';
import { discard, endUpload, keepAbortable, ResponseError, trackClones } from './response';

/** Takes a response with a failing status for a failure, and looks after its socket. */
export abstract class ResponseCare<T> {
  /** The status of a value that is a response, and nothing for any other value. */
  protected abstract statusOf(value: T): number | undefined;

  protected isFailure(value: T): boolean {
    return (this.statusOf(value) ?? 0) >= 400;
  }

  /** The error that stands for a response that is a failure. */
  protected errorFor(response: T): Error {
    return new ResponseError(response, this.statusOf(response) as number);
  }

  inspect(value: T, classifiers: readonly Classifier[]): Failure | GiveUp | undefined {
    return this.isFailure(value)
      ? failureOf(this.errorFor(value), classifiers, 'response')
      : undefined;
  }

  onFailure(_: Failure, run: Run<T>): void {
    trackClones(this.responseOf(run));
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
  protected responseOf({ value, thrown }: Run<T>): unknown {
    if (value !== undefined) return this.statusOf(value) === undefined ? undefined : value;
    return replyOf(thrown)?.response;
  }
}
