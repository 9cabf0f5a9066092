import type { Cost } from '../../engine/doors/calls';
import type { Blockage, Demand, Figures, Finding, Report, Turn } from '../../guards/throttle/limit';
import type { SharedLimit, StoreHost } from '../../guards/throttle/store';
import { Alarm } from '../../signals/alarm';
import { readClock } from '../../signals/clock';
import { type Granted, SharedLessons } from './lessons';
import type { Link } from './link';
import type { Message, Reply } from './protocol';
import { Question } from './question';
import { Grant, type Starts, Turns } from './turns';

/** Each lease is renewed five times in its life. */
const RENEW_EVERY = { places: 5000, turns: 500 };

/** One throttle's share of the limits in Redis. It asks for turns in batches, one question at a time. */
export class RedisLimit implements SharedLimit<Granted | undefined> {
  readonly name = 'store';
  private knownId: string | undefined = undefined;
  private readonly turns = new Turns();
  private readonly startsOf = new WeakMap<Turn, Starts>();
  /** The turns that Redis has granted though it knew of a pause. */
  private readonly pauseChecks = new WeakSet<Turn>();
  private readonly lessons: SharedLessons;
  /** Set only while the calls that it is for are starting. */
  private grant: ({ readonly turns: Grant } & Omit<Granted, 'mark'>) | undefined = undefined;
  /** The call that Redis has last told to wait. Any other may cost less. */
  private told: { readonly call: object; readonly until: number } | undefined = undefined;

  /** The question that is out, and the one that is to follow. */
  private asked: Question | undefined = undefined;
  private next: Question | undefined = undefined;
  private hasNews = false;
  /** What Redis has last heard: how many places we hold, and whether we stand in its line. */
  private reportedPlaces = 0;
  private isInLine = false;
  private isScheduled = false;
  private unanswered = 0;
  private renewal: { readonly alarm: Alarm; readonly every: number } | undefined = undefined;

  constructor(
    private readonly link: Link,
    private readonly host: StoreHost,
  ) {
    this.lessons = new SharedLessons(this, host);
  }

  /** Made when it is first needed, since a Cloudflare Worker may draw no random value as it starts. */
  get id(): string {
    return (this.knownId ??= crypto.randomUUID());
  }

  waitFor({ cost, history }: Demand, now: number): number {
    if (this.link.isAway || this.grant?.turns.covers(cost)) return 0;
    const { told } = this;
    return told?.call === history && told.until > now ? told.until - now : Infinity;
  }

  take(turn: Turn): Granted | undefined {
    const { grant } = this;
    this.turns.take(turn.cost);
    if (!grant?.turns.covers(turn.cost)) return void this.tell();
    const { epoch, checksPause } = grant;
    const granted = { mark: grant.turns.take(turn.cost), epoch, checksPause };
    if (checksPause || this.blockage(turn.takenAt)) this.pauseChecks.add(turn);
    this.lessons.take(turn, granted, turn.takenAt);
    return granted;
  }

  stillAllows(turn: Turn, now: number): boolean {
    return this.pauseChecks.has(turn) || !this.blockage(now);
  }

  start(turn: Turn): void {
    this.startsOf.set(turn, this.turns.start(turn.cost));
    this.tell();
  }

  correct(turn: Turn, before: Cost | undefined, after: Cost): void {
    const starts = this.startsOf.get(turn);
    if (!starts) return;
    this.turns.correct(starts, before, after);
    this.told = undefined;
    this.tell();
  }

  hear(report: Report, granted: Granted | undefined): Finding | undefined {
    if (report.result === 'unused') {
      this.turns.giveBack(report.turn.cost);
      this.told = undefined;
      return void this.tell();
    }
    const finding = this.lessons.hear(report, granted);
    if (this.lessons.hasNews) this.tell();
    return finding;
  }

  figures(): Figures {
    return {};
  }

  blockage(now: number): Blockage | undefined {
    return this.link.isAway ? undefined : this.lessons.blockage(now);
  }

  ask(timeLeft: number): void {
    this.asked?.hurry(timeLeft);
    (this.next ??= new Question()).hurry(timeLeft);
    this.schedule();
  }

  onLeave(): void {
    if (this.places < this.reportedPlaces || !this.host.waiting) this.told = undefined;
    if (this.places !== this.reportedPlaces || (this.isInLine && !this.host.waiting)) this.tell();
  }

  forget(): void {
    this.lessons.forget();
    this.told = undefined;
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
    const { link, host, next: question } = this;
    this.renewLater();
    if (this.asked) return;
    this.next = undefined;
    const ready = question && !link.isAway ? host.ready() : [];
    if (question && ready.length) return this.sendQuestion(question, ready);
    // Something has changed since the throttle asked, and it has set no timer.
    if (question) host.onRoom();
    const mayGo = link.isAway ? link.isWorthTrying() : !this.unanswered || !host.running;
    if (this.hasNews && mayGo) void this.send([]).then(() => this.goOn());
  }

  private sendQuestion(question: Question, ready: Demand[]): void {
    this.asked = question;
    question.begin((waited) => {
      this.asked = undefined;
      this.link.onTimeout(waited);
      this.goOn();
    });
    void this.send(ready).then(([message, reply]) => {
      question.end();
      // What a late answer grants goes back.
      if (this.asked !== question) return this.tell();
      this.asked = undefined;
      if (reply) this.startTurns(message, reply, ready[0] as Demand);
      else this.goOn();
    });
  }

  private async send(ready: Demand[]): Promise<[Message, Reply | undefined]> {
    const { id, places, host } = this;
    const { concurrency } = host.settings;
    const [starts, holdings] = this.turns.report();
    const message: Message = {
      id,
      rates: host.rates,
      concurrency: concurrency < Infinity ? concurrency : undefined,
      wants: ready.length
        ? ready.map(({ cost }) => (cost ?? {}) as Record<string, number>)
        : undefined,
      isWaiting: host.waiting > 0,
      places,
      ...holdings,
      ...this.lessons.report(ready[0], readClock()),
    };
    this.hasNews = false;
    this.reportedPlaces = places;
    this.isInLine &&= message.isWaiting;
    this.unanswered++;
    const reply = await this.link.send(message);
    this.unanswered--;
    if (reply) this.lessons.follow(reply, readClock());
    if (reply) starts.at = reply.view.at;
    else this.turns.reportAgain(starts);
    this.hasNews ||= this.turns.hasCorrections;
    return [message, reply];
  }

  private startTurns({ wants = [], checksPause }: Message, reply: Reply, first: Demand): void {
    const { granted, wait, mark } = reply;
    const now = readClock();
    const turns = new Grant(granted, wants, mark);
    const checkIn = checksPause ? Infinity : this.lessons.checkIn(now);
    this.told = { call: first.history, until: now + Math.min(wait, checkIn) };
    this.isInLine = wait > 0 || (this.isInLine && !granted);
    if (this.host.settings.concurrency < Infinity) this.reportedPlaces += granted;
    this.grant = { turns, epoch: reply.view.epoch, checksPause };
    this.goOn();
    this.grant = undefined;
    if (turns.turns) this.tell();
  }

  private goOn(): void {
    this.host.onRoom();
    this.onLeave();
    this.schedule();
  }

  /** The timer keeps no process alive. */
  private renewLater(): void {
    const every = this.turns.unstarted ? RENEW_EVERY.turns : this.places && RENEW_EVERY.places;
    if (every === (this.renewal?.every ?? 0)) return;
    const renew = (): void => {
      this.renewal = undefined;
      this.tell();
    };
    this.renewal?.alarm.stop();
    this.renewal = every ? { alarm: new Alarm(every, renew, undefined, true), every } : undefined;
  }
}
