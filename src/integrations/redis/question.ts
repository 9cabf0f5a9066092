import { TimeLimit } from '../../signals/time-limit';

/** How long calls wait for Redis before they go on alone. One with a deadline waits for half its time. */
export const PATIENCE = { most: 1000, least: 100 };

/** How long the calls behind one question to Redis will wait for its answer. */
export class Question {
  private patience = PATIENCE.most;
  private askedAt = 0;
  private onTimeout: ((waited: number) => void) | undefined = undefined;
  private limit: TimeLimit | undefined = undefined;

  /** A call with so much time left is waiting. */
  hurry(timeLeft: number): void {
    const waited = this.onTimeout ? performance.now() - this.askedAt : 0;
    const patience = Math.max(waited + timeLeft / 2, PATIENCE.least);
    if (patience >= this.patience) return;
    this.patience = patience;
    if (this.onTimeout) this.wait(patience - waited);
  }

  begin(onTimeout: (waited: number) => void): void {
    this.onTimeout = onTimeout;
    this.askedAt = performance.now();
    this.wait(this.patience);
  }

  end(): void {
    this.limit?.stop();
  }

  private wait(ms: number): void {
    const expire = (): void => this.onTimeout?.(Math.round(this.patience));
    this.end();
    this.limit = new TimeLimit(ms, expire);
  }
}
