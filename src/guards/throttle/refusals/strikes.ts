// A call that is refused again while others pass may be unlucky, large, or refused for its own reason.
// It gets a few free retries, each after a longer silence: as many as such calls have needed lately.
import type { Turn } from '../limit';

/** The strikes that are free at first or under a pace, and beyond the most that a call has needed. */
const FREE = { usual: 2, beyondNeeded: 3 };

const LONGEST_SILENCE = 15_000;

/** Follows the calls that have been refused, and how their neighbours have fared since. */
export class Strikes {
  hasAccepted = false;
  private allowance = FREE.usual;
  private readonly firstRefused = new WeakMap<object, Turn>();
  /** The latest turn to be accepted, and the latest that had been taken as any was heard to be. */
  private lastAccepted = 0;
  private takenByLastAccepted = 0;

  accept({ number, strikes }: Turn, lastTaken: number, isProbe: boolean): void {
    this.hasAccepted = true;
    this.lastAccepted = Math.max(this.lastAccepted, number);
    this.takenByLastAccepted = lastTaken;
    if (strikes && !isProbe) this.allowance = Math.max(this.allowance, strikes + FREE.beyondNeeded);
  }

  /** Gives the turn at which its call was first refused, if that was an earlier one. */
  refuse(turn: Turn): Turn | undefined {
    const first = this.firstRefused.get(turn.history);
    if (!first) this.firstRefused.set(turn.history, turn);
    return first;
  }

  isPassedOver({ number }: Turn): boolean {
    return this.lastAccepted > number;
  }

  hasHeardNothingSince({ number }: Turn): boolean {
    return this.takenByLastAccepted < number && this.lastAccepted < number;
  }

  /** Gives whether this strike is free. One that was given free retries in vain lowers the allowance. */
  strike({ strikes }: Turn, isPaced: boolean): boolean {
    const allowance = this.allowanceIf(isPaced);
    if (strikes === Math.ceil(allowance)) this.allowance = Math.max(this.allowance - 0.5, 0);
    return strikes < allowance;
  }

  /** How long nothing may have started before a call with so many strikes does. */
  silenceFor(strikes: number, interval: number, isPaced: boolean): number {
    if (strikes > this.allowanceIf(isPaced)) return 0;
    return Math.min((isPaced ? strikes : strikes + 1) * interval, LONGEST_SILENCE);
  }

  private allowanceIf(isPaced: boolean): number {
    return Math.max(this.allowance, isPaced ? FREE.usual : 0);
  }
}
