import type {
  Cost,
  Diagnosis,
  Excuses,
  GateRequest,
  Outcome,
  Permit,
  Verdict,
} from '../../engine/doors/gates';
import type { Failure } from '../../errors/failure';
import { andThen } from '../../maybe-async';
import { type Evidence, evidenceOf } from '../evidence';
import { readClock } from '../../signals/clock';
import type { Finding, Limit, Load, Result, Turn } from './limit';
import { TurnReport } from './report';

/** What a slot needs of the throttle that gave it. */
export interface SlotOwner extends Load {
  readonly settings: { readonly freeRetries: number };
  /** Whether any limit needs to know when an attempt really starts, which costs a clock read. */
  readonly countsStarts: boolean;
  vacate(goesOn: Promise<unknown> | undefined, isAwaited: boolean): void;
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
  takesBlame: true | undefined = undefined;
  takesWait: boolean | undefined = undefined;
  readonly strikes: number;
  private readonly freeRetries: number;
  readonly excuses: Excuses;
  readonly isMixed: boolean;
  private readonly countsStart: boolean;
  /** What it has said that it really spent. */
  private spent: Cost | undefined = undefined;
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
    this.countsStart = owner.countsStarts;
    this.excuses = request.excuses;
    this.strikes = request.excuses.strikes ?? 0;
    this.freeRetries = request.excuses.freeRetries ?? 0;
    this.receipts = limits.map((limit) => limit.take(this));
  }

  onStart(): void {
    this.startedAt = this.countsStart ? readClock() : this.takenAt;
    if (this.countsStart) for (const limit of this.limits) limit.start?.(this, this.startedAt);
  }

  onEnd(outcome: Outcome<unknown>, goesOn?: Promise<unknown>): void {
    this.owner.vacate(goesOn, outcome.type === 'done');
    // One service's failures must not hold back the calls that stand in for it at another.
    const known = this.isMixed ? 'unclear' : resultOf(outcome);
    const result = this.startedAt === undefined ? 'unused' : known;
    if (result) this.report(result, outcome, goesOn);
    this.owner.onRoom();
  }

  onCost(real: Cost): void {
    const before = this.spent ?? this.cost;
    const given = Object.entries(real).filter(([, amount]) => amount !== undefined);
    const after = (this.spent = { ...before, ...Object.fromEntries(given) });
    if (this.countsStart) for (const limit of this.limits) limit.correct?.(this, before, after);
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
    goesOn: Promise<unknown> | undefined,
  ): void {
    const { limits, receipts } = this;
    let report = new TurnReport(this, result, outcome, goesOn, this.owner);
    this.receipts = undefined;
    let finding: Finding | undefined;
    for (let index = 0; index < limits.length; index++) {
      const found = limits[index]?.hear(report, receipts?.[index]);
      if (found) finding = { ...finding, ...found, isFree: finding?.isFree || found.isFree };
      if (found?.isExplained) {
        report = new TurnReport(this, 'unclear', outcome, goesOn, this.owner);
      }
    }
    if (outcome.type === 'failed') this.conclude(outcome, finding ?? {});
  }

  /** The counts are those from when it was taken, so that two throttles do not both add to them. */
  private conclude({ kind }: Failure, { diagnosis, isFree, isStrike, takesWait }: Finding): void {
    this.diagnosis = diagnosis ?? (kind === 'throttled' ? 'limit' : undefined);
    if (isFree && this.freeRetries < this.owner.settings.freeRetries) {
      this.takesBlame = true;
      this.takesWait = takesWait;
      this.excuses.freeRetries = this.freeRetries + 1;
    }
    if (isStrike) this.excuses.strikes = this.strikes + 1;
  }
}
