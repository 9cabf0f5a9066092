import { Alarm } from '../signals/alarm';

/** The longest that a batch keeps the event loop to itself, and how many steps it takes between looks. */
const STRETCH = 15;
const STEPS = 8;

/** Items that end at once need only microtasks, which would starve timers, I/O and aborts. */
export class Breather {
  private steps = 0;
  /** A timer that shows, by firing, that the event loop has turned. */
  private timer: Alarm | undefined = undefined;
  private setAt = 0;
  private isWaiting = false;

  constructor(private readonly goOn: () => void) {}

  /** Counts one step, and gives whether it may be taken. If not, `goOn` is called when it may. */
  step(): boolean {
    if (this.isWaiting || ++this.steps % STEPS) return !this.isWaiting;
    const now = performance.now();
    if (this.timer) return !(this.isWaiting = now - this.setAt > STRETCH);
    this.setAt = now;
    this.timer = new Alarm(0, () => {
      const { isWaiting } = this;
      [this.timer, this.isWaiting] = [undefined, false];
      if (isWaiting) this.goOn();
    });
    return true;
  }

  stop(): void {
    this.timer?.stop();
  }
}
