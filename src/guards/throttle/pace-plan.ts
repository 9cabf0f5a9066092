// How fast to send after a refusal, and how to speed up from there. Paces are starts a millisecond.

/** What was seen from one resumption to the refusal that ended it. */
export interface Run {
  readonly accepted: number;
  /** Milliseconds from the first start to the refusal. */
  readonly duration: number;
  /** The pace at the end, which was too fast. */
  readonly topPace: number;
}

/** A pace to resume at, and how soon to try a faster one. */
export interface PacePlan {
  readonly base: number;
  /** The logarithm of the range that the service's limit may lie in. */
  readonly doubt: number;
  /** Milliseconds of sending after which the pace has grown by a factor of e. */
  readonly probeTime: number;
}

/** One refusal may be chance, or another client's doing, so it leaves at least this pace. */
const LEAST_FIRST_PACE = 5 / 1000;
const SLOWEST = 1 / 60_000;
const LEAST_CUT = 0.05;
const MOST_DOUBT = 4;

/** A probe ends in a refusal and a pause, so it waits for both enough time and enough starts. */
const PROBE_TIME = 13_000;
const PROBE_STARTS = 45;
/** For each millisecond of capacity that a pause wastes, the next probe is this much later. */
const PROBE_TIME_PER_WASTE = 40;

/** Within this time and these starts, a tenth of the doubt is tried. */
const DOUBT_TIME = 5000;
const DOUBT_STARTS = 20;

/**
 * A bucket accepts its burst, and then its refill. Two runs of very different lengths cancel the
 * burst, and leave the refill. That is believed only if it is near the pace that was refused.
 */
function measuredRefill(run: Run, first: Run): number | undefined {
  const refill = (run.accepted - first.accepted) / (run.duration - first.duration);
  const credible = run.duration > 2 * first.duration && refill > 0.8 * run.topPace;
  return credible ? Math.min(refill, run.topPace) : undefined;
}

/** `pause` follows `run`, and `first` is the run that met the limit first, which may be the same. */
export function planAfter(run: Run, first: Run, pause: number, hinted: boolean): PacePlan {
  const { accepted, duration, topPace } = run;
  // The fewer were accepted, the less the figures say, and the more each refusal weighs.
  const margin = 0.7 / (accepted + 1);
  const delivered = Math.min(Math.max(accepted, 1) / Math.max(duration + pause, 1), topPace);

  const refill = hinted ? measuredRefill(run, first) : undefined;
  if (refill && refill > delivered) {
    // A bucket that fills up during the pause wastes the rest of it.
    const wasted = Math.min(Math.max(pause - first.accepted / refill, 0), 1000);
    const probeTime = PROBE_TIME + PROBE_TIME_PER_WASTE * wasted;
    return { base: refill * Math.exp(-margin), doubt: 0, probeTime };
  }

  // The limit lies between what was delivered and what was refused: bisect, as BIC does.
  const range = Math.log(topPace / delivered);
  const base = topPace * Math.exp(-Math.max(range / 2, LEAST_CUT + margin));
  return {
    base: Math.max(base, run === first ? LEAST_FIRST_PACE : SLOWEST),
    doubt: Math.min(range, MOST_DOUBT),
    probeTime: PROBE_TIME,
  };
}

/** Like CUBIC's curve, it stays near the last limit for long, and then leaves it ever faster. */
export function paceAfter(
  { base, doubt, probeTime }: PacePlan,
  time: number,
  starts: number,
): number {
  const searched = Math.min(time / DOUBT_TIME, starts / DOUBT_STARTS);
  const probed = Math.min(time / probeTime, starts / PROBE_STARTS);
  return base * Math.exp((doubt * searched) / 10 + probed / 100 + probed ** 4);
}
