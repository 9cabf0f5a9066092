import type { Advice, Cost, Permit, Report } from '../engine/doors/gates';

/** The first diagnosis stands, and anything that either grants is granted. */
export function mergeAdvice(first: Advice | void, second: Advice | void): Advice | undefined {
  if (!first || !second) return first ?? second ?? undefined;
  return {
    diagnosis: first.diagnosis ?? second.diagnosis,
    isFree: first.isFree || second.isFree,
    takesWait: first.takesWait || second.takesWait,
    isStrike: first.isStrike || second.isStrike,
  };
}

/** Two permits that hear the same. */
class Both implements Permit {
  readonly type = 'permit';

  constructor(
    private readonly first: Permit,
    private readonly second: Permit,
  ) {}

  isValid(): boolean {
    return (this.first.isValid?.() ?? true) && (this.second.isValid?.() ?? true);
  }

  start(): void {
    this.first.start?.();
    this.second.start?.();
  }

  reportCost(cost: Cost): void {
    this.first.reportCost?.(cost);
    this.second.reportCost?.(cost);
  }

  release(report: Report, earlier?: Advice): Advice | undefined {
    const advice = this.first.release(report, earlier);
    return mergeAdvice(advice, this.second.release(report, mergeAdvice(earlier, advice)));
  }
}

/** For a gate that needs to hear nothing. */
export const FREE_PASS: Permit = { type: 'permit', release() {} };

export function both(first: Permit, second: Permit): Permit {
  if (first === FREE_PASS) return second;
  return second === FREE_PASS ? first : new Both(first, second);
}
