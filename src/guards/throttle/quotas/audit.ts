// Compares what a quota's figures show with what we had reckoned. It assumes that a request may
// overtake those that were in flight as it left, as one on an open connection overtakes a handshake.

/** From one figure to the next, in the quota's unit. */
export interface Interval {
  /** By how much the figure has fallen, had nothing been refilled. */
  readonly shown: number;
  /** The costs of what we sent in between. */
  readonly reckoned: number;
  /** From 0 to 1: how many of the calls that the later request may have overtaken are unanswered. */
  readonly doubt: number;
  /** Whether those calls could spend the whole quota. Overtaking would then explain any figure. */
  readonly isCrowded: boolean;
  readonly refused: boolean;
}

/** About so many of the latest figures count. */
const MEMORY = 30;

/** What a call really spends, and how well the figures bear our reckoning out. */
export class Audit {
  /** What earlier requests are thought to spend that the newest figure does not show yet. */
  onItsWay = 0;
  private used: number;
  private reckoned: number;
  private samples = 0;
  /** Mean squares: of the reckoning's errors, and of the part of them that overtaking cannot explain. */
  private errors = 0;
  private oddities = 0;

  /** It starts from a guess at the price, which weighs as much as `weight` does. */
  constructor(price: number, weight: number) {
    this.used = price * weight;
    this.reckoned = weight;
  }

  /** What one unit of a call's cost spends of the quota. */
  get price(): number {
    const ratio = this.reckoned ? Math.max(this.used / this.reckoned, 0) : 1;
    // Rounding and overtaking make this much of a difference, though each cost is right.
    return Math.abs(ratio - 1) < 0.25 ? 1 : ratio;
  }

  /** By how much the reckoning tends to be off. Other clients' spending shows here. */
  get error(): number {
    return Math.sqrt(this.errors);
  }

  isErratic(limit: number): boolean {
    return Math.sqrt(this.oddities) >= Math.max(limit / 10, 1);
  }

  /** The quota has been renewed, so two figures cannot be compared. */
  skip(): void {
    this.onItsWay = 0;
  }

  add({ shown, reckoned, doubt, isCrowded, refused }: Interval): void {
    const awaited = this.onItsWay;
    // A refused call may have spent nothing, so it shows an error but no price.
    const expected = refused ? 0 : this.price * reckoned;
    const missing = awaited + expected - shown;
    this.onItsWay = refused ? 0 : doubt * Math.max(missing, 0);

    const used = shown + this.onItsWay - awaited;
    const error = shown - expected;
    const oddity = isCrowded ? error : Math.max(-shown, Math.abs(used - expected));
    this.samples = Math.min(this.samples + 1, MEMORY);
    this.errors += (error ** 2 - this.errors) / this.samples;
    this.oddities += (oddity ** 2 - this.oddities) / this.samples;
    if (refused) return;
    this.used += used - this.used / MEMORY;
    this.reckoned += reckoned - this.reckoned / MEMORY;
  }
}
