const P = ((globalThis as any).P ??= {});
const D = { theta: 0.5, minCut: 0.03, d: 0.5, c: 0.3, T1: 6000, N1: 20, K: 9000, m: 15, N2: 25, a: 0.05, gmax: 3, pw: 3, wm: 0.5, blind0: 2, blindx: 3, eps: 0.02, theta1: 0.5 };
for (const k in D) P[k] ??= (D as any)[k];

export interface Epoch {
  readonly beganAt: number;
  started: number;
  refused: number;
  hit?: { pace: number; at: number; before: Epoch | undefined; misses: number };
}

const SLACK = 10;
const FORGET_AFTER = 60_000;
const SLOWEST = 1 / 60_000;

export class Pace {
  rate = Infinity;
  pausedUntil = 0;
  misses = 0;
  private epoch: Epoch | undefined = undefined;
  private previous: Epoch | undefined = undefined;
  private evidence: Epoch | undefined = undefined;
  private first: Epoch | undefined = undefined;
  private nextStart = 0;
  private meanGap = 0;
  private lastStart = 0;
  private base = Infinity;
  private doubt = 0;
  private K = 0;
  private pacedTime = 0;
  private pacedStarts = 0;
  refusingAll = false;

  waitAt(now: number): number {
    return Math.max(this.nextStart - now, 0);
  }

  start(now: number): Epoch {
    const epoch = (this.epoch ??= { beganAt: now, started: 0, refused: 0 });
    epoch.started++;
    this.meanGap += (now - this.lastStart - this.meanGap) / Math.min(Math.max(epoch.started - 1, 1), 16);
    if (epoch.started === 1) this.meanGap = 0;
    this.lastStart = now;
    if (this.rate === Infinity) return epoch;
    const interval = 1 / this.rate;
    if (now - this.nextStart < Math.max(interval, SLACK)) {
      this.pacedTime += interval;
      const n = ++this.pacedStarts;
      const x1 = Math.min(this.pacedTime / P.T1, n / P.N1);
      const x2 = Math.min(this.pacedTime / this.K, n / P.N2);
      this.rate = this.base * Math.exp(this.doubt * P.c * x1 + P.a * x2 + x2 ** P.pw);
    }
    this.nextStart = Math.max(this.nextStart, now - SLACK) + interval;
    return epoch;
  }

  unstart(epoch: Epoch): void {
    epoch.started--;
    if (epoch === this.epoch) this.nextStart -= 1 / this.rate;
  }

  accepted(epoch: Epoch): void {
    if (epoch === this.epoch) this.refusingAll = false;
  }

  throttled(epoch: Epoch, hint: number, now: number): void {
    epoch.refused++;
    if (epoch === this.epoch) {
      const n = Math.min(epoch.started, 16);
      const recent = n / Math.max(this.meanGap * (n - 1) + now - this.lastStart, 1);
      epoch.hit = { pace: Math.min(this.rate, recent), at: now, before: this.evidence, misses: this.misses };
      if (this.evidence?.hit) this.evidence.hit.before = undefined;
      this.previous = epoch;
      this.first ??= epoch;
      this.epoch = undefined;
    }
    this.pausedUntil = Math.max(this.pausedUntil, now + hint);
    this.nextStart = Math.max(this.nextStart, now + hint + Math.min(hint * 0.1, 100));
    if (epoch !== this.previous) return;
    const own = epoch.hit!;
    const none = epoch.started === epoch.refused;
    this.refusingAll = none;
    this.misses = none ? own.misses + 1 : 0;
    const ev = (this.evidence = none ? (own.before ?? epoch) : epoch);
    const hit = ev.hit!;
    if (!hint) this.nextStart = Math.max(this.nextStart, own.at + Math.min(Math.max(P.blind0 / hit.pace, 20) * P.blindx ** this.misses, 30000));
    const accepted = Math.max(ev.started - ev.refused, 1);
    const burst = this.first!.started - this.first!.refused;
    const t = Math.max(hit.at - ev.beganAt, 1);
    const high = hit.pace;
    const t1 = this.first!.hit!.at - this.first!.beganAt;
    const bound = Math.min(accepted / Math.max(this.nextStart - ev.beganAt, 1), high);
    const refill = !none && t > 2 * t1 ? (accepted - burst) / (t - t1) : 0;
    const gap = Math.log(high / bound);
    const theta = ev === this.first ? P.theta1 : P.theta;
    const cut = P.minCut + P.d / (accepted + 1);
    const measured = hint && refill > bound;
    this.doubt = measured ? 0 : Math.min(gap, P.gmax);
    this.rate = this.base = Math.max(measured ? Math.min(refill, high) * Math.exp(-P.eps - P.d / (accepted + 1)) : high * Math.exp(-Math.max(cut, theta * gap)), SLOWEST);
    this.K = P.K + P.m * Math.min(Math.max(hint - burst / this.base, 0), 1000);
    this.pacedTime = this.pacedStarts = 0;
  }
}
