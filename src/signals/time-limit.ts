import { Alarm, type Interrupts } from './alarm';

/** A timer that is later than this shows that the event loop was blocked. */
const USUAL_LATENESS = 4;

/** Long enough for the event loop to read its sockets a few times. */
const GRACE = 10;

/**
 * An alarm for work that has not answered in time. After a blocked event loop, timers run before
 * sockets are read. So if it is late, it first lets the answers in that have already arrived.
 */
export class TimeLimit {
  /** By `performance.now()`. */
  readonly endsAt: number;
  private alarm: Alarm | undefined = undefined;

  constructor(ms: number, expire: () => void, interrupts?: Interrupts) {
    this.endsAt = ms < Infinity ? performance.now() + ms : Infinity;
    const ring = (): void => {
      if (performance.now() <= this.endsAt + USUAL_LATENESS) return expire();
      this.alarm = new Alarm(GRACE, expire, interrupts);
    };
    this.alarm = new Alarm(ms, ring, interrupts);
  }

  stop(): void {
    this.alarm?.stop();
  }
}
