// Learns a service's limit from its refusals. A streak of them pauses the throttle, a probe opens it
// again, and what got through shows how much to cut. It assumes that a 500, a 502 or a 504 comes from
// behind the limit, so those can show an outage, but never lower the pace.
import {
  type Blockage,
  type Demand,
  type Figures,
  type Finding,
  type Limit,
  type Load,
  type Preference,
  type Refused,
  type Report,
  saysItIsLimiting,
  type Turn,
} from '../limit';
import { LONG_WAIT } from '../long-waits';
import { Cuts } from './cuts';
import { Hints, SHORT_HINT } from './hints';
import { Pace } from './pace';
import { Pause } from './pause';
import { Round } from './round';
import type { Noise } from './streak';
import { Strikes } from './strikes';

/** While no limit is known, a false alarm does harm. Once one is, it is the likeliest cause of a refusal. */
const UNPACED: Noise = { usual: 0.3, least: 0.15, most: 0.27, odds: 8, proof: 12.5 };
const PACED: Noise = { usual: 0.03, least: 0.03, most: 0.03, odds: 30, proof: 8 };

/** What has held nobody back for this long is forgotten. */
const FORGET_AFTER = 60_000;

/** With no limit known, one call's silence may hold up only so many others. */
const FEW_WAITING = 8;

/** After waiting in vain for so many lone calls, it takes the next to be bad too. */
const BAD_CALLS_TO_DOUBT = 2;

/** A service that takes all it is sent for this long has no limit that a burst would meet. */
const HEALTHY_FOR = 5000;

/** A turn is given its `place` among the round's evidence as it starts, since it may never start. */
interface Receipt {
  readonly isEvidence: boolean;
  place: number;
}

export class RefusalLimit implements Limit<Receipt> {
  readonly name = 'refusals';
  private cuts = new Cuts();
  private readonly strikes = new Strikes();
  private readonly hints = new Hints();
  /** What is expected with no pace in force. */
  private noise = UNPACED;
  private round: Round | undefined = undefined;
  private pause: Pause | undefined = undefined;
  private pace: Pace | undefined = undefined;
  /** A pile of retries shows nothing, so under a pace two first attempts follow each retry. */
  private firstAttemptsOwed = 0;
  /** Whether the calls at the front of the line seem to fail for a reason of their own. */
  private avoidsFront = false;
  private badCalls = 0;
  private lastOutageEnd = -Infinity;

  constructor(private readonly host: { readonly settings: { readonly maxPause: number } }) {}

  waitFor({ isRetry, history: { strikes } }: Demand, now: number, load: Load): number {
    const { pause, pace, round } = this;
    if (pause) return pause.waitAt(now, isRetry);
    const wait = pace ? pace.waitAt(now, load.awaited) : 0;
    if (!strikes || !round || (!pace && load.waiting > FEW_WAITING)) return wait;
    const interval = pace && !pace.isCap ? 1 / pace.rate : Math.min(round.interval, 1000);
    const silence = this.strikes.silenceFor(strikes, interval, !!pace);
    return Math.max(wait, round.last.takenAt + silence - now);
  }

  take(turn: Turn): Receipt {
    const { takenAt: now, isRetry, overtook } = turn;
    if (this.pause && now > this.pause.end + FORGET_AFTER) this.forget();
    if (this.pause && !this.pause.probe) {
      this.pause.send(turn);
      return { isEvidence: true, place: 0 };
    }
    if (this.pause) this.resume(this.pause);

    this.pace?.take(turn);
    if (this.pace && now > this.pace.lastHeld + FORGET_AFTER) this.forget();
    const round = (this.round ??= new Round(turn, this.noise));
    round.add(turn, !!this.pace);
    // A call that is refused again and again is one piece of evidence, unless there is no other.
    const isEvidence = !isRetry || (!overtook && this.believesInLimit);
    this.firstAttemptsOwed = isEvidence ? Math.max(this.firstAttemptsOwed - 1, 0) : 2;
    return { isEvidence, place: 0 };
  }

  start(_turn: Turn, _now: number, receipt: Receipt): void {
    if (receipt.isEvidence && this.round) receipt.place = ++this.round.places;
  }

  /** A turn from before a pause or a cut was taken at a pace that has proved too high. */
  stillAllows(turn: Turn): boolean {
    return this.pause ? turn === this.pause.probe : turn.number >= (this.round?.first.number ?? 0);
  }

  hear(report: Report, { place }: Receipt): Finding | undefined {
    const { turn, result, refusal } = report;
    const { pause, round } = this;
    const isProbe = turn === pause?.probe;
    const isFault = refusal?.sign === 'fault';
    const isAccepted = result === 'accepted' || result === 'partial';
    if (isAccepted) this.strikes.accept(turn, round?.last.number ?? 0, isProbe);
    if (isProbe && (isAccepted || (isFault && !round?.faults.isProven))) {
      this.resume(pause);
      return refusal && { diagnosis: 'limit' };
    }
    if (isProbe && !refusal) pause.withdraw(turn);
    // What was sent before the latest cut was sent too fast.
    if (!round || turn.number < round.first.number) {
      return refusal && { diagnosis: 'limit', isFree: !isFault };
    }
    if (!isProbe && (result === 'unused' || (result === 'refused' && !isFault))) round.accepted--;
    if (!isProbe && result === 'unused') this.pace?.giveBack();
    return refusal && this.hearRefusal(report, refusal, round, turn === round.first ? 1 : place);
  }

  figures(): Figures {
    return this.pace ?? {};
  }

  blockage(now: number): Blockage | undefined {
    const { pause } = this;
    return pause && now < pause.end + FORGET_AFTER ? pause.blockage(now) : undefined;
  }

  preference(): Preference | undefined {
    if (this.pause || !this.pace) return this.pause?.preference;
    if (this.avoidsFront) return 'newest';
    return this.firstAttemptsOwed ? 'oldest' : undefined;
  }

  private get believesInLimit(): boolean {
    return !!this.pace || !!this.round?.isHeavy;
  }

  private hearRefusal(report: Report, refusal: Refused, round: Round, place: number): Finding {
    const { turn, heardAt, load } = report;
    const isProbe = turn === this.pause?.probe;
    const isFault = refusal.sign === 'fault';
    if (!isProbe) round[isFault ? 'faulted' : 'refused']++;
    if (place) this.weigh(turn, refusal, round, place);
    // Until an answer shows that the service has worked, faults must be unbroken to be taken for its end.
    const isUnbroken = !isFault || !round.faults.passed;
    const hasPassed = this.strikes.hasAccepted || (isUnbroken && round.hasPassedBefore(turn));
    this.pauseOrGoOn(report, refusal, round, hasPassed);
    if (this.pause) {
      const diagnosis = this.pause.isOutage(heardAt) ? 'outage' : 'limit';
      const takesWait = refusal.hint > LONG_WAIT && this.pause.hintedUntil > heardAt + LONG_WAIT;
      const isInVain = turn.isRetry && !takesWait && this.pause.hasGivenUp(heardAt);
      const isFree = (isProbe || !isFault) && !isInVain;
      return { diagnosis, isFree, ...(takesWait && { takesWait }) };
    }

    // A long hint makes each free retry costly, so without other evidence it gets only one.
    const longestHint =
      this.believesInLimit || !turn.strikes ? this.host.settings.maxPause : SHORT_HINT;
    const isWorthSilence =
      turn.isRetry && hasPassed && refusal.hint <= longestHint && load.waiting <= FEW_WAITING;
    if (!isFault && (this.pace || isWorthSilence)) {
      const isFree = this.strikes.strike(turn, !!this.pace);
      return { diagnosis: isFree || this.pace ? 'limit' : undefined, isFree, isStrike: true };
    }
    // Failures and successes take different times, so while the load changes, failures look too common.
    const isEarly = load.awaited > round.accepted / 2 || load.awaited > 1.5 * turn.awaited;
    return isEarly || (hasPassed && round.refusals.refused > 2) ? { diagnosis: 'limit' } : {};
  }

  private weigh(turn: Turn, { sign, hint }: Refused, round: Round, place: number): void {
    // Retries must not agree on a hint that would turn the whole line away.
    const longest = turn.strikes < 2 ? this.host.settings.maxPause : SHORT_HINT;
    this.hints.add(place, turn.isRetry ? Math.min(hint, longest) : hint);
    if (sign === 'fault') return round.faults.add(place);
    round.addToStreak(turn, place);
    if (sign === 'limit' && hint && hint <= SHORT_HINT) this.pace?.ease();
    // Once a pace has held and more is tried, its first refusal or any two together confirm the limit.
    const { refusals } = round;
    refusals.isProven ||=
      !!this.pace?.isTrying && (refusals.refusedInAll === 1 || refusals.refused > 1);
  }

  private pauseOrGoOn(report: Report, refusal: Refused, round: Round, hasPassed: boolean): void {
    const { turn, heardAt } = report;
    const { pause, strikes } = this;
    const { sign } = refusal;
    const first = strikes.refuse(turn);
    const isPassedOver = !!first && strikes.isPassedOver(first) && !this.believesInLimit;
    const isBadCall = sign === 'fault' ? turn.isRetry : isPassedOver;
    const isWorthPause = !isBadCall && (hasPassed || saysItIsLimiting(sign));
    if (pause && turn !== pause.probe) return;
    if (pause && !isWorthPause) {
      this.pause = undefined;
      round.refusals.dismiss(round.places);
      return round.faults.dismiss(round.places);
    }
    // A lone caller has no neighbours, so that nothing passes between its attempts is all the evidence.
    const isStuck =
      sign !== 'fault' &&
      this.badCalls < BAD_CALLS_TO_DOUBT &&
      !!first &&
      strikes.hasHeardNothingSince(first);
    if (isWorthPause && (round.refusals.isProven || round.faults.isProven || isStuck)) {
      const interval = 1 / (this.pace?.rate ?? Infinity);
      const { takenAt } = isStuck ? first : turn;
      this.pause ??= new Pause(heardAt, takenAt, interval, this.host.settings.maxPause);
    }
    this.pause?.hold(turn, refusal, this.hints.agreed, heardAt);
  }

  private resume(pause: Pause): void {
    const probe = pause.probe as Turn;
    let round = this.round as Round;
    this.pause = undefined;
    if (pause.wasForBadCall(probe)) {
      this.badCalls++;
      round.refusals.dismiss(round.places - 1);
    }
    if (round.faults.isProven) round.faults.dismiss(round.places - 1);
    // With no pace and nothing accepted, there is nothing to cut to yet, so the round goes on.
    if (!this.pace && !round.accepted) round.refusals.dismiss(round.places - 1);
    if (round.refusals.isProven) {
      // All that passed in a whole round was a probe, and now the first from the back has passed too.
      this.avoidsFront =
        !!this.pace && round.accepted <= 1 && pause.failedProbes === 1 && !probe.isRetry;
      // If nothing was accepted, the pace was not at fault.
      if (
        round.accepted > 0 &&
        !this.avoidsFront &&
        !this.takeAsOutage(round, pause, probe.takenAt)
      ) {
        this.cut(round, pause, probe.takenAt);
      }
      round = this.round = new Round(probe, this.pace ? PACED : this.noise);
      round.places = 1;
    }
    this.pace?.take(probe);
    round.add(probe, !!this.pace);
  }

  /** One long silence is an outage, and the backlog should drain at once. A second soon after is a limit. */
  private takeAsOutage(round: Round, pause: Pause, now: number): boolean {
    const wasHealthy = !this.pace && pause.since - round.first.takenAt >= HEALTHY_FOR;
    if (!wasHealthy || pause.sign !== 'busy' || !pause.isOutage(now)) return false;
    const isFirst = pause.since > this.lastOutageEnd + FORGET_AFTER;
    this.lastOutageEnd = now;
    return isFirst;
  }

  private cut(round: Round, { since, failedProbes, sign }: Pause, now: number): void {
    const { pace } = this;
    const summary = round.summary(since);
    const wasHeldToRate = pace && !pace.isCap && pace.lastHeld >= round.topAt;
    const topRate = Math.min(pace?.rate ?? Infinity, wasHeldToRate ? Infinity : summary.topRate);
    const next = this.cuts.after({
      ...summary,
      topRate,
      pausedFor: now - since,
      failedProbes,
      sign,
    });
    this.pace = next.type === 'cut' ? new Pace(next, now) : undefined;
    if (next.type === 'cut') return;
    // It was measured on a few attempts, so this leaves a margin.
    const most = Math.min(next.noise + 0.1, 0.9);
    this.noise = { ...UNPACED, usual: most, most };
  }

  private forget(): void {
    this.cuts = new Cuts();
    this.pause = this.pace = this.round = undefined;
  }
}
