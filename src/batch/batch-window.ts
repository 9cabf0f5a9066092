export const USUAL_WINDOW = 10;

/** Keeps the heap of any batch under about 20 MB. */
export const LARGEST_WINDOW = 5000;

/** Items that have ended may wait for a slow reader, or behind a slow item: this many for each running. */
const SLACK = 3;

/** How many items a batch may have begun and not handed over. */
export class BatchWindow {
  size = 0;
  /** Those among them that wait for their own key's guard, and so are in no other key's way. */
  waitingByKey = 0;
  /** Items that have started and not ended. */
  private active = 0;
  private mostActive = 0;

  /** With no `concurrency`, it keeps a throttle busy. */
  constructor(readonly concurrency: number | undefined) {}

  get hasRoom(): boolean {
    const { concurrency, size } = this;
    const most = concurrency ?? USUAL_WINDOW + (1 + SLACK) * this.mostActive;
    return size - this.waitingByKey < most && size < Math.max(LARGEST_WINDOW, concurrency ?? 0);
  }

  onStart(): void {
    this.mostActive = Math.max(this.mostActive, ++this.active);
  }

  onEnd(): void {
    this.active--;
  }
}
