import type {
  Cost,
  Diagnosis,
  GateRequest,
  Outcome,
  Permit,
  Verdict,
} from '../../engine/doors/gates';
import type { Failure } from '../../errors/failure';
import { andThen } from '../../maybe-async';
import { type Evidence, evidenceOf } from '../evidence';
import type { Limit, Result, Turn } from './limit';

/** What a slot needs of the throttle that gave it. */
export interface SlotOwner {
  /** The time, if any limit needs to know when an attempt really starts. */
  startTime(): number | undefined;
  vacate(abandoned: Promise<unknown> | undefined): void;
  /** Whether the service has failed for so long that no limit explains it. */
  isOutage(failure: Failure): boolean;
  onRoom(): void;
}

/** It is `undefined` where only the retry decision can tell. */
function resultOf(outcome: Outcome<unknown>): Result | undefined {
  if (outcome.type !== 'failed') return outcome.type === 'done' ? 'accepted' : 'unclear';
  const { kind, marked, source } = outcome;
  if (source === 'poll') return kind === 'throttled' ? 'partial' : 'accepted';
  if (kind === 'timeout') return 'timed-out';
  return kind === 'throttled' || (kind === 'transient' && marked !== false) ? 'refused' : undefined;
}

function resultFrom(evidence: Evidence): Result {
  if (evidence === 'nothing') return 'unclear';
  return evidence === 'answer' ? 'accepted' : 'refused';
}

/** One attempt's permit from a throttle. It takes a turn from each limit, and reports to each once. */
export class Slot implements Permit, Turn {
  readonly type = 'permit';
  readonly cost: Cost | undefined;
  readonly timeout: number;
  readonly timeLeft: number;
  readonly isRetry: boolean;
  readonly priority: number;
  startedAt: number | undefined = undefined;
  diagnosis: Diagnosis | undefined = undefined;
  private readonly isMixed: boolean;
  /** Gone once the limits have heard. */
  private receipts: unknown[] | undefined;

  constructor(
    private readonly owner: SlotOwner,
    private readonly limits: readonly Limit[],
    request: GateRequest,
    readonly number: number,
    readonly takenAt: number,
    readonly awaited: number,
    readonly overtook: boolean,
  ) {
    this.cost = request.cost;
    this.timeout = request.timeout;
    this.timeLeft = request.timeLeft;
    this.isRetry = request.isRetry;
    this.priority = request.priority;
    this.isMixed = request.isMixed;
    this.receipts = limits.map((limit) => limit.take(this));
  }

  onStart(): void {
    this.startedAt = this.owner.startTime() ?? this.takenAt;
  }

  onEnd(outcome: Outcome<unknown>, abandoned?: Promise<unknown>): void {
    this.owner.vacate(abandoned);
    // One service's failures must not hold back the calls that stand in for it at another.
    const known = this.isMixed ? 'unclear' : resultOf(outcome);
    const result = this.startedAt === undefined ? 'unused' : known;
    if (result) this.report(result, outcome, abandoned);
    this.owner.onRoom();
  }

  onVerdict(verdict: Verdict): void {
    if (!this.receipts) return;
    void andThen(evidenceOf(verdict), (evidence) => {
      this.report(resultFrom(evidence), verdict.failure, undefined);
      this.owner.onRoom();
    });
  }

  private report(
    result: Result,
    outcome: Outcome<unknown>,
    abandoned: Promise<unknown> | undefined,
  ): void {
    const { limits, receipts } = this;
    const report = { turn: this, result, outcome, abandoned };
    this.receipts = undefined;
    let isLimit = false;
    for (let index = 0; index < limits.length; index++) {
      if (limits[index]?.hear(report, receipts?.[index])) isLimit = true;
    }
    if (outcome.type !== 'failed') return;
    if (result === 'refused' && this.owner.isOutage(outcome)) this.diagnosis = 'outage';
    else if (isLimit || outcome.kind === 'throttled') this.diagnosis = 'limit';
  }
}
