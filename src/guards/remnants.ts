import { readClock } from '../signals/clock';
import type { Remnant } from './guard';

/** What the dropped guards of a `perKey` have left, by key. */
export class Remnants {
  private readonly byKey = new Map<string, Remnant>();
  /** Those that have expired go whenever the number has doubled, so adding one takes constant time. */
  private sweepAt = 0;

  add(key: string, remnant: Remnant): void {
    const { byKey } = this;
    if (byKey.set(key, remnant).size < this.sweepAt) return;
    const now = readClock();
    for (const [key, { until }] of byKey) if (until <= now) byKey.delete(key);
    this.sweepAt = 2 * byKey.size;
  }

  take(key: string): Remnant | undefined {
    const remnant = this.byKey.get(key);
    this.byKey.delete(key);
    return remnant;
  }
}
