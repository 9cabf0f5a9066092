import type { Gate } from '../guards/gate';

const USUAL_WINDOW = 10;

/** Keeps the heap of any batch under about 20 MB. */
const LARGEST_WINDOW = 5000;

/** A slow key's items must leave room in the queue for those of other keys. */
const KEYED_LOOKAHEAD = 1000;

/** Items that have ended may wait for a slow reader, or behind a slow item: this many for each running. */
const SLACK = 3;

/** How many items a batch may have begun and not handed over. */
export class BatchWindow {
  /** Items that have yet to start their first attempt, and that have started and not ended. */
  private queued = 0;
  private active = 0;
  private mostActive = 0;
  private unread = 0;
  /** How many to keep in a throttle's queue, so that it never runs dry. */
  private readonly lookahead: number | undefined;

  constructor(
    private readonly given: number | undefined,
    throttles: readonly Gate[],
  ) {
    const lookahead = throttles.some(({ keyed }) => keyed) ? KEYED_LOOKAHEAD : USUAL_WINDOW;
    this.lookahead = throttles.length && given === undefined ? lookahead : undefined;
  }

  get size(): number {
    return this.queued + this.active + this.unread;
  }

  get hasRoom(): boolean {
    const { lookahead, size } = this;
    if (lookahead === undefined) return size < (this.given ?? USUAL_WINDOW);
    const most = Math.min(lookahead + (1 + SLACK) * this.mostActive, LARGEST_WINDOW);
    return this.queued < lookahead && size < most;
  }

  onBegin(): void {
    this.queued++;
  }

  onStart(): void {
    this.queued--;
    this.mostActive = Math.max(this.mostActive, ++this.active);
  }

  onEnd(hadStarted: boolean): void {
    if (hadStarted) this.active--;
    else this.queued--;
    this.unread++;
  }

  onHandOver(): void {
    this.unread--;
  }
}
