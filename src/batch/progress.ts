/** A batch at one moment. */
export interface BatchSnapshot {
  /** It is `undefined` for a source of unknown size, such as a stream. */
  readonly total: number | undefined;
  readonly succeeded: number;
  readonly failed: number;
  /** Items whose function is running. */
  readonly running: number;
  /** The other items that it has pulled, and that have yet to end. */
  readonly waiting: number;
  /** How many items have ended in each of the last 10 to 20 seconds. */
  readonly perSecond: number;
  /** Milliseconds until it ends, at its mean pace. It needs a `total`, and an item that has ended. */
  readonly timeLeft: number | undefined;
  /** Milliseconds until a guard is expected to let it go on, or 0 if it is not resting. */
  readonly restingFor: number;
}

const RECENT = 10_000;

/** How far a batch has got. */
export class Progress {
  pulled = 0;
  running = 0;
  succeeded = 0;
  private ended = 0;
  private beganAt = 0;
  /** How many had ended at two recent moments. */
  private older = { at: 0, ended: 0 };
  private newer = this.older;

  constructor(private readonly total: number | undefined) {}

  /** Gives the item's index. */
  onPull(): number {
    if (!this.pulled) {
      this.older = this.newer = { at: (this.beganAt = performance.now()), ended: 0 };
    }
    return this.pulled++;
  }

  onEnd(ok: boolean): void {
    if (ok) this.succeeded++;
    // A clock read would be a twentieth of a quick item's cost.
    if (++this.ended % 16) return;
    const at = performance.now();
    if (at - this.newer.at >= RECENT) {
      [this.older, this.newer] = [this.newer, { at, ended: this.ended }];
    }
  }

  snapshot(restingFor: number): BatchSnapshot {
    const { total, pulled, running, succeeded, ended, older } = this;
    const now = performance.now();
    return {
      total,
      succeeded,
      failed: ended - succeeded,
      running,
      waiting: pulled - ended - running,
      perSecond: (1000 * (ended - older.ended)) / Math.max(now - older.at, 1),
      timeLeft: this.timeLeftAt(now, restingFor),
      restingFor,
    };
  }

  private timeLeftAt(now: number, restingFor: number): number | undefined {
    const { total, ended, beganAt } = this;
    if (total !== undefined && ended >= total) return 0;
    if (total === undefined || !ended) return undefined;
    return Math.ceil(Math.max(((total - ended) * (now - beganAt)) / ended, restingFor));
  }
}
