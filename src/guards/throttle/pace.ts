import { spreadAbove } from '../../engine/decision';
import { paceAfter, type PacePlan, planAfter, type Run } from './pace-plan';

/** The starts between two refusals. All refusals of one epoch make one cut, as in TCP. */
export class Epoch {
  beganAt = 0;
  started = 0;
  refused = 0;
  lastStart = 0;
  /** The mean gap between the latest starts. */
  private gap = 0;

  add(now: number): void {
    if (this.started++) {
      this.gap += (now - this.lastStart - this.gap) / Math.min(this.started - 1, RECENT_STARTS);
    } else {
      this.beganAt = now;
    }
    this.lastStart = now;
  }

  recentPace(now: number): number {
    const starts = Math.min(Math.max(this.started, 1), RECENT_STARTS);
    return starts / Math.max(this.gap * (starts - 1) + now - this.lastStart, 1);
  }
}

/** An epoch's first refusal, and what was known then. Its later ones revise the cut from here. */
interface Cut {
  readonly epoch: Epoch;
  readonly at: number;
  readonly topPace: number;
  readonly before: Knowledge | undefined;
}

interface Knowledge {
  readonly first: Run;
  /** The latest run in which anything was accepted. */
  readonly latest: Run;
  readonly endedAt: number;
  /** The epochs since then, in which nothing was. */
  readonly misses: number;
  readonly plan: PacePlan;
}

const RECENT_STARTS = 16;
/** A timer that is late by this much is made up for. */
const SLACK = 10;
/** Retries are spread above their hint. This lets some be back before anyone starts. */
const HEAD_START = 50;
/** Starts that nothing held back say little of a limit, so only the latest are counted. */
const UNPACED_MEMORY = 10_000;
/** A pace that has held nobody back for this long is dropped. */
const FORGET_AFTER = 60_000;

/** With no hint, the pause grows by this factor for as long as nothing is accepted. */
const GUESS_GROWTH = 4;
const SHORTEST_GUESS = 20;
const LONGEST_GUESS = 30_000;

/** Learns how fast the service lets attempts start, from its refusals. Until one, it holds nobody. */
export class Pace {
  /** Starts a millisecond. */
  rate = Infinity;
  /** When the pause that the service asked for ends. */
  pausedUntil = 0;
  /** Whether the service may well refuse the next start: the pause was a guess, or one has failed. */
  probing = false;

  private epoch = new Epoch();
  private cut: Cut | undefined = undefined;
  private known: Knowledge | undefined = undefined;
  private nextStart = 0;
  private reservedUntil = 0;
  private lastHeld = 0;
  /** The time and the starts that this epoch has spent at the full pace. */
  private pacedTime = 0;
  private pacedStarts = 0;

  waitAt(now: number): number {
    return Math.max(this.nextStart - now, 0);
  }

  /** The first turn after a hint is the safest, so it is kept for this long for a refused call. */
  reservedFor(now: number): number {
    return this.probing ? 0 : Math.max(this.reservedUntil - now, 0);
  }

  start(now: number): Epoch {
    const { epoch } = this;
    this.reservedUntil = 0;
    if (this.known && now > this.lastHeld + FORGET_AFTER) this.forget();
    const { known } = this;
    const interval = 1 / this.rate;
    if (known && now - this.nextStart < Math.max(interval, SLACK)) {
      this.lastHeld = now + interval;
      this.pacedTime += interval;
      this.rate = paceAfter(known.plan, this.pacedTime, ++this.pacedStarts);
    } else if (now - Math.max(epoch.beganAt, this.lastHeld) > UNPACED_MEMORY) {
      epoch.started = 0;
    }
    if (known) this.nextStart = Math.max(this.nextStart, now - SLACK) + interval;
    epoch.add(now);
    return epoch;
  }

  /** An attempt that was let through never ran, so its turn goes to the next. */
  unstart(epoch: Epoch): void {
    epoch.started = Math.max(epoch.started - 1, 0);
    if (epoch === this.epoch) this.nextStart -= 1 / this.rate;
  }

  accepted(epoch: Epoch): void {
    if (epoch === this.epoch) this.probing = false;
  }

  refused(epoch: Epoch, hint: number, now: number): void {
    epoch.refused++;
    if (hint) {
      this.pausedUntil = Math.max(this.pausedUntil, now + hint);
      const spread = spreadAbove(hint);
      this.holdUntil(now + hint + Math.min(spread, HEAD_START));
      this.reservedUntil = Math.max(this.reservedUntil, now + hint + spread);
    }
    if (epoch === this.epoch) {
      const topPace = Math.min(this.rate, epoch.recentPace(now));
      this.cut = { epoch, at: now, topPace, before: this.known };
      this.epoch = new Epoch();
    }
    if (epoch === this.cut?.epoch) this.slowDown(this.cut, hint > 0);
  }

  private slowDown({ epoch, at, topPace, before }: Cut, hinted: boolean): void {
    const accepted = Math.max(epoch.started - epoch.refused, 0);
    const run = { accepted, duration: at - epoch.beganAt, topPace };
    // If nothing was accepted, the pace was not at fault: the pause before was too short.
    const { latest, endedAt, misses } =
      accepted || !before
        ? { latest: run, endedAt: at, misses: 0 }
        : { ...before, misses: before.misses + 1 };
    if (!hinted) {
      const guess = Math.max(2 / latest.topPace, SHORTEST_GUESS) * GUESS_GROWTH ** misses;
      // Half of the time refused so far bounds how late it sees a window open again.
      const bound = Math.max((at - endedAt) / 2, before ? 2 / latest.topPace : 0, 1000);
      this.holdUntil(at + Math.min(guess, bound, LONGEST_GUESS));
    }

    const first = before?.first ?? run;
    const plan = planAfter(latest, first, this.nextStart - endedAt, hinted && !misses);
    this.known = { first, latest, endedAt, misses, plan };
    this.rate = plan.base;
    this.probing = !hinted || (!accepted && !!before);
    this.pacedTime = this.pacedStarts = 0;
  }

  private holdUntil(time: number): void {
    this.lastHeld = this.nextStart = Math.max(this.nextStart, time);
  }

  private forget(): void {
    this.known = this.cut = undefined;
    this.rate = Infinity;
    this.probing = false;
  }
}
