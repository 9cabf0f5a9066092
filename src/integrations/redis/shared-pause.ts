import { checkGap, LONG_WAIT } from '../../guards/throttle/long-waits';
import type { Ceiling, Reply } from './protocol';

/** The pause that any throttle has been asked for. A long one is checked, by one call of all the throttles'. */
export class SharedPause {
  private endsAt = 0;
  private checkAt = Infinity;
  private turns = 0;

  follow({ pause, mark, granted, grantedBefore, view }: Reply): void {
    const { since = 0, endsAt = 0 } = pause ?? {};
    const lastCheck = Math.max(granted ? view.at : grantedBefore, since);
    this.endsAt = endsAt;
    this.checkAt =
      endsAt - view.at > LONG_WAIT ? lastCheck + checkGap(lastCheck - since) : Infinity;
    this.turns = mark.turns + granted;
  }

  end(): void {
    [this.endsAt, this.checkAt] = [0, Infinity];
  }

  /** It is 0 while a check is due. */
  leftAt(now: number): number {
    return now < this.checkAt ? Math.max(this.endsAt - now, 0) : 0;
  }

  checkIn(now: number): number {
    return Math.max(this.checkAt - now, 0);
  }

  /** Lets a turn be granted only if no other has been since the last reply. */
  get ceiling(): Ceiling {
    return { unit: undefined, total: this.turns + 1, usual: 1, refill: 0, changesIn: 1 };
  }
}
