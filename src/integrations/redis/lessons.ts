import type { Blockage, Demand, Finding, Report } from '../../guards/throttle/limit';
import type { StoreHost } from '../../guards/throttle/store';
import type { Lessons, Mark, Reply } from './protocol';
import { SharedPause } from './shared-pause';
import { SharedQuotas } from './shared-quotas';

/** What is known of a turn that Redis has granted. */
export interface Granted {
  readonly mark: Mark;
  readonly epoch: number;
  readonly checksPause: boolean;
}

/** Another throttle may have ended a pause, so no call is refused on older word of it than this. */
const WORD_LASTS = 3000;

/** What the throttles of one name learn from the service, and tell each other. */
export class SharedLessons {
  /** Whether there is anything to tell. */
  hasNews = false;
  private readonly pause = new SharedPause();
  private readonly quotas: SharedQuotas;
  /** By how much Redis's clock is ahead of ours. */
  private clockGap = 0;
  private news = { wasRefused: false, endsPause: false, forgets: false };

  constructor(
    self: { readonly id: string },
    private readonly host: StoreHost,
  ) {
    this.quotas = new SharedQuotas(self, host);
  }

  follow(reply: Reply, now: number): void {
    this.clockGap = reply.view.at - now;
    if (!this.host.settings.learn || this.news.forgets) return;
    this.quotas.follow(reply);
    if (!this.news.endsPause) this.pause.follow(reply);
  }

  take(demand: Demand, { mark }: Granted, now: number): void {
    this.quotas.take(demand, mark, now + this.clockGap);
  }

  hear(report: Report, granted: Granted | undefined): Finding | undefined {
    if (!this.host.settings.learn) return undefined;
    if (granted?.checksPause && report.result === 'accepted') this.endPause();
    if (report.refusal?.hint) this.hasNews = this.news.wasRefused = true;
    if (granted?.epoch !== this.quotas.view.epoch) return undefined;
    const finding = this.quotas.hear(report, granted.mark, this.clockGap);
    if (finding) this.hasNews = true;
    return finding;
  }

  forget(): void {
    this.endPause();
    this.quotas.forget();
    this.news.forgets = true;
  }

  blockage(ownNow: number): Blockage | undefined {
    const now = ownNow + this.clockGap;
    if (!this.host.settings.learn || now - this.quotas.view.at > WORD_LASTS) return undefined;
    const pausedFor = Math.max(this.pause.leftAt(now), this.quotas.spentFor(now));
    return pausedFor ? { pausedFor, stalledSince: Infinity, lastError: undefined } : undefined;
  }

  /** How long until a long pause is to be checked. */
  checkIn(now: number): number {
    return this.pause.checkIn(now + this.clockGap);
  }

  /** Hands over the news, beside a question about `next` if there is one. */
  report(next: Demand | undefined, now: number): Lessons {
    const { quotas, host } = this;
    const { wasRefused, endsPause, forgets } = this.news;
    const { learn } = host.settings;
    const checksPause = learn && !!next && !this.checkIn(now);
    const ceilings = learn && next ? quotas.ceilingsFor(next, now + this.clockGap) : [];
    this.hasNews = false;
    this.news = { wasRefused: false, endsPause: false, forgets: false };
    return {
      view: learn ? quotas.view : undefined,
      ceilings: checksPause ? [...ceilings, this.pause.ceiling] : ceilings,
      presumesRenewal: quotas.presumesRenewal(now + this.clockGap),
      statements: quotas.report(),
      pause: wasRefused ? Math.ceil(host.ownPause()) : 0,
      checksPause,
      endsPause,
      forgets,
    };
  }

  private endPause(): void {
    this.pause.end();
    this.hasNews = this.news.endsPause = true;
  }
}
