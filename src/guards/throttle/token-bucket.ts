/** Holds up to `size` tokens, and gains `refill` in each millisecond. Its level may be below 0. */
export class TokenBucket {
  private level: number;
  private levelTime = 0;

  constructor(
    public size: number,
    public refill: number,
  ) {
    this.level = size;
  }

  levelAt(now: number): number {
    return Math.min(this.level + (now - this.levelTime) * this.refill, this.size);
  }

  set(level: number, at: number): void {
    this.level = level;
    this.levelTime = at;
  }

  take(amount: number, at: number): void {
    this.set(this.levelAt(at) - amount, at);
  }

  /** How long until it holds `amount`, or is full if that is less. */
  timeUntil(amount: number, now: number): number {
    return Math.max(Math.min(amount, this.size) - this.levelAt(now), 0) / this.refill;
  }
}
