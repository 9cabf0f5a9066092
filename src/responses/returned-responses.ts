import type { GiveUp, Responses, Run } from '../engine/doors/calls';
import type { Classifier } from '../errors/classifier';
import type { Failure } from '../errors/failure';
import type { StoppedBy } from '../observe/events';
import { oneShotBodiesIn } from './one-shot';
import { discardUnlessIn } from './response';
import { ResponseCare } from './response-care';
import { statusOfResponse } from './response-status';

/** The responses that a user's own function returns. One that is not worth retrying is a result. */
export class ReturnedResponses extends ResponseCare<unknown> implements Responses {
  constructor(private readonly isRetryable: (status: number) => boolean) {
    super();
  }

  override inspect(
    value: unknown,
    classifiers: readonly Classifier[],
  ): Failure | GiveUp | undefined {
    const outcome = super.inspect(value, classifiers);
    if (outcome?.type !== 'failed') return outcome;
    const { kind, serviceFailing } = outcome.classification;
    const isWorthRetrying = kind !== undefined && !outcome.ruledOut;
    // A 503 that says "do not retry" is still no success.
    const hasFailed = serviceFailing || this.isRetryable(this.statusOf(value) as number);
    return isWorthRetrying || hasFailed ? outcome : undefined;
  }

  veto({ value }: Run<unknown>): StoppedBy | undefined {
    return oneShotBodiesIn({ value, thrown: undefined }).length ? 'spent-body' : undefined;
  }

  replace({ value }: Run<unknown>, result: unknown): void {
    if (value) discardUnlessIn(value, result);
  }

  protected statusOf(value: unknown): number | undefined {
    return statusOfResponse(value);
  }

  /** What an error carries is left as it is, since the function or its caller may yet read it. */
  protected override responseOf(run: Run<unknown>): unknown {
    return run.value === undefined ? undefined : super.responseOf(run);
  }
}
