// Learns how many attempts a service can take at once. It assumes that a service with too many puts
// them in a queue, so that none of its answers is quick, and latency is in proportion to load.
import { Experiment } from './experiment';
import {
  type Blockage,
  type Demand,
  type Figures,
  type Limit,
  type Load,
  type Preference,
  type Report,
  TIMER_SLACK,
  type Turn,
} from '../limit';
import { LatencyGauge } from './latency-gauge';

/** One attempt may hang for its own reasons, so there is always room for another. */
const SMALLEST = 2;

/** While calls wait and nothing is wrong, the limit doubles in this time. */
const QUICKEST_DOUBLING = 200;

/**
 * Each new place opens a connection, so a doubling takes this long for each, up to the second figure.
 * Any faster, both ends are too busy to pass refusals on, and the limit grows on without hearing them.
 */
const TIME_TO_CONNECT = 1.5;
const LONGEST_TO_CONNECT = 2000;

/** A long timeout suggests a slow service, which takes longer to show that it has had enough. */
const SLOWEST_BLIND_DOUBLING = 500;

/** So many slow attempts in a row are no chance. */
const SLOW_STREAK = 4;

/**
 * Doubles as TCP's slow start does, but by the clock, since answers may come within a millisecond or
 * never. Once even the quickest answers are slow, it keeps to the load that gives half the timeout.
 */
export class LatencyLimit implements Limit<void> {
  readonly name = 'latency';
  private limit = 1;
  private readonly gauge = new LatencyGauge();
  private experiment = new Experiment();
  /** When the limit may next grow by one, and when it began to grow. */
  private growsAt = 0;
  private growingSince = 0;
  /** The latest turns to be taken, to be answered, and to be answered quickly. */
  private lastTaken = 0;
  private lastAnswered = 0;
  private lastQuick = 0;
  private slowStreak = 0;
  private troubledUntil = 0;
  private limitBeforeTrouble = 0;
  /** Until then, the service may be busy with attempts that have timed out. */
  private backlogUntil = 0;
  /** Set while every attempt times out. */
  private stall: Blockage | undefined = undefined;

  constructor(
    /** A call that cannot wait cannot be ramped up, so only trouble holds it back. */
    private readonly canWait: () => boolean,
  ) {}

  isTroubled(now: number): boolean {
    return now < this.troubledUntil;
  }

  /** So many may start at once, unless the service shows trouble. */
  welcome(burst: number, now: number): void {
    if (!this.isTroubled(now)) this.limit = Math.max(this.limit, burst);
  }

  /** A ramp gives refusals time to arrive, which is of no use where a throttle learns nothing. */
  waitFor({ isMixed }: Demand, now: number, load: Load): number {
    const excess = load.awaited + 1 - this.limit;
    if (excess <= 0 || isMixed || (!this.canWait() && !this.isTroubled(now))) return 0;
    // After a cut, more may be running than one step of growth would allow.
    return Math.max(excess > 1 ? this.troubledUntil - now : 0, this.growsAt - now, 0);
  }

  take(turn: Turn): void {
    const { awaited, takenAt, timeout } = turn;
    this.gauge.expect(timeout);
    this.lastTaken = turn.number;
    if (awaited > 1 && awaited <= this.limit) return;
    if (takenAt > this.growsAt + QUICKEST_DOUBLING || awaited === 1) this.growingSince = takenAt;
    this.limit = Math.max(this.limit, awaited);
    const from = awaited === 1 ? takenAt : Math.max(this.growsAt, takenAt - TIMER_SLACK);
    const toConnect = Math.min(TIME_TO_CONNECT * this.limit, LONGEST_TO_CONNECT);
    this.growsAt = from + Math.max(this.doublingTime(turn), toConnect) / (Math.LN2 * this.limit);
  }

  stillAllows(_: Turn, now: number, { awaited }: Load): boolean {
    return !this.isTroubled(now) || awaited <= Math.ceil(this.limit);
  }

  hear(report: Report): void {
    const { turn, result, outcome } = report;
    const { gauge } = this;
    if (result !== 'unclear' && result !== 'unused' && result !== 'timed-out') {
      this.stall = undefined;
    }
    if (result === 'timed-out' && outcome?.type === 'failed') {
      const now = report.heardAt;
      const stalledSince = this.blockage(now)?.stalledSince ?? now;
      this.stall = { pausedFor: 0, stalledSince, lastError: outcome.error };
      if (gauge.addTimeout(now - turn.takenAt, outcome.source)) this.learn(report, Infinity);
    } else if (outcome?.type === 'done' && result === 'accepted' && gauge.timeout < Infinity) {
      const now = report.heardAt;
      gauge.add(now - turn.takenAt, turn.awaited);
      if (gauge.timeout < Infinity) this.learn(report, now - turn.takenAt);
    }
  }

  figures(): Figures {
    return { concurrency: Math.floor(this.limit), timeNeeded: this.gauge.timeNeeded };
  }

  blockage(now: number): Blockage | undefined {
    return this.isTroubled(now) ? this.stall : undefined;
  }

  /** Calls at the front may hang for their own reason, or wait for a nested call that is at the back. */
  preference(now: number): Preference | undefined {
    const hasTimeouts = this.isTroubled(now) && now < this.backlogUntil + this.gauge.timeout;
    return hasTimeouts && this.lastTaken % 2 ? 'newest' : undefined;
  }

  /** The latency of an attempt that timed out is `Infinity`. */
  private learn({ turn, heardAt: now, load }: Report, latency: number): void {
    const { gauge } = this;
    const troubled = this.isTroubled(now);
    if (latency < Infinity) this.lastAnswered = Math.max(this.lastAnswered, turn.number);
    if (gauge.isQuick(latency)) {
      this.lastQuick = Math.max(this.lastQuick, turn.number);
      this.slowStreak = 0;
    } else {
      // One that has been overtaken was in no queue, and a retry may be slow for the same reason as before.
      const isOvertaken = turn.number < (latency < Infinity ? this.lastQuick : this.lastAnswered);
      if (isOvertaken || (turn.isRetry && !troubled)) return;
      if (latency === Infinity) this.backlogUntil = now + gauge.timeout;
      if (now > this.backlogUntil && this.isSlowAtAnyLoad(turn)) return this.undo();
      this.slowStreak++;
    }

    const fit = gauge.fit(turn.awaited, latency);
    const alarming = this.slowStreak >= SLOW_STREAK;
    if (!alarming && !troubled) return;
    if (!troubled) this.limitBeforeTrouble = this.limit;
    // A limit that holds nobody back does not grow.
    const holdsBack = load.awaited + 2 > this.limit;
    const stepped = this.limit + (latency === Infinity ? -1 : Number(holdsBack));
    this.limit = Math.max(Math.min(stepped, fit), SMALLEST);
    if (alarming || (holdsBack && fit < stepped)) this.troubledUntil = now + 2 * gauge.timeout;
  }

  private isSlowAtAnyLoad({ awaited }: Turn): boolean {
    const { load, latency } = this.gauge.means;
    return awaited <= SMALLEST || this.experiment.showsNoEffect(load, latency);
  }

  /** Cutting the load has not helped, so this latency is the service's own. */
  private undo(): void {
    this.gauge.takeAsBaseline();
    this.limit = Math.max(this.limit, this.limitBeforeTrouble);
    this.experiment = new Experiment();
    this.slowStreak = this.troubledUntil = this.limitBeforeTrouble = this.growsAt = 0;
  }

  private doublingTime({ takenAt: now, timeLeft }: Turn): number {
    const { timeout, means } = this.gauge;
    // With no timeout, a queue in the service harms nobody.
    if (timeout === Infinity) return QUICKEST_DOUBLING;
    if (this.isTroubled(now)) return timeout;
    // Until the first of the new load is answered, it has nothing to go by.
    const isBlind = now < this.growingSince + this.gauge.baseline;
    const time = isBlind ? Math.min(timeout / 5, SLOWEST_BLIND_DOUBLING) : means.latency;
    // Calls must not reach their deadline while they wait for a service that shows no trouble.
    return Math.max(Math.min(time, timeLeft / 24), QUICKEST_DOUBLING);
  }
}
