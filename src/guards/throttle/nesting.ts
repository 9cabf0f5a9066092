// A running attempt may be waiting for a call of its own, which has joined the back of the same line.
// Nothing marks such a call. But if attempts keep starting and none ends, that is the likely cause.
import type { WaitingLine } from './waiting-line';

/** So many starts, over so long, with no end among them, are a standstill. */
const STARTS_IN_STANDSTILL = 8;
const TIME_IN_STANDSTILL = 200;

/** Lets the calls that may be nested go first, in a standstill. */
export class Nesting {
  /** When the line first let an attempt start. No call that had joined by then is nested in one. */
  private firstStart = Infinity;
  private stillSince = 0;
  private startsSinceEnd = 0;
  private toPromote = 0;

  promotesNewest(line: WaitingLine): boolean {
    const newest = this.toPromote > 0 && line.next('newest');
    return !!newest && newest.joinedAt >= this.firstStart;
  }

  /** An attempt has left the line to start, and `awaited` are running with it. */
  onStart(now: number, awaited: number, waiting: number): void {
    this.firstStart = Math.min(this.firstStart, now);
    if (this.toPromote) return void this.toPromote--;
    if (!this.startsSinceEnd++) this.stillSince = now;
    const isStill =
      this.startsSinceEnd >= STARTS_IN_STANDSTILL && now - this.stillSince >= TIME_IN_STANDSTILL;
    // A short line reaches its back soon enough.
    if (isStill && waiting > awaited) this.toPromote = awaited;
  }

  onEnd(): void {
    this.startsSinceEnd = 0;
  }

  onEmptyLine(): void {
    this.firstStart = Infinity;
    this.toPromote = 0;
  }
}
