import { unwatchAbort, watchAbort } from './abort-watch';

/** `setTimeout` fires at once when asked for more. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Calls `wake` after `ms`, however many, or when the signal aborts. Its owner must stop it. */
export class Alarm {
  private timer: ReturnType<typeof setTimeout> | undefined = undefined;

  constructor(
    ms: number,
    private readonly wake: () => void,
    private readonly signal?: AbortSignal,
    unref = false,
  ) {
    if (ms < Infinity) this.set(ms, unref);
    watchAbort(signal, wake);
  }

  stop(): void {
    clearTimeout(this.timer);
    unwatchAbort(this.signal, this.wake);
  }

  private set(ms: number, unref: boolean): void {
    this.timer =
      ms > LONGEST_TIMER
        ? setTimeout(() => this.set(ms - LONGEST_TIMER, unref), LONGEST_TIMER)
        : setTimeout(this.wake, Math.ceil(ms) | 0); // Node's timers are far quicker with an integer
    // A browser's timer is a number, and keeps nothing alive.
    if (unref) (this.timer as { unref?: () => void }).unref?.();
  }
}
