import type { Turn } from '../limit';
import type { Cycle } from './plan';
import { RefusalLog, type Streak, type Tolerance } from './refusal-log';

/** Starts that nothing held back say little of a limit, so only the latest are counted. */
const UNHELD_MEMORY = 10_000;

/** The attempts from one opening of the service until a limit is believed. They make one cut, as in TCP. */
export class Stretch {
  readonly log: RefusalLog;
  /** Each turn is taken as accepted until it is known not to be. */
  accepted = 0;
  private totalInFlight = 0;
  private firstNumber = Infinity;
  private countedFrom = Infinity;
  private countedSince = -Infinity;
  private lastNumber = 0;
  private lastTakenAt = 0;

  constructor(tolerance: Tolerance) {
    this.log = new RefusalLog(tolerance);
  }

  has({ number }: Turn): boolean {
    return number >= this.firstNumber;
  }

  add({ number, takenAt, awaited }: Turn, lastHeld: number): void {
    const isFirst = this.firstNumber === Infinity;
    if (isFirst) this.firstNumber = number;
    if (isFirst || takenAt - Math.max(this.countedSince, lastHeld) > UNHELD_MEMORY) {
      this.countedFrom = number;
      this.countedSince = takenAt;
      this.accepted = this.totalInFlight = 0;
    }
    this.lastNumber = number;
    this.lastTakenAt = takenAt;
    this.accepted++;
    this.totalInFlight += awaited;
  }

  /** The turn was refused, or never started. */
  discount({ number, awaited }: Turn): void {
    if (number < this.countedFrom) return;
    this.accepted--;
    this.totalInFlight -= awaited;
  }

  /** Sums it up, once `streak` has closed the service and a probe has found it open again. */
  cycle(streak: Streak, closedAt: number, openedAt: number, pace: number): Cycle {
    const { accepted, log, countedSince } = this;
    const [first] = streak.refusals;
    const duration = Math.max(openedAt - countedSince, 1);
    const paceInStreak =
      (this.lastNumber - first.number + 1) / Math.max(closedAt - first.takenAt, 1);
    const before = { attempts: first.place - 1, refused: streak.refusedBefore };
    return {
      accepted,
      duration,
      sentFor: Math.max(this.lastTakenAt - countedSince, 1),
      top: Math.min(pace, Math.max(paceInStreak, accepted / duration)),
      before,
      atTop: { attempts: log.attempts - before.attempts, refused: log.refused - before.refused },
      meanInFlight: this.totalInFlight / accepted,
      inFlightAtTop: Math.min(...streak.refusals.map(({ awaited }) => awaited)) - 1,
    };
  }
}
