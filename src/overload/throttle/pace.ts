const P = ((globalThis as any).P ??= {});
const D = {
  theta: 0.5,
  minCut: 0.07,
  c: 0.5,
  T1: 6000,
  N1: 20,
  K: 12000,
  N2: 25,
  a: 0.05,
  spread: 1.1,
  recent: 16,
  gmax: 3,
};
for (const k in D) P[k] ??= (D as any)[k];

/** The attempts that started between two cuts of the pace. */
export interface Epoch {
  readonly beganAt: number;
  started: number;
  refused: number;
  /** The pace at which the service first refused one. */
  hitPace?: number;
}

const SLACK = 10;
const FORGET_AFTER = 60_000;
const SLOWEST = 1 / 60_000;

export class Pace {
  /** Attempts a millisecond. */
  rate = Infinity;
  pausedUntil = 0;
  private epoch: Epoch | undefined = undefined;
  private previous: Epoch | undefined = undefined;
  private nextStart = 0;
  private meanGap = 0;
  private lastStart = 0;
  private lastHeld = 0;
  private base = Infinity;
  private doubt = 0;
  private pacedTime = 0;
  private pacedStarts = 0;
  private blindPause = 0;

  waitAt(now: number): number {
    if (
      now - Math.max(this.lastHeld, this.nextStart - 1 / this.rate > this.lastHeld ? 0 : 0) >
      FORGET_AFTER + 1 / this.rate
    )
      this.rate = Infinity;
    return Math.max(this.nextStart - now, 0);
  }

  start(now: number): Epoch {
    const epoch = (this.epoch ??= { beganAt: now, started: 0, refused: 0 });
    epoch.started++;
    this.meanGap +=
      (now - this.lastStart - this.meanGap) / Math.min(Math.max(epoch.started - 1, 1), P.recent);
    if (epoch.started === 1) this.meanGap = 0;
    this.lastStart = now;
    if (this.rate === Infinity) return epoch;
    const interval = 1 / this.rate;
    if (now - this.nextStart < Math.max(interval, SLACK)) {
      this.lastHeld = now;
      this.pacedTime += interval;
      const n = ++this.pacedStarts;
      const x1 = Math.min(this.pacedTime / P.T1, n / P.N1);
      const x2 = Math.min(this.pacedTime / P.K, n / P.N2);
      this.rate = this.base * Math.exp(this.doubt * P.c * x1 + P.a * x2 + x2 ** 3);
    }
    this.nextStart = Math.max(this.nextStart, now - SLACK) + interval;
    return epoch;
  }

  unstart(epoch: Epoch): void {
    epoch.started--;
    if (epoch === this.epoch) this.nextStart -= 1 / this.rate;
  }

  throttled(epoch: Epoch, hint: number, now: number): void {
    epoch.refused++;
    if (epoch === this.epoch) {
      const n = Math.min(epoch.started, P.recent);
      const recent = n / Math.max(this.meanGap * (n - 1) + now - this.lastStart, 1);
      epoch.hitPace = Math.min(this.rate, recent);
      this.previous = epoch;
      this.epoch = undefined;
    }
    this.pausedUntil = Math.max(this.pausedUntil, now + hint);
    this.nextStart = Math.max(this.nextStart, now + hint + Math.min(hint * (P.spread - 1), 100));
    if (epoch !== this.previous) return;
    const accepted = epoch.started - epoch.refused;
    const high = epoch.hitPace as number;
    const low = Math.min(Math.max(accepted, 1) / Math.max(this.nextStart - epoch.beganAt, 1), high);
    const gap = Math.log(high / low);
    this.doubt = Math.min(gap, P.gmax);
    this.rate = this.base = Math.max(high * Math.exp(-Math.max(P.minCut, P.theta * gap)), SLOWEST);
    this.pacedTime = this.pacedStarts = 0;
    this.lastHeld = this.nextStart;
    this.nextStart = Math.max(this.nextStart, now + 1 / this.rate);
  }
}
