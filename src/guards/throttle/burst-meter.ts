import type { Rate } from './limit';
import { type Meter, rounded, type Slice } from './meter';
import { TokenBucket } from './token-bucket';

/** The level of the bucket just before something was taken. */
interface Peak {
  readonly at: number;
  level: number;
}

/** Older peaks are merged, which can only make a refund smaller. */
const PEAKS_KEPT = 32;

/** A rate with a `burst`. */
export class BurstMeter implements Meter {
  held = 0;
  private readonly bucket: TokenBucket;
  private drawnAt = 0;
  /** Oldest and highest first. They show how full it has been since any moment. */
  private readonly peaks: Peak[] = [];

  constructor(
    readonly given: Rate,
    size: number,
  ) {
    this.bucket = new TokenBucket(size, given.rate / given.per);
  }

  get countsUntil(): number {
    return this.drawnAt + this.bucket.timeUntil(Infinity, this.drawnAt);
  }

  get counted(): Slice[] {
    const { bucket, drawnAt: at } = this;
    const amount = bucket.size - bucket.levelAt(at);
    return amount ? [{ unit: this.given.unit, at, amount }] : [];
  }

  add(amount: number, at: number): void {
    this.notePeak(at);
    this.bucket.take(amount, at);
    this.drawnAt = at;
  }

  /** Tokens that would have spilled over the top since `at` are not given back. */
  correct(change: number, at: number, now: number): void {
    const since = this.peaks.filter((peak) => peak.at > at);
    const highest = Math.max(this.bucket.levelAt(now), ...since.map(({ level }) => level));
    const applied = Math.max(change, highest - this.bucket.size);
    for (const peak of since) peak.level -= Math.min(applied, 0);
    this.add(applied, now);
  }

  remaining(now: number): number {
    return rounded(this.bucket.levelAt(now) - this.held);
  }

  changesIn(now: number, amount = Math.floor(this.remaining(now)) + 1): number {
    const { size, refill } = this.bucket;
    return Math.max(Math.min(amount, size) - this.remaining(now), 0) / refill;
  }

  private notePeak(at: number): void {
    const { peaks } = this;
    const level = this.bucket.levelAt(at);
    while ((peaks.at(-1)?.level ?? Infinity) <= level) peaks.pop();
    if (peaks.push({ at, level }) <= PEAKS_KEPT) return;
    const oldest = peaks.shift() as Peak;
    (peaks[0] as Peak).level = oldest.level;
  }
}
