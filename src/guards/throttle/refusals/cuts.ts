// What to send after a limit has been met. It assumes a rate with some burst, or a cap on calls in
// flight, and that neither refuses a pace well below one that it has let through. Rates are for each
// millisecond.
import type { Sign } from '../limit';

/** What one round has shown. */
export interface Summary {
  readonly attempts: number;
  readonly accepted: number;
  readonly refused: number;
  readonly sentFor: number;
  readonly pausedFor: number;
  readonly failedProbes: number;
  /** In the streak that ended it: the rate, the share that passed, and the fewest calls in flight. */
  readonly topRate: number;
  readonly shareAtTop: number;
  readonly inFlightAtTop: number;
  readonly sign: Sign;
}

/** Where to resume, and how soon to try more. */
export interface Cut {
  readonly type: 'cut';
  readonly rate: number;
  readonly concurrency: number;
  /** The logarithm of the factor by which `rate` may be too low. */
  readonly doubt: number;
  /** After so much sending and so many starts, it has grown by that and by e. */
  readonly growthTime: number;
  readonly growthStarts: number;
}

/** Cuts have not helped: this share of attempts fails at any pace. */
export interface NoLimit {
  readonly type: 'no-limit';
  readonly noise: number;
}

/** As a share of the rate that was refused. A round with rare refusals was never far off. */
const CUT_TO = { most: 0.9, leastIfRare: 0.45 };
const RARE = 0.15;
const SLOWEST_RATE = 1 / 60_000;

/** Trying more ends in refusals and a pause, so it waits for time, for starts, and for each pause lost. */
const GROWTH = { time: 13_000, starts: 50, timePerPause: 6 };

/** So many rounds in a row that end at one number in flight show a cap. */
const ROUNDS_TO_SHOW_CAP = 4;

/** How far below a proven rate refusals must go on, and for how many attempts, to be noise. */
const NO_LIMIT = { depth: 2, depthIfStated: 8, attempts: 30 };

/** Noise this heavy lets no round prove a rate. Refusals outnumber the rest, however slow the pace. */
const HOPELESS = { noise: 0.8, excess: 20, rounds: 5, time: 60_000 };

/** The latest rounds, if a busy service has refused more in them than it has accepted. */
const NO_SLUMP = { excess: 0, rounds: 0, time: 0 };

/** The rounds since the pace last rose. */
const NO_DESCENT = { attempts: 0, refused: 0, provenRate: 0 };

/** Makes a cut from each round, or finds that cuts do not help. */
export class Cuts {
  private last: Summary | undefined = undefined;
  /** The highest safe rate of late. A throttle that others have crowded out soon tries it again. */
  private bestRate = 0;
  private roundsAtOneLoad = 0;
  private slump = NO_SLUMP;
  private descent = NO_DESCENT;
  /** Grows each time that it has found no limit, since it must have been wrong to be asked again. */
  private caution = 1;

  after(round: Summary): Cut | NoLimit {
    const { last } = this;
    const noise = last && this.noiseIn(round, last);
    this.last = noise ? undefined : round;
    return noise ? { type: 'no-limit', noise } : this.cutAfter(round, last);
  }

  private cutAfter(round: Summary, last: Summary | undefined): Cut {
    const { attempts, accepted, refused, sentFor, topRate, shareAtTop, inFlightAtTop } = round;
    // One long pause is an outage, which says nothing of the limit.
    const pause = Math.min(round.pausedFor, last?.pausedFor ?? Infinity);
    const safeRate = Math.min(
      Math.max(accepted / (sentFor + pause), topRate * shareAtTop),
      topRate,
    );
    this.bestRate = last ? Math.max(safeRate, 0.97 * this.bestRate) : 0;
    const isAtOneLoad = last && Math.abs(last.inFlightAtTop - inFlightAtTop) < inFlightAtTop / 20;
    this.roundsAtOneLoad = isAtOneLoad ? this.roundsAtOneLoad + 1 : 1;

    // The limit lies between the two rates, and further up the more of the round was lost to its pause.
    const gap = shareAtTop > 0.6 ? 0 : Math.log(topRate / safeRate);
    const doubt = (gap * (0.3 + (0.2 * accepted) / (accepted + 4)) * pause) / (sentFor + pause);
    const wasRare = !!last && refused < RARE * attempts;
    const between = safeRate * Math.exp(Math.max(doubt, wasRare ? 0.4 * gap : 0));
    const least = Math.max(wasRare ? CUT_TO.leastIfRare * topRate : 0, SLOWEST_RATE);
    const rate = Math.max(Math.min(between, CUT_TO.most * topRate), least);
    const isCap = this.roundsAtOneLoad >= ROUNDS_TO_SHOW_CAP;
    return {
      type: 'cut',
      // Under a cap, starts are still spread a little, in case it is a rate after all.
      rate: isCap ? 2 * Math.max(rate, safeRate) : rate,
      concurrency: isCap ? inFlightAtTop : Infinity,
      doubt: isCap || wasRare ? 0 : doubt,
      growthTime: GROWTH.time + (last ? GROWTH.timePerPause * pause : 0),
      growthStarts: GROWTH.starts * (isCap ? 1 : Math.min(safeRate / this.bestRate, 1)),
    };
  }

  private noiseIn(round: Summary, last: Summary): number | undefined {
    const before = round.topRate > last.topRate ? NO_DESCENT : this.descent;
    // The longer pause is counted, since what a bucket saved up in the last was spent in this round.
    const rate = round.accepted / (round.sentFor + Math.max(round.pausedFor, last.pausedFor));
    const { attempts, refused } = (this.descent = {
      attempts: before.attempts + round.attempts,
      refused: before.refused + round.refused,
      provenRate: Math.max(before.provenRate, rate),
    });
    const depth = this.caution * NO_LIMIT[round.sign === 'limit' ? 'depthIfStated' : 'depth'];
    const isFarBelow = attempts >= NO_LIMIT.attempts && round.topRate * depth < before.provenRate;
    const isHopeless = this.isHopelessAfter(round);
    if (!isFarBelow && !isHopeless) return undefined;
    this.descent = NO_DESCENT;
    this.caution *= 3;
    return isHopeless ? HOPELESS.noise : refused / attempts;
  }

  private isHopelessAfter(round: Summary): boolean {
    const before = this.slump;
    const excess = before.excess + round.refused + round.failedProbes - round.accepted;
    const rounds = before.rounds + 1;
    const time = before.time + round.sentFor + round.pausedFor;
    this.slump = round.sign === 'busy' && excess > 0 ? { excess, rounds, time } : NO_SLUMP;
    return (
      this.slump.excess >= HOPELESS.excess && rounds >= HOPELESS.rounds && time > HOPELESS.time
    );
  }
}
