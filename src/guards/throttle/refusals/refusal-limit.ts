// Learns a service's limit from its refusals. It assumes nothing of their status or hints: a streak of
// them closes the throttle, a probe opens it again, and what got through shows how much to cut.
import type { Failure } from '../../../errors/failure';
import { Closure } from './closure';
import { Cut } from './cut';
import type { Blockage, Demand, Figures, Limit, Load, Preference, Report, Turn } from '../limit';
import { ENOUGH } from './plan';
import { Planner } from './planner';
import type { Refused } from './refusal-log';
import { Stretch } from './stretch';

/** What has held nobody back for this long is forgotten. */
const FORGET_AFTER = 60_000;

/** A streak of this strength is not believed yet, but a breaker should not open on it meanwhile. */
const SUSPICIOUS = 0.3;

/** A receipt is the turn's place in its stretch's log, or this if it is no evidence. */
const NO_EVIDENCE = 0;

export class RefusalLimit implements Limit<number> {
  private planner = new Planner();
  private stretch = new Stretch(this.planner.tolerance);
  private closure: Closure | undefined = undefined;
  private cut: Cut | undefined = undefined;
  private lastWasEvidence = true;
  /** Whether the calls at the front of the line seem to fail for a reason of their own. */
  private avoidsFront = false;

  constructor(private readonly load: Load) {}

  waitFor({ isRetry }: Demand, now: number): number {
    const { closure, cut } = this;
    if (closure) return closure.waitAt(now, isRetry);
    return cut ? cut.waitAt(now, isRetry) : 0;
  }

  take(turn: Turn): number {
    const { takenAt: now } = turn;
    if (this.closure && now > this.closure.until + FORGET_AFTER) this.forget();
    const { closure } = this;
    if (closure && !closure.probe) {
      closure.send(turn);
      return 1; // If it passes, it is the first of the next stretch.
    }
    if (closure) this.reopen(closure);

    this.cut?.take(turn);
    if (this.cut && now > this.cut.lastHeld + FORGET_AFTER) this.forget();
    const { cut, stretch } = this;
    stretch.add(turn, cut?.lastHeld ?? 0);
    // A call that is refused again and again is one piece of evidence, unless there is no other.
    this.lastWasEvidence = !turn.isRetry || (!!cut && !turn.overtook);
    return this.lastWasEvidence ? stretch.log.addAttempt() : NO_EVIDENCE;
  }

  hear({ turn, result, outcome }: Report, place: number): boolean {
    const { closure, stretch } = this;
    const isProbe = turn === closure?.probe;
    if (result === 'refused' || (result === 'partial' && !isProbe)) {
      if (result === 'refused' && !isProbe && stretch.has(turn)) stretch.discount(turn);
      const suspected = this.hearRefusal(turn, place, outcome as Failure);
      // Failures arrive sooner than successes, so while most attempts are under way they look too common.
      const isEarly = this.load.awaited > stretch.accepted / 2;
      return !!this.cut || isEarly || (suspected && stretch.accepted > 0);
    }
    if (isProbe) {
      if (result === 'accepted' || result === 'partial') this.reopen(closure);
      else closure.withdraw(turn);
    } else if (result === 'unused' && stretch.has(turn)) {
      stretch.discount(turn);
      this.cut?.giveBack();
    }
    return false;
  }

  figures(): Figures {
    return this.cut ?? {};
  }

  blockage(now: number): Blockage | undefined {
    const { closure } = this;
    return closure && now < closure.until + FORGET_AFTER ? closure.blockage(now) : undefined;
  }

  /** First attempts try out a new cut, and then take turns with a pile of retries, to show if it holds. */
  preference(): Preference | undefined {
    const { closure, cut, stretch } = this;
    if (closure) return closure.preference;
    if (cut && this.avoidsFront) return 'newest';
    return cut && (stretch.accepted < ENOUGH / 2 || !this.lastWasEvidence) ? 'oldest' : undefined;
  }

  /** Gives whether a limit is at least suspected. */
  private hearRefusal(turn: Turn, place: number, { hint, error }: Failure): boolean {
    const { closure, stretch, cut } = this;
    const { number, takenAt, awaited } = turn;
    const refusal: Refused = { place, number, takenAt, awaited, heardAt: performance.now(), hint };
    const isEvidence = place !== NO_EVIDENCE && stretch.has(turn);
    if (turn === closure?.probe) closure.refuse(refusal, error);
    else if (isEvidence) stretch.log.addRefusal(refusal);
    if (closure || !isEvidence) return !!closure;

    const streak = stretch.log.strongestStreak();
    // A plan that held without one refusal, until more was tried, has confirmed the limit.
    const isConfirmed = stretch.log.refused === 1 && !!cut?.isTrying && this.planner.isSettled;
    if (isConfirmed || streak.strength >= 1) {
      this.closure = new Closure(streak, refusal.heardAt, 1 / (cut?.rate ?? Infinity), error);
    }
    return streak.strength > SUSPICIOUS;
  }

  private reopen({ streak, since, probe, failedProbes }: Closure): void {
    const { planner, cut } = this;
    const { takenAt: now } = probe as Turn;
    planner.learn(this.stretch.cycle(streak, since, now, cut?.rate ?? Infinity));
    // All that passed in a whole cycle was a probe, and now the first one from the back has passed too.
    this.avoidsFront = failedProbes === 1 && this.stretch.accepted <= 1;
    this.closure = undefined;
    this.cut = planner.plan && new Cut(planner.plan, this.load, now);
    this.cut?.take(probe as Turn);
    this.stretch = new Stretch(planner.tolerance);
    this.stretch.add(probe as Turn, now);
    this.stretch.log.addAttempt();
  }

  private forget(): void {
    this.planner = new Planner();
    this.stretch = new Stretch(this.planner.tolerance);
    this.closure = this.cut = undefined;
  }
}
