const BUCKETS_PER_DOUBLING = 4;
/** From 1 ms to four hours. */
const BUCKETS = 96;
const SAMPLES_PER_UPDATE = 20;
/** Applied at each update, so that about the last 500 samples count. */
const DECAY = 0.96;

/** Follows one high quantile of recent latencies, in constant time and memory. */
export class LatencyHistogram {
  /** The latency that only `share` of the samples exceed; `Infinity` until it has seen a few. */
  quantile = Infinity;
  private readonly counts = new Float64Array(BUCKETS);
  private total = 0;
  private sinceUpdate = 0;

  constructor(private readonly share: number) {}

  add(latency: number): void {
    const bucket = latency < 1 ? 0 : Math.floor(Math.log2(latency) * BUCKETS_PER_DOUBLING);
    const index = Math.min(bucket, BUCKETS - 1);
    this.counts[index] = (this.counts[index] ?? 0) + 1;
    this.total++;
    if (++this.sinceUpdate === SAMPLES_PER_UPDATE) this.update();
  }

  private update(): void {
    const { counts } = this;
    const allowed = this.total * this.share;
    let above = 0;
    let edge = 0;
    for (let bucket = BUCKETS - 1; bucket >= 0; bucket--) {
      const count = counts[bucket] as number;
      above += count;
      if (above > allowed) edge ||= bucket + 1;
      // What has all but decayed is dropped, as arithmetic on tiny numbers is slow.
      counts[bucket] = count > 1e-3 ? count * DECAY : 0;
    }
    this.quantile = Math.ceil(2 ** (edge / BUCKETS_PER_DOUBLING));
    this.total = above * DECAY;
    this.sinceUpdate = 0;
  }
}
