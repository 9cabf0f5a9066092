/** What one attempt showed of the service's load. */
export interface LoadSample {
  readonly latency: number;
  /** How many attempts were running as it started, itself included. */
  readonly running: number;
  readonly timedOut: boolean;
}

const SMALLEST = 2;
/** While calls wait and nothing is wrong, the limit doubles in this time. */
const QUICKEST_DOUBLING = 200;
/** A long timeout suggests a slow service, which takes longer to show that it has had enough. */
const SLOWEST_BLIND_DOUBLING = 500;
/** The weight of each new sample in a running mean. */
const GAIN = 0.2;

const blend = (mean: number, sample: number): number => mean + GAIN * (sample - mean);

/**
 * Learns how many attempts the service can take at once. It doubles, as in TCP's slow start, but by the
 * clock, since answers may come within a millisecond or never. Once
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
  /** Until then, the service may be busy with attempts that have timed out. */
  private backlogUntil = 0;
  private troubledUntil = 0;
  private waitingSince: number | undefined = undefined;
  private answeredWhileWaiting = false;
  /** How long attempts are allowed to take. */
  timeout = Infinity;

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
    const doubling = Math.max(this.doublingTime(now), QUICKEST_DOUBLING);
    const grown = this.limit * 2 ** ((now - (this.waitingSince ?? now)) / doubling);
    this.limit = Math.max(this.limit, Math.min(grown, 2 * (running + 1)));
    const wait = Math.max(doubling * Math.log2((running + 1) / this.limit), 0);
    this.waitingSince = wait ? now : undefined;
    return wait;
  }

  /** No call is waiting for this limit any more. */
  relax(): void {
    this.waitingSince = undefined;
    this.answeredWhileWaiting = false;
  }

  learn({ latency, running, timedOut }: LoadSample, now: number): void {
    const { timeout } = this;
    const holdsBack = this.waitingSince !== undefined;
    this.answeredWhileWaiting ||= holdsBack;
    const mean = this.trackLatency(latency);
    if (timedOut) this.backlogUntil = now + timeout;
    // What is slow even at the smallest load has become slow for some other reason.
    else if (running <= SMALLEST && now > this.backlogUntil) this.baseline *= 1 + GAIN;
    if (!timedOut) this.baseline = Math.min(this.baseline, mean);

    const usual = Math.min(2 * this.baseline, 0.8 * timeout);
    const target = Math.max(timeout / 2, usual);
    // An attempt that timed out would have taken longer still.
    const logFit = Math.log((running * target) / Math.max(timedOut ? 2 * timeout : latency, 1));
    this.logFit = blend(this.logFit ?? logFit, logFit);
    const alarming = timedOut || mean > Math.max(timeout / 4, usual);
    if (!alarming && !this.isTroubled(now)) return;

    // A limit that holds nobody back does not grow.
    const stepped = this.limit + (timedOut ? -1 : Number(holdsBack));
    const fit = Math.exp(this.logFit);
    this.limit = Math.max(Math.min(stepped, fit), SMALLEST);
    if (alarming || (holdsBack && fit < stepped)) {
      this.troubledUntil = now + 2 * timeout;
    }
  }

  private doublingTime(now: number): number {
    const { timeout, meanLatency = 0 } = this;
    // With no timeout, a queue in the service harms nobody.
    if (timeout === Infinity) return 0;
    if (this.isTroubled(now)) return timeout;
    return this.answeredWhileWaiting ? meanLatency : Math.min(timeout / 5, SLOWEST_BLIND_DOUBLING);
  }

  private trackLatency(latency: number): number {
    const mean = blend(this.meanLatency ?? latency, latency);
    this.deviation = blend(this.deviation, Math.abs(latency - mean));
    return (this.meanLatency = mean);
  }
}
