import type { Responses, Run } from '../engine/doors/calls';
import type { StoppedBy } from '../observe/events';
import { oneShotBodiesIn } from './one-shot';
import { discardUnlessIn } from './response';
import { ResponseCare } from './response-care';
import { statusOfResponse } from './response-status';

/** The responses that a user's own function returns. */
export class ReturnedResponses extends ResponseCare<unknown> implements Responses {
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
