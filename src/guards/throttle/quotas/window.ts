// A quota that is renewed all at once. Within one window, what is left can only fall.
import type { Allowance } from './allowance';
import type { Need, Reading, Start, Supply } from './supply';

/** A longer window loses too little by a late start to be worth a refusal. */
const SHORT_WINDOW = 10_000;

/** After so many refusals in a row, windows are taken not to begin with our first call. */
const SCOUTS_TO_LOSE = 2;

/** A reset is rounded up to a second, and a date down. */
const MOST_ROUNDING = 2000;

/** What the answers to one window's turns have said. */
interface Heard {
  /** The lowest figure, and when it arrived. */
  lowest: number;
  at: number;
  /** When it is likely to be renewed, if it began with our first call. */
  readonly likelyEnd: number;
  readonly resetError: number;
  /** Whether a call has been refused since then. */
  hasScouted: boolean;
}

export class Window implements Supply {
  private left = 0;
  /** When it has surely been renewed. */
  private end = Infinity;
  /** The longest reset that has been stated. */
  private length = 0;
  /** What a new window is expected to give us. Other clients, or a sliding log, make it less than the limit. */
  private renewal = 0;
  /** The first turn of this window. Answers to earlier ones are out of date. */
  private firstTurn = 0;
  /** Unset while a renewal is only presumed. */
  private heard: Heard | undefined = undefined;
  /** The one turn that has gone at the likely end, until it is answered. */
  private scout: number | undefined = undefined;
  private scoutsToLose = SCOUTS_TO_LOSE;

  get renewsAt(): number {
    return this.end;
  }

  levelAt(now: number): number {
    return now < this.end ? this.left : this.renewal;
  }

  allowanceFor({ unit, charge }: Need, now: number): Allowance {
    const mayScout = this.scoutsToLose && !this.heard?.hasScouted && this.length <= SHORT_WINDOW;
    const likelyEnd = (mayScout && this.heard?.likelyEnd) || Infinity;
    const isScouting = now >= likelyEnd && now < this.end;
    // The price is learned, so the last call must not be lost to a rounding.
    const room = this.levelAt(now) + charge / 2 + (isScouting ? charge : 0);
    const changesAt = [likelyEnd, this.end, now + this.length].filter((time) => time > now);
    return { unit, charge, room, refill: 0, changesIn: Math.min(...changesAt) - now };
  }

  spentFor(amount: number, now: number): number {
    const { heard, end, left } = this;
    if (!heard || Math.max(heard.lowest, left) >= amount) return 0;
    return Math.max(Math.min(end - heard.resetError, heard.likelyEnd) - now, 0);
  }

  changesIn(now: number): number {
    return Math.max(this.end - now, 0);
  }

  spend(amount: number, { number, takenAt }: Start): void {
    if (takenAt >= this.end) {
      // A scout that has not been refused by now was the first of the new window.
      const { scout } = this;
      this.open(scout ?? number);
      this.left = this.renewal - (scout ? amount : 0);
      this.end = takenAt + this.length;
    } else if (this.heard && this.left < amount / 2 && takenAt >= this.heard.likelyEnd) {
      this.scout ??= number;
    }
    this.left -= amount;
  }

  usedBetween(previous: Reading, reading: Reading): number | undefined {
    const { turn, heardAt, remaining } = reading;
    if (this.endsLater(reading)) return undefined;
    const used = previous.remaining - remaining;
    const isRenewed =
      previous.turn.number < this.firstTurn || (used < 0 && this.mayHaveEnded(heardAt));
    return isRenewed || turn.number < this.firstTurn ? undefined : used;
  }

  read(reading: Reading, spentSince: number): void {
    const { turn, heardAt, refused, remaining, reset, window } = reading;
    if (turn.number === this.scout) this.hearScout(refused);
    // If calls take longer than a window, only late answers can show that it gives more.
    if (!refused && !this.heard) this.renewal = Math.max(this.renewal, remaining + 1);
    if (turn.number < this.firstTurn || reset === undefined) return;

    // Requests overtake each other, so a higher figure is news only from one sent after the last was heard.
    const isLater = turn.takenAt >= (this.heard?.at ?? -Infinity);
    const hasRisen = isLater && remaining > (this.heard?.lowest ?? Infinity);
    if (hasRisen || this.endsLater(reading)) this.open(turn.number);
    const left = remaining - spentSince;
    this.left = this.heard ? Math.min(this.left, left) : left;
    const heard = (this.heard ??= this.readFirst(reading, reset));
    heard.hasScouted ||= refused && turn.takenAt >= heard.likelyEnd;
    if (remaining < heard.lowest) [heard.lowest, heard.at] = [remaining, heardAt];
    this.length = Math.max(this.length, window ?? reset);
    // Resets are rounded up, so the earliest that any answer gives is the nearest.
    this.end = Math.min(this.end, heardAt + reset);
  }

  renewBy(time: number): void {
    this.end = Math.min(this.end, time);
  }

  settle(): void {
    this.left = Math.max(this.left, this.heard?.lowest ?? -Infinity);
  }

  private hearScout(refused: boolean): void {
    this.scoutsToLose = refused ? this.scoutsToLose - 1 : SCOUTS_TO_LOSE;
    this.scout = undefined;
  }

  private mayHaveEnded(time: number): boolean {
    const { heard, end } = this;
    return !!heard && time >= Math.min(heard.likelyEnd, end - MOST_ROUNDING);
  }

  /** Though they are rounded, one window's resets count down together, to within a second. */
  private endsLater({ turn, heardAt, reset = 0 }: Reading): boolean {
    return turn.takenAt + reset - 1000 >= this.end && this.mayHaveEnded(heardAt);
  }

  private open(firstTurn: number): void {
    this.firstTurn = firstTurn;
    this.heard = this.scout = undefined;
  }

  private readFirst(
    { turn, heardAt, refused, limit, remaining, resetError }: Reading,
    reset: number,
  ): Heard {
    // The window that was under way when we came says nothing of what a new one gives.
    const given = this.firstTurn ? remaining + turn.number - this.firstTurn + 1 : limit;
    this.renewal = refused && this.firstTurn ? Math.ceil(this.renewal / 2) : Math.min(given, limit);
    this.end = Infinity;
    // Most services count a request as it arrives, long before they answer it.
    const arrivedAt = turn.takenAt + (heardAt - turn.takenAt) / 5;
    return {
      at: heardAt,
      lowest: remaining,
      likelyEnd: arrivedAt + reset - resetError,
      resetError,
      hasScouted: false,
    };
  }
}
