import type { Outcome } from '../../engine/doors/gates';
import type { Failure } from '../../errors/failure';
import { replyOf } from '../../errors/reply';
import { readClock } from '../../signals/clock';
import type { Load, Refused, Report, Result, Sign, Turn } from './limit';

function signOf({ kind, hint, error }: Failure): Sign {
  const status = replyOf(error)?.status ?? 0;
  if (status === 503 || status === 529) return hint || kind === 'throttled' ? 'overload' : 'busy';
  if (kind === 'throttled' || status === 429) return 'limit';
  return status >= 500 ? 'fault' : 'busy';
}

/** How a turn has ended. Most successes need no time, so the clock is read only if a limit asks. */
export class TurnReport implements Report {
  readonly refusal: Refused | undefined = undefined;
  private time: number | undefined = undefined;

  constructor(
    readonly turn: Turn,
    readonly result: Result,
    readonly outcome: Outcome<unknown> | undefined,
    readonly goesOn: Promise<unknown> | undefined,
    readonly load: Load,
  ) {
    if (outcome?.type === 'failed' && (result === 'refused' || result === 'partial')) {
      this.refusal = { sign: signOf(outcome), hint: outcome.hint, error: outcome.error };
    }
  }

  get heardAt(): number {
    return (this.time ??= readClock());
  }
}
