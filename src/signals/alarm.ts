import { unwatchAbort, watchAbort } from './abort-watch';

/** `setTimeout` fires at once when asked for more. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** A timer may fire this much early. */
export const EARLY_TIMER = 2;

/** What ends a wait before its time. */
export interface Interrupts {
  /** The caller's. */
  readonly signal?: AbortSignal | undefined;
  readonly shutdown?: AbortSignal | undefined;
}

export function isInterrupted(interrupts: Interrupts | undefined): boolean {
  return !!(interrupts?.signal?.aborted || interrupts?.shutdown?.aborted);
}

/** Calls `wake` once: after `ms`, however many, or when it is interrupted, which may be at once. */
export class Alarm {
  private timer: ReturnType<typeof setTimeout> | undefined = undefined;
  private readonly ring: () => void;

  constructor(
    ms: number,
    wake: () => void,
    private readonly interrupts?: Interrupts,
    unref = false,
  ) {
    this.ring = interrupts ? (): void => (this.stop(), wake()) : wake;
    if (isInterrupted(interrupts)) {
      wake();
      return;
    }
    if (ms < Infinity) this.set(ms, unref);
    watchAbort(interrupts?.signal, this.ring);
    watchAbort(interrupts?.shutdown, this.ring);
  }

  stop(): void {
    const { interrupts, ring } = this;
    clearTimeout(this.timer);
    unwatchAbort(interrupts?.signal, ring);
    unwatchAbort(interrupts?.shutdown, ring);
  }

  private set(ms: number, unref: boolean): void {
    this.timer =
      ms > LONGEST_TIMER
        ? setTimeout(() => this.set(ms - LONGEST_TIMER, unref), LONGEST_TIMER)
        : setTimeout(this.ring, Math.ceil(ms) | 0); // Node's timers are far quicker with an integer
    // A browser's timer is a number, and keeps nothing alive.
    if (unref) (this.timer as { unref?: () => void }).unref?.();
  }
}
