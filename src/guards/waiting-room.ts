import { Queue } from '../queue';
import { Alarm, type Interrupts, isInterrupted } from '../signals/alarm';

/** Nothing announces that a gate has opened, so it is looked at this often, or less if it says so. */
export const LOOK_EVERY = 100;
const LONGEST_GAP = 1000;

/** How one call waits. */
export interface Stay {
  /** It gives up after this long, and on an interrupt. */
  readonly most: number;
  readonly interrupts?: Interrupts | undefined;
  /** How long the gate has said that it will be shut. */
  readonly shutFor?: number;
  readonly goesFirst?: boolean;
}

/** The calls of a batch or a worker that a gate has turned away. One at a time is woken to ask again. */
export class WaitingRoom {
  private readonly first = new Queue<() => void>();
  private readonly others = new Queue<() => void>();
  private look: Alarm | undefined = undefined;

  get size(): number {
    return this.first.size + this.others.size;
  }

  /** Gives whether it is the call's turn to ask again. */
  wait({ most, interrupts, shutFor = 0, goesFirst }: Stay): Promise<boolean> {
    if (most <= 0 || isInterrupted(interrupts)) return Promise.resolve(false);
    return new Promise((resolve) => {
      const queue = goesFirst ? this.first : this.others;
      const leave = (isTurn: boolean): void => {
        queue.remove(place);
        alarm.stop();
        if (!this.size) this.look?.stop();
        resolve(isTurn);
      };
      const place = queue.push(() => leave(true));
      const alarm = new Alarm(most, () => leave(false), interrupts);
      this.lookIn(shutFor);
    });
  }

  /** Something has happened that may have opened the gate. */
  wakeOne(): void {
    (this.first.first ?? this.others.first)?.();
  }

  private lookIn(shutFor: number): void {
    this.look?.stop();
    this.look = new Alarm(Math.min(Math.max(shutFor, LOOK_EVERY), LONGEST_GAP), () => {
      this.lookIn(0);
      this.wakeOne();
    });
  }
}
