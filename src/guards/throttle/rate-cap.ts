import { Queue } from '../../queue';

/** Lets at most `rate` attempts start in any `per` milliseconds, by a log of the latest starts. */
export class RateCap {
  private readonly starts = new Queue<number>();
  /** Attempts that have been let through, and have yet to start. */
  private promised = 0;

  constructor(
    readonly rate: number,
    readonly per: number,
  ) {}

  waitAt(now: number): number {
    const { starts, per } = this;
    while ((starts.first ?? Infinity) + per <= now) starts.shift();
    return starts.size + this.promised < this.rate ? 0 : (starts.first ?? now) + per - now;
  }

  promise(): void {
    this.promised++;
  }

  /** A promised attempt has started, at `now`, or never will. */
  keep(now: number | undefined): void {
    this.promised--;
    if (now !== undefined) this.starts.push(now);
  }

  isInUse(now: number): boolean {
    this.waitAt(now);
    return this.starts.size > 0;
  }
}
