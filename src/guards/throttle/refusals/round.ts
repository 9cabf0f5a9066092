import type { Turn } from '../limit';
import type { Summary } from './cuts';
import { type Noise, Streak } from './streak';

/** Faults must be nearly all that a service gives, to be an outage. */
const FAULTS: Noise = { usual: 0.6, least: 0.4, most: 0.98, odds: 12, proof: 12.5 };

/** Starts that nothing held back say little of a limit, so only the latest count. */
const MEMORY = { time: 10_000, starts: 50 };

/** The attempts from one cut to the next. Each is taken as accepted until it is known not to be. */
export class Round {
  readonly refusals: Streak;
  readonly faults = new Streak(FAULTS);
  /** How many of its attempts are evidence, and so have a place in the streaks. */
  places = 0;
  accepted = 0;
  refused = 0;
  /** Those among the accepted that have met a fault behind the limit. */
  faulted = 0;
  last: Turn;
  private since: number;
  /** The turn that began the latest streak, and the fewest calls in flight at any of its refusals. */
  private top: Turn;
  private inFlightAtTop = 0;

  constructor(
    readonly first: Turn,
    private readonly noise: Noise,
  ) {
    this.refusals = new Streak(noise);
    this.last = this.top = first;
    this.since = first.takenAt;
  }

  /** Whether more has been refused than noise is expected to. */
  get isHeavy(): boolean {
    return this.refusals.refusedInAll > this.noise.usual * this.places + 1;
  }

  /** The mean time between accepted starts. */
  get interval(): number {
    return (this.last.takenAt - this.since) / Math.max(this.accepted, 1);
  }

  add(turn: Turn, isPaced: boolean): void {
    const age = turn.takenAt - this.since;
    this.last = turn;
    if (++this.accepted > MEMORY.starts && age > MEMORY.time && !isPaced) {
      this.accepted /= 2;
      this.since += age / 2;
    }
  }

  /** Whether an attempt that started before this one has not failed. */
  hasPassedBefore({ number }: Turn): boolean {
    return this.accepted - this.faulted > Math.max(this.last.number - number, 0);
  }

  addToStreak(turn: Turn, place: number): void {
    this.refusals.add(place);
    if (this.refusals.refused === 1) [this.top, this.inFlightAtTop] = [turn, Infinity];
    this.inFlightAtTop = Math.min(this.inFlightAtTop, turn.awaited - 1);
  }

  /** When the latest streak began. */
  get topAt(): number {
    return this.top.takenAt;
  }

  summary(closedAt: number): Omit<Summary, 'pausedFor' | 'failedProbes' | 'sign'> {
    const { accepted, refused, first, last, top, since, inFlightAtTop, refusals } = this;
    const inStreak = last.number - top.number + 1;
    const streakTime = Math.max(closedAt - top.takenAt, 1);
    return {
      attempts: last.number - first.number + 1,
      accepted,
      refused,
      sentFor: Math.max(closedAt - since, 1),
      topRate: Math.max(
        inStreak / streakTime,
        accepted / Math.max(top.takenAt - since, streakTime),
      ),
      shareAtTop: refusals.passed / (refusals.passed + refusals.refused + 1),
      inFlightAtTop,
    };
  }
}
