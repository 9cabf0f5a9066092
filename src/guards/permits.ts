import type { Permit, Verdict } from '../engine/admission';
import type { Outcome } from '../engine/outcome';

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

  onEnd(outcome: Outcome<unknown>, abandoned?: Promise<unknown>): void {
    this.first.onEnd?.(outcome, abandoned);
    this.second.onEnd?.(outcome, abandoned);
  }

  onVerdict(given: Verdict): void {
    const verdict = this.excuses() ? { ...given, excused: true } : given;
    this.first.onVerdict?.(verdict);
    this.second.onVerdict?.(verdict);
  }

  excuses(): boolean {
    return !!(this.first.excuses?.() || this.second.excuses?.());
  }
}

/** For a gate that needs to hear nothing. */
export const FREE_PASS: Permit = { type: 'permit' };

export function both(first: Permit, second: Permit): Permit {
  if (first === FREE_PASS) return second;
  return second === FREE_PASS ? first : new Both(first, second);
}
