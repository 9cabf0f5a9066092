import {
  type Advice,
  type Cost,
  type GateRequest,
  type Permit,
  type Report,
  type ThrottleHistory,
  timeUntil,
} from '../../engine/doors/gates';
import { readClock } from '../../signals/clock';
import type { Finding, Limit, Load, Result, Turn } from './limit';
import { TurnReport } from './report';

/** What a slot needs of the throttle that gave it. */
export interface SlotOwner extends Load {
  readonly settings: { readonly freeRetries: number };
  /** Whether any limit needs to know when an attempt really starts, which costs a clock read. */
  readonly countsStarts: boolean;
  readonly isPaused: boolean;
  readonly limits: readonly Limit[];
  vacate(goesOn: Promise<unknown> | undefined, isAwaited: boolean): void;
  onRoom(): void;
}

function resultOf({ result, outcome }: Report): Result {
  const kind = outcome?.type === 'failed' ? outcome.kind : undefined;
  if (result === 'ignored') return 'unclear';
  // Only a batch that was accepted in part is both an answer and a sign of a limit.
  if (result === 'success') return kind === 'throttled' ? 'partial' : 'accepted';
  return kind === 'timeout' ? 'timed-out' : 'refused';
}

/** One attempt's permit from a throttle. It takes a turn from each limit, and reports to each once. */
export class Slot implements Permit, Turn {
  readonly type = 'permit';
  readonly cost: Cost | undefined;
  readonly timeout: number;
  readonly timeLeft: number;
  readonly isRetry: boolean;
  readonly priority: number;
  readonly history: Readonly<ThrottleHistory>;
  readonly strikes: number;
  readonly isMixed: boolean;
  startedAt: number | undefined = undefined;
  private readonly limits: readonly Limit[];
  private readonly countsStart: boolean;
  /** What it has said that it really spent. */
  private spent: Cost | undefined = undefined;
  private readonly receipts: unknown[];

  constructor(
    private readonly owner: SlotOwner,
    request: GateRequest,
    readonly number: number,
    readonly takenAt: number,
    readonly awaited: number,
    readonly overtook: boolean,
  ) {
    this.cost = request.cost;
    this.timeout = request.timeout;
    this.timeLeft = timeUntil(request.endBy);
    this.isRetry = request.isRetry;
    this.priority = request.priority;
    this.isMixed = request.isMixed;
    this.history = request.history;
    this.strikes = request.history.strikes ?? 0;
    this.limits = owner.limits;
    this.countsStart = owner.countsStarts;
    this.receipts = this.limits.map((limit) => limit.take(this));
  }

  /** A change of settings makes new limits, from which this has taken no turn. */
  isValid(): boolean {
    const { owner, limits } = this;
    if (owner.isPaused || owner.limits !== limits) return false;
    const now = readClock();
    // Answers that are read in one turn of the event loop have no order, so none comes before this start.
    if (now - this.takenAt < 1) return true;
    return limits.every((limit) => limit.stillAllows?.(this, now, owner) ?? true);
  }

  start(): void {
    const { limits, receipts } = this;
    const now = (this.startedAt = this.countsStart ? readClock() : this.takenAt);
    for (let index = 0; index < limits.length; index++) {
      limits[index]?.start?.(this, now, receipts[index]);
    }
  }

  reportCost(real: Cost): void {
    const before = this.spent ?? this.cost;
    const given = Object.entries(real).filter(([, amount]) => amount !== undefined);
    const after = (this.spent = { ...before, ...Object.fromEntries(given) });
    if (this.countsStart) {
      for (const limit of this.limits) limit.correct?.(this, before, after, readClock());
    }
    this.owner.onRoom();
  }

  release(report: Report): Advice | undefined {
    const { owner, history } = this;
    owner.vacate(report.goesOn, report.outcome?.type === 'done');
    const finding = this.tellLimits(report);
    owner.onRoom();
    if (report.outcome?.type !== 'failed') return undefined;
    const isFree = finding?.isFree && (history.freeRetries ?? 0) < owner.settings.freeRetries;
    return {
      diagnosis: finding?.diagnosis ?? (report.result === 'throttled' ? 'limit' : undefined),
      isFree,
      takesWait: isFree && finding?.takesWait,
      isStrike: finding?.isStrike,
    };
  }

  private tellLimits(report: Report): Finding | undefined {
    const { limits, receipts, owner } = this;
    const { outcome, goesOn } = report;
    // One service's failures must not hold back the calls that stand in for it at another.
    const result = this.isMixed ? 'unclear' : resultOf(report);
    let told = new TurnReport(
      this,
      this.startedAt === undefined ? 'unused' : result,
      outcome,
      goesOn,
      owner,
    );
    let finding: Finding | undefined;
    for (let index = 0; index < limits.length; index++) {
      const found = limits[index]?.hear(told, receipts[index]);
      if (found) finding = { ...finding, ...found, isFree: finding?.isFree || found.isFree };
      if (found?.isExplained) told = new TurnReport(this, 'unclear', outcome, goesOn, owner);
    }
    return finding;
  }
}
