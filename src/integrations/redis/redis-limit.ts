import { Alarm } from '../../signals/alarm';
import type { Blockage, Demand, Figures, Report, Turn } from '../../guards/throttle/limit';
import type { SharedLimit, StoreHost } from '../../guards/throttle/store';
import { amountsOf, Credit } from './credit';
import type { Link } from './link';
import type { Mark, Message, Reply, Statement } from './protocol';
import { LEASE } from './script';
import { statementIn } from './statement';

/** The newest say the most, so a busy throttle sends no more than this many at once. */
const STATEMENTS_KEPT = 16;

/** A throttle whose calls use up each grant at once asks for this many times as much, up to a limit. */
const EXTRA_GROWTH = 4;
const MOST_EXTRA = 1000;

/** One throttle's share of the limits in Redis. It asks for turns in batches, one question at a time. */
export class RedisLimit implements SharedLimit<Mark | undefined> {
  private readonly id = crypto.randomUUID();
  private credit: Credit | undefined = undefined;
  private lastGranted = 0;
  private nextQuestionAt = 0;
  private pausedUntil = 0;

  /** What Redis has yet to hear. */
  private statements: Statement[] = [];
  private hasNews = false;
  private forgets = false;
  private wantsTurns = false;
  /** What it has last heard: how many places we hold, and whether we stand in its line. */
  private reportedPlaces = 0;
  private isInLine = false;

  private isScheduled = false;
  private isAsking = false;
  private unanswered = 0;
  private renewal: Alarm | undefined = undefined;

  constructor(
    private readonly link: Link,
    private readonly host: StoreHost,
  ) {}

  waitFor({ cost }: Demand, now: number): number {
    if (this.link.isAway || this.credit?.covers(cost, now)) return 0;
    return this.nextQuestionAt > now ? this.nextQuestionAt - now : Infinity;
  }

  take({ cost, takenAt }: Turn): Mark | undefined {
    if (this.credit?.covers(cost, takenAt)) return this.credit.take(cost);
    this.tell();
    return undefined;
  }

  hear(report: Report, mark: Mark | undefined): void {
    if (!this.host.settings.learn) return;
    const statement = mark && statementIn(report, mark);
    if (statement && this.statements.push(statement) > STATEMENTS_KEPT) this.statements.shift();
    if (statement || (report.result === 'refused' && this.host.ownPause())) this.tell();
  }

  figures(): Figures {
    return {};
  }

  blockage(now: number): Blockage | undefined {
    const pausedFor = this.link.isAway ? 0 : this.pausedUntil - now;
    return pausedFor > 0 ? { pausedFor, stalledSince: Infinity, lastError: undefined } : undefined;
  }

  ask(): void {
    this.wantsTurns = true;
    this.schedule();
  }

  onLeave(): void {
    if (this.places < this.reportedPlaces) {
      this.nextQuestionAt = Math.min(this.nextQuestionAt, this.pausedUntil);
    }
    if (this.places !== this.reportedPlaces || (this.isInLine && !this.host.waiting)) this.tell();
  }

  forget(): void {
    this.forgets = true;
    this.pausedUntil = this.nextQuestionAt = 0;
    this.tell();
  }

  /** Only a throttle with a `concurrency` holds places. */
  private get places(): number {
    return this.host.settings.concurrency < Infinity ? this.host.running : 0;
  }

  private tell(): void {
    this.hasNews = true;
    this.schedule();
  }

  /** Calls that are made together are asked for together. */
  private schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    void Promise.resolve().then(() => {
      this.isScheduled = false;
      this.flush();
    });
  }

  /** News waits for the message before it, except the last, since the process may be about to end. */
  private flush(): void {
    const now = performance.now();
    const { link, host } = this;
    this.renewLater();
    if (this.isAsking) return;
    const { wantsTurns } = this;
    const ready = wantsTurns && !link.isAway ? host.ready() : [];
    this.wantsTurns = false;
    // Something has changed since the throttle asked, and it has set no timer.
    if (wantsTurns && !ready.length) host.onRoom();
    const newsMayGo =
      this.hasNews && (link.isAway ? link.isWorthTrying(now) : !this.unanswered || !host.running);
    if (!ready.length && !newsMayGo) return;

    const wants = ready.length ? ready.map(({ cost }) => amountsOf(cost)) : undefined;
    const message = this.compose(wants, now);
    this.isAsking = !!wants;
    this.unanswered++;
    void link.send(message).then((reply) => this.receive(wants, reply));
  }

  private compose(wants: Message['wants'], now: number): Message {
    const { id, statements, forgets, places, host } = this;
    const { concurrency, learn } = host.settings;
    const isHot = concurrency === Infinity && this.credit?.isUsedUp(now);
    const hasCosts = wants?.some((cost) => Object.keys(cost).length);
    this.statements = [];
    this.hasNews = this.forgets = false;
    this.reportedPlaces = places;
    this.isInLine &&= host.waiting > 0;
    return {
      id,
      rates: host.rates,
      concurrency: concurrency < Infinity ? concurrency : undefined,
      places,
      learns: learn,
      wants,
      extra: isHot && !hasCosts ? Math.min(EXTRA_GROWTH * this.lastGranted, MOST_EXTRA) : 0,
      isWaiting: host.waiting > 0,
      statements,
      pause: Math.ceil(host.ownPause()),
      forgets,
    };
  }

  private receive(wants: Record<string, number>[] | undefined, reply: Reply | undefined): void {
    const now = performance.now();
    this.unanswered--;
    if (reply && !this.forgets) this.pausedUntil = reply.pausedFor && now + reply.pausedFor;
    if (wants) this.isAsking = false;
    if (wants && reply) {
      const { granted, wait, mark } = reply;
      this.credit = new Credit(granted, wants, mark, now);
      this.lastGranted = granted;
      this.nextQuestionAt = wait && now + wait;
      this.isInLine = !granted;
      if (this.host.settings.concurrency < Infinity) this.reportedPlaces += granted;
    }
    this.host.onRoom();
    this.credit?.age();
    // A place that nobody has taken goes back.
    if (this.places !== this.reportedPlaces) this.credit = undefined;
    this.onLeave();
    this.schedule();
  }

  /** The timer keeps no process alive. */
  private renewLater(): void {
    const renew = (): void => {
      this.renewal = undefined;
      this.tell();
    };
    if (this.places) {
      this.renewal ??= new Alarm(LEASE / 5, renew, undefined, true);
    } else {
      this.renewal?.stop();
      this.renewal = undefined;
    }
  }
}
