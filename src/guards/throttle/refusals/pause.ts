import {
  type Blockage,
  type Preference,
  type Refused,
  saysItIsLimiting,
  type Sign,
  type Turn,
} from '../limit';
import { checkGap, LONG_WAIT } from '../long-waits';

/** The gap between probes grows fourfold up to `brisk`, and then by a third of the pause so far. */
const GAP = { shortest: 20, brisk: 1000, longestInOutage: 4500 };

/** A limit that answers only that it is busy, and has not been met before, has room again by then. */
const LONGEST_SILENT_LIMIT = 5000;

/** A call's free retries may run out before the pause gives up. */
const MANY_PROBES = 12;

/** The time in which the service is believed to refuse everything. One attempt at a time finds out. */
export class Pause {
  /** The attempt that is finding out, if one is. */
  probe: Turn | undefined = undefined;
  /** When the next probe may start, or when the one that is out is taken to have passed. */
  until = 0;
  /** When the wait ends that the service has asked all calls for. */
  hintedUntil = 0;
  failedProbes = 0;
  /** That of the latest refusal. */
  sign: Sign = 'busy';
  private mayBeLimit: boolean;
  private isAllRetries = true;
  private refusedAt = 0;
  private refusalTime = 0;
  private lastError: unknown = undefined;

  constructor(
    readonly since: number,
    /** When the attempt was sent whose refusal shows that the service had closed. */
    private readonly closedBy: number,
    /** That of the pace in force, or 0. */
    private readonly interval: number,
    private readonly maxPause: number,
  ) {
    this.mayBeLimit = interval > 0;
  }

  /** Every other probe comes from the back of the line, since those at the front may be bad calls. */
  get preference(): Preference | undefined {
    if (this.probe) return undefined;
    return this.failedProbes % 2 ? 'newest' : 'oldest';
  }

  /** A success may take far longer than a refusal, so a probe that is not soon refused has passed. */
  send(probe: Turn): void {
    this.probe = probe;
    this.until = probe.takenAt + 1.5 * this.refusalTime + GAP.shortest;
  }

  /** The probe has shown nothing, so another may go. */
  withdraw({ takenAt }: Turn): void {
    this.until = takenAt;
    this.probe = undefined;
  }

  /** Takes the refusal that begins it, or a probe's. `hint` is one that holds for all. */
  hold({ takenAt, isRetry }: Turn, { sign, error }: Refused, hint: number, now: number): void {
    if (this.probe) this.failedProbes++;
    this.isAllRetries &&= isRetry;
    this.probe = undefined;
    this.sign = sign;
    this.mayBeLimit ||= saysItIsLimiting(sign);
    this.lastError = error;
    this.refusedAt = now;
    this.refusalTime = now - takenAt;
    this.hintedUntil = hint && now + hint;
    // A hint that has been obeyed in vain is not the whole truth.
    const isTrusted = hint && this.failedProbes < 2;
    const gap = isTrusted ? hint : Math.max(hint, this.gapAt(now));
    this.until = now + (hint > LONG_WAIT ? Math.min(hint, checkGap(now - this.since)) : gap);
  }

  /** One bad call may have begun it, so once it has given up, a new call is not refused untried. */
  waitAt(now: number, isRetry: boolean): number {
    const mayTry = !isRetry && !this.probe && this.hasGivenUp(now) && !this.isLong;
    return Math.max(
      Math.min(this.until, mayTry ? this.refusedAt + GAP.longestInOutage : Infinity) - now,
      0,
    );
  }

  /** When it would end, if nothing were heard. */
  get end(): number {
    return Math.max(this.until, this.hintedUntil);
  }

  hasGivenUp(now: number): boolean {
    return now >= this.since + 2 * this.maxPause;
  }

  /** Whether it has waited in vain for calls that kept failing, and a new one has then passed at once. */
  wasForBadCall(accepted: Turn): boolean {
    const hasWaited = this.failedProbes >= MANY_PROBES || this.hasGivenUp(accepted.takenAt);
    return this.isAllRetries && !accepted.isRetry && hasWaited && !this.isLong;
  }

  private get isLong(): boolean {
    return this.hintedUntil > this.refusedAt + LONG_WAIT;
  }

  isOutage(now: number): boolean {
    return now - this.since >= (this.mayBeLimit ? 2 * this.maxPause : LONGEST_SILENT_LIMIT);
  }

  blockage(now: number): Blockage {
    return {
      pausedFor: this.probe || now >= this.until ? 0 : Math.max(this.hintedUntil - now, 0),
      stalledSince: this.probe ? Infinity : this.since,
      lastError: this.lastError,
    };
  }

  private gapAt(now: number): number {
    const { since, maxPause } = this;
    const growing = Math.min(3 * (now - since), Math.max((now - since) / 3, GAP.brisk));
    // The first gap lets the refusals that are on their way arrive.
    const least = Math.max(GAP.shortest, this.interval, this.failedProbes ? 0 : this.refusalTime);
    if (this.sign !== 'limit') return Math.min(Math.max(growing, least), GAP.longestInOutage);
    const left = this.closedBy + maxPause - now;
    if (left > 0) return Math.min(Math.max(growing, least), left);
    // A limit that counts refusals opens only after a long silence, so the last probe follows one.
    return Math.max(since + 2 * maxPause - now, maxPause / 2, least);
  }
}
