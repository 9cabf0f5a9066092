/** What one attempt showed of the service's load. */
export interface LoadSample {
  readonly latency: number;
  /** How many attempts were running as it started, itself included. */
  readonly running: number;
  /** How long it was allowed to take. */
  readonly timeout: number;
  readonly timedOut: boolean;
}

const SMALLEST = 2;
/** While calls wait and nothing is wrong, the limit doubles in this time, answers or no answers. */
const CALM_DOUBLING = 300;
/** The weight of each new sample in a running mean. */
const GAIN = 0.2;

const blend = (mean: number, sample: number): number => mean + GAIN * (sample - mean);

/**
 * Learns how many attempts the service can take at once. It grows as TCP's slow start does. Once
 * latency climbs, it follows a gradient, as Netflix's limits do: by Little's law, a saturated
 * service's latency is in proportion to its load, so each sample shows which load would fit.
 */
export class ConcurrencyLimit {
  /** The lowest that the mean latency has been: the service's own, without a queue. */
  private baseline = Infinity;
  private meanLatency: number | undefined = undefined;
  private deviation = 0;
  /** The mean logarithm of the load that would give the target latency. */
  private logFit: number | undefined = undefined;
  private troubledUntil = 0;
  private troubledDoubling = 0;
  private waitingSince: number | undefined = undefined;

  constructor(public limit: number) {}

  /** How long an attempt must be allowed, to be likely to finish. */
  get timeNeeded(): number {
    return 1.25 * (this.meanLatency ?? 0) + 3 * this.deviation;
  }

  isTroubled(now: number): boolean {
    return now < this.troubledUntil;
  }

  /** How long until the limit has grown past `running`. Ask again, or `relax`, by then. */
  waitAt(now: number, running: number): number {
    const doubling = this.isTroubled(now) ? this.troubledDoubling : CALM_DOUBLING;
    const grown = this.limit * 2 ** ((now - (this.waitingSince ?? now)) / doubling);
    this.limit = Math.max(this.limit, Math.min(grown, 2 * (running + 1)));
    const wait = Math.max(doubling * Math.log2((running + 1) / this.limit), 0);
    this.waitingSince = wait ? now : undefined;
    return wait;
  }

  /** No call is waiting for this limit any more. */
  relax(): void {
    this.waitingSince = undefined;
  }

  /** An attempt has ended with no sign of trouble. A limit that is not in use does not grow. */
  grow(): void {
    if (this.waitingSince !== undefined) this.limit++;
  }

  learn({ latency, running, timeout, timedOut }: LoadSample, now: number): void {
    const mean = blend(this.meanLatency ?? latency, latency);
    this.deviation = blend(this.deviation, Math.abs(latency - mean));
    this.meanLatency = mean;
    // What is slow even at the smallest load has become slow for some other reason.
    if (!timedOut) this.baseline = Math.min(running <= SMALLEST ? this.baseline * (1 + GAIN) : this.baseline, mean);

    const usual = Math.min(2 * this.baseline, 0.8 * timeout);
    const target = Math.max(timeout / 2, usual);
    // An attempt that timed out would have taken longer still.
    const logFit = Math.log((running * target) / Math.max(timedOut ? 2 * timeout : latency, 1));
    this.logFit = blend(this.logFit ?? logFit, logFit);
    if (timedOut || mean > Math.max(timeout / 4, usual)) {
      this.troubledUntil = now + 2 * timeout;
      this.troubledDoubling = Math.max(timeout, CALM_DOUBLING);
    }

    if (timedOut) this.limit--;
    else this.grow();
    if (this.isTroubled(now)) {
      this.limit = Math.max(Math.min(this.limit, Math.exp(this.logFit)), SMALLEST);
    }
  }
}
