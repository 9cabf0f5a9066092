// What to send after a limit has been met, and how to speed up from there. It assumes a limit on
// calls in flight, or a rate with some burst. Paces are starts a millisecond.

export interface Tally {
  readonly attempts: number;
  readonly refused: number;
}

/** What was seen from one opening of the service to the next. */
export interface Cycle {
  readonly accepted: number;
  readonly duration: number;
  /** How much of that came before the service closed. */
  readonly sentFor: number;
  /** The pace at the end, which was too fast. */
  readonly top: number;
  /** Before the streak of refusals that ended it, and from then on. */
  readonly before: Tally;
  readonly atTop: Tally;
  /** How many calls were in flight: on average as one was accepted, and at least as one was refused. */
  readonly meanInFlight: number;
  readonly inFlightAtTop: number;
}

/** What earlier cycles have shown. */
interface Memory {
  /** What the first one had accepted, which is at least the burst that the service allows. */
  readonly burst: number;
  /** The highest safe pace of late. A throttle that others have crowded out soon tries it again. */
  readonly bestPace: number;
  /** How long the last closure took. */
  readonly closedFor: number;
  /** `inFlightAtTop` in the latest four. */
  readonly counts: readonly number[];
}

/** Where to resume, and how soon to try more. */
export interface Plan {
  readonly pace: number;
  readonly concurrency: number;
  /** A pace that the service has been seen to accept. */
  readonly safePace: number;
  /** The logarithm of the factor by which `pace` may be too low. */
  readonly doubt: number;
  /** After so much sending and so many starts, pace and concurrency have grown by that and by e. */
  readonly probeTime: number;
  readonly probeStarts: number;
  readonly memory: Memory;
}

/** Each cycle ends a little lower, which leaves room for others who share the limit. */
const LEAST_CUT = 0.9;

/** Trying more ends in refusals and a pause, so it waits for both enough time and enough starts. */
const PROBE_TIME = 13_000;
const PROBE_STARTS = 50;

/** For each millisecond that a try loses, the next is this much later. */
const PROBE_TIME_PER_LOSS = 6;

/** Fewer attempts than this are mostly chance. */
export const ENOUGH = 10;

/** How far a pace may be above the safe one, under a cap on calls in flight or for a retry. */
export const PACE_SPREAD = 4;

/** The pace that the service went on accepting while it refused the rest. It errs on the low side. */
function paceAcceptedAtTop({ top, atTop: { attempts, refused } }: Cycle): number {
  return (top * Math.max(attempts - refused, 0)) / (attempts + 1);
}

/** That same pace, if enough was accepted for it to be the limit itself. */
export function shownPace(cycle: Cycle): number | undefined {
  const { attempts, refused } = cycle.atTop;
  const accepted = attempts - refused;
  return accepted > ENOUGH && accepted > refused / 3 ? paceAcceptedAtTop(cycle) : undefined;
}

/** Each of three measures falls short of the limit in its own case, so the highest is nearest. */
function safePaceOf(cycle: Cycle, last: Plan | undefined): number {
  const { accepted, duration, sentFor, top } = cycle;
  // The last plan steadies a short cycle.
  const weight = last ? ENOUGH / 2 : 0;
  const delivered = (accepted + weight) / (duration + weight / (last?.safePace ?? 1));
  const beyondBurst = (accepted - (last?.memory.burst ?? accepted)) / sentFor;
  return Math.min(Math.max(delivered, beyondBurst, paceAcceptedAtTop(cycle)), top);
}

function remember(cycle: Cycle, safePace: number, last: Memory | undefined): Memory {
  const { accepted, duration, sentFor, inFlightAtTop } = cycle;
  const burst = last?.burst ?? accepted;
  return {
    burst,
    bestPace: last ? Math.max(safePace, LEAST_CUT * last.bestPace) : 0,
    closedFor: duration - sentFor,
    counts: [inFlightAtTop, ...(last?.counts ?? [])].slice(0, 4),
  };
}

/** Three cycles have ended at about one count, and calls were accepted below it. */
function meetsCap({ inFlightAtTop: count, meanInFlight }: Cycle, { counts }: Memory): boolean {
  const alike = counts.filter((other) => Math.abs(other - count) < count / 20);
  return alike.length >= 3 && Math.round(meanInFlight) <= count;
}

export function planAfter(cycle: Cycle, last: Plan | undefined): Plan {
  const { top, atTop, inFlightAtTop } = cycle;
  const safePace = safePaceOf(cycle, last);
  const memory = remember(cycle, safePace, last?.memory);
  // One long closure is an outage, which says nothing of what the next try will lose.
  const pause = Math.min(memory.closedFor, last?.memory.closedFor ?? 0);
  // A window gives its burst and no more, so waiting for the next one loses nothing.
  const loss = pause * Math.max(1 - memory.burst / cycle.accepted, 0);
  const common = {
    safePace,
    probeTime: PROBE_TIME + PROBE_TIME_PER_LOSS * loss,
    probeStarts: PROBE_STARTS * Math.min(safePace / memory.bestPace, 1),
    memory,
  };
  if (meetsCap(cycle, memory)) {
    // Starts are still spread a little, in case it is a rate after all.
    return { ...common, pace: PACE_SPREAD * safePace, concurrency: inFlightAtTop, doubt: 0 };
  }

  // The limit lies between what was accepted and what was refused: bisect, as BIC does.
  const isKnown = shownPace(cycle) || atTop.refused < atTop.attempts / 3;
  const doubt = isKnown ? 0 : Math.log(top / safePace) / 2;
  const pace = Math.min(safePace * Math.exp(doubt), LEAST_CUT * top);
  return { ...common, pace, concurrency: Infinity, doubt };
}

/** Like CUBIC's curve, it stays near the last limit for long, and then leaves it ever faster. */
export function growthAfter(plan: Plan, time: number, starts: number): number {
  const progress = Math.min(time / plan.probeTime, starts / plan.probeStarts);
  return Math.exp(plan.doubt * progress + progress ** 4);
}
