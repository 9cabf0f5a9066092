import type { Cost, Diagnosis, Outcome, Permit, Verdict } from '../engine/doors/gates';

/** Two permits that hear the same. */
class Both implements Permit {
  readonly type = 'permit';

  constructor(
    private readonly first: Permit,
    private readonly second: Permit,
  ) {}

  onStart(): void {
    this.first.onStart?.();
    this.second.onStart?.();
  }

  onEnd(outcome: Outcome<unknown>, goesOn?: Promise<unknown>): void {
    this.first.onEnd?.(outcome, goesOn);
    this.second.onEnd?.(outcome, goesOn);
  }

  onCost(cost: Cost): void {
    this.first.onCost?.(cost);
    this.second.onCost?.(cost);
  }

  onVerdict(verdict: Verdict): void {
    this.first.onVerdict?.(verdict);
    const { diagnosis } = this.first;
    this.second.onVerdict?.(diagnosis ? { ...verdict, diagnosis } : verdict);
  }

  get diagnosis(): Diagnosis | undefined {
    return this.first.diagnosis ?? this.second.diagnosis;
  }

  get takesBlame(): boolean | undefined {
    return this.first.takesBlame || this.second.takesBlame;
  }

  get takesWait(): boolean | undefined {
    return this.first.takesWait || this.second.takesWait;
  }
}

/** For a gate that needs to hear nothing. */
export const FREE_PASS: Permit = { type: 'permit' };

export function both(first: Permit, second: Permit): Permit {
  if (first === FREE_PASS) return second;
  return second === FREE_PASS ? first : new Both(first, second);
}
