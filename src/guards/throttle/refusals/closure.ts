import type { Blockage, Preference, Turn } from '../limit';
import type { Refused, Streak } from './refusal-log';

/** With no hint, the wait between probes grows fourfold up to a second, and then by a quarter. */
const SHORTEST_GUESS = 20;
const BRISK_GUESS = 1000;
const LONGEST_GUESS = 30_000;

/** A service that refuses less than this share of a streak is not closed to others, whatever it hints. */
const SOLID = 0.7;

/** A call may be refused for its own reason, so a longer hint holds everybody only if so many in a row agree. */
const HARMLESS_HINT = 2000;
const AGREEING = 5;

function median(values: number[]): number {
  return values.sort((a, b) => a - b)[values.length >> 1] ?? 0;
}

const hintedUntil = ({ heardAt, hint }: Refused): number => hint && heardAt + hint;
const timeTakenBy = ({ heardAt, takenAt }: Refused): number => heardAt - takenAt;

/** The time in which the service is believed to refuse everything. One attempt at a time finds out. */
export class Closure {
  /** The attempt that is finding out, if one is. */
  probe: Turn | undefined = undefined;
  /** When the next probe may start, or when the one that is out is taken as accepted. */
  until = 0;
  /** A probe that is a retry may be its call's last, so it waits longer than a guess. */
  private untilForRetry = 0;
  private pausedUntil = 0;
  failedProbes = 0;
  private refusalTime = 0;
  /** The latest, from the streak and then from the probes. */
  private hints: number[];

  constructor(
    readonly streak: Streak,
    readonly since: number,
    /** No probe is sent sooner than this after the last. */
    private readonly interval: number,
    private lastError: unknown,
  ) {
    const inARow = streak.density > SOLID ? streak.refusals : [];
    this.hints = inARow.slice(-AGREEING).map(({ hint }) => hint);
    const hinted = median(inARow.map(hintedUntil));
    this.hold(hinted, median(streak.refusals.map(timeTakenBy)), since);
  }

  /**
   * A probe is best made by a call that has all its retries left. Every other one comes from the back
   * of the line, since the calls at the front may be failing for a reason of their own.
   */
  get preference(): Preference | undefined {
    if (this.probe) return undefined;
    return this.failedProbes % 2 ? 'newest' : 'oldest';
  }

  waitAt(now: number, isRetry: boolean): number {
    return Math.max((isRetry && !this.probe ? this.untilForRetry : this.until) - now, 0);
  }

  /** A success may take far longer than a refusal, so a probe that is not soon refused has passed. */
  send(probe: Turn): void {
    this.probe = probe;
    this.until = probe.takenAt + Math.min(1.5 * this.refusalTime + SHORTEST_GUESS, LONGEST_GUESS);
  }

  /** The probe has shown nothing, so another may go. */
  withdraw({ takenAt }: Turn): void {
    this.until = this.untilForRetry = takenAt;
    this.probe = undefined;
  }

  refuse(refusal: Refused, error: unknown): void {
    this.probe = undefined;
    this.failedProbes++;
    this.lastError = error;
    this.hints = [...this.hints, refusal.hint].slice(-AGREEING);
    this.hold(hintedUntil(refusal), timeTakenBy(refusal), refusal.heardAt);
  }

  blockage(now: number): Blockage {
    return {
      pausedFor: Math.max(this.pausedUntil - now, 0),
      stalledSince: this.probe ? Infinity : this.since,
      lastError: this.lastError,
    };
  }

  private isBorneOut(hint: number): boolean {
    const agreeing = this.hints.filter((other) => other > hint / 2);
    return hint <= HARMLESS_HINT || agreeing.length === AGREEING;
  }

  private hold(asked: number, refusalTime: number, now: number): void {
    const hinted = this.isBorneOut(asked - now) ? asked : 0;
    const closedFor = now - this.since;
    const growing = Math.min(3 * closedFor, Math.max(closedFor / 4, BRISK_GUESS));
    // The first wait lets the refusals that are on their way arrive.
    const least = Math.max(SHORTEST_GUESS, this.interval, this.failedProbes ? 0 : refusalTime);
    const guess = Math.min(Math.max(growing, least), LONGEST_GUESS);
    this.refusalTime = refusalTime;
    this.pausedUntil = hinted;
    this.until = hinted || now + guess;
    this.untilForRetry = hinted || this.until + Math.min(closedFor + guess, LONGEST_GUESS);
  }
}
