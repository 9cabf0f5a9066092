// A quota that is renewed all at once. Within one window, what is left can only fall.
import type { Turn } from '../limit';
import type { Need, Reading, Supply } from './supply';

/** A longer window loses too little by a late start to be worth a refusal. */
const SHORT_WINDOW = 10_000;

/** A reset is rounded up to a second, and a date down. */
const MOST_ROUNDING = 2000;

/** What the answers to one window's turns have said. */
interface Heard {
  /** When the answer that `left` rests on arrived. */
  at: number;
  lowest: number;
  /** When it is likely to be renewed, if it began with our first call. */
  readonly likelyEnd: number;
  readonly resetError: number;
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
  /** The one turn that may go at the likely end, and how many more such turns may be refused. */
  private scout: number | undefined = undefined;
  private scoutsToLose = 2;

  levelAt(now: number): number {
    return now < this.end ? this.left : this.renewal;
  }

  waitFor({ amount }: Need, now: number): number {
    // The price is learned, so the last call must not be lost to a rounding.
    if (this.left > amount / 2) return 0;
    const mayScout = this.scoutsToLose && this.scout === undefined && this.length <= SHORT_WINDOW;
    const likelyEnd = (mayScout && this.heard?.likelyEnd) || Infinity;
    return Math.max(Math.min(likelyEnd, this.end) - now, 0);
  }

  spentFor(now: number): number {
    const { heard, end, left } = this;
    if (heard?.lowest !== 0 || left > 0) return 0;
    return Math.max(Math.min(end - heard.resetError, heard.likelyEnd) - now, 0);
  }

  changesIn(now: number): number {
    return Math.max(this.end - now, 0);
  }

  spend(amount: number, { number, takenAt }: Turn): void {
    if (takenAt >= this.end) {
      this.open(number);
      this.left = this.renewal;
      this.end = takenAt + this.length;
    } else if (amount > this.left && this.mayHaveEnded(takenAt)) {
      this.scout ??= number;
    }
    this.left -= amount;
  }

  usedBetween(previous: Reading, { turn, heardAt, remaining }: Reading): number | undefined {
    const used = previous.remaining - remaining;
    const isRenewed =
      previous.turn.number < this.firstTurn || (used < 0 && this.mayHaveEnded(heardAt));
    return isRenewed || turn.number < this.firstTurn ? undefined : used;
  }

  read(reading: Reading, spentSince: number): void {
    const { turn, heardAt, refused, remaining, reset, window } = reading;
    if (turn.number === this.scout) this.scoutsToLose = refused ? this.scoutsToLose - 1 : 2;
    if (turn.number < this.firstTurn || reset === undefined) return;

    // Requests overtake each other, so a higher figure is news only from one sent after the last was heard.
    const isLater = turn.takenAt >= (this.heard?.at ?? -Infinity);
    if (isLater && remaining > (this.heard?.lowest ?? Infinity) && this.mayHaveEnded(heardAt))
      this.open(turn.number);
    const heard = (this.heard ??= this.readFirst(reading, reset));
    if (isLater || remaining - spentSince < this.left) {
      this.left = remaining - spentSince;
      heard.at = heardAt;
    }
    heard.lowest = isLater ? remaining : Math.min(heard.lowest, remaining);
    this.length = Math.max(this.length, window ?? reset);
    // Resets are rounded up, so the earliest that any answer gives is the nearest.
    this.end = Math.min(this.end, heardAt + reset);
  }

  settle(): void {
    this.left = Math.max(this.left, this.heard?.lowest ?? -Infinity);
  }

  private mayHaveEnded(time: number): boolean {
    const { heard, end } = this;
    return !!heard && time >= Math.min(heard.likelyEnd, end - MOST_ROUNDING);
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
    };
  }
}
