import type { FailureSource } from '../../../errors/failure';

/** The weight of each new sample in a running mean. */
const GAIN = 0.2;

const blend = (mean: number | undefined, sample: number): number =>
  mean === undefined ? sample : mean + GAIN * (sample - mean);

/** Measures a service's latency against the time that attempts are allowed. */
export class LatencyGauge {
  /** The lowest that the mean latency has been: the service's own, without a queue. */
  baseline = Infinity;
  private latency: number | undefined = undefined;
  private load: number | undefined = undefined;
  private deviation = 0;
  /** The mean logarithm of the load that would give the target latency. */
  private logFit: number | undefined = undefined;
  private givenTimeout = Infinity;
  /** How long a client's own timeout took to fire, which stands in where the executor has none. */
  private clientTimeout = Infinity;

  get timeout(): number {
    return Math.min(this.givenTimeout, this.clientTimeout);
  }

  get means(): { latency: number; load: number } {
    return { latency: this.latency ?? 0, load: this.load ?? 0 };
  }

  /** How long an attempt must be allowed, to be likely to finish. It leaves some time to wait in. */
  get timeNeeded(): number {
    return Math.min(1.25 * (this.latency ?? 0) + 3 * this.deviation, 0.8 * this.timeout);
  }

  /** The most that a service with no queue takes: twice its baseline, or half way to the timeout. */
  private get usual(): number {
    const baseline = Math.min(this.baseline, this.timeout);
    return Math.min(2 * baseline, (baseline + this.timeout) / 2);
  }

  expect(timeout: number): void {
    this.givenTimeout = timeout;
  }

  add(latency: number, load: number): void {
    // A success that took longer shows that the timeout was for something else, such as connecting.
    if (latency > this.clientTimeout) this.clientTimeout = Infinity;
    this.latency = blend(this.latency, latency);
    this.load = blend(this.load, load);
    this.deviation = blend(this.deviation, Math.abs(latency - this.latency));
    this.baseline = Math.min(this.baseline, this.latency);
  }

  /** Gives `false` if what was left of a deadline was too little even for a healthy service. */
  addTimeout(after: number, source: FailureSource): boolean {
    if (source === 'error') this.clientTimeout = Math.max(after, 1);
    return source !== 'deadline' || after >= this.timeout / 2;
  }

  isQuick(latency: number): boolean {
    return latency <= Math.max(this.timeout / 4, this.usual);
  }

  /** Takes a sample, and gives the load that would fit. By Little's law, the two are in proportion. */
  fit(load: number, latency: number): number {
    const target = Math.max(this.timeout / 2, this.usual);
    // An attempt that timed out would have taken longer still.
    const measured = Math.max(Math.min(latency, 2 * this.timeout), 1);
    this.logFit = blend(this.logFit, Math.log((load * target) / measured));
    return Math.exp(this.logFit);
  }

  takeAsBaseline(): void {
    this.baseline = this.latency ?? Infinity;
  }
}
