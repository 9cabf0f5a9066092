// Treats each cut as an experiment, as PCC does. It assumes that a limit's refusals become rare once
// we send less than it was seen to accept, and that failures which do not are the service's own.
import { type Cycle, ENOUGH, type Plan, planAfter, shownPace } from './plan';
import { HEAVY, noiseAfter, RARE, type Tolerance } from './refusal-log';

/** While no limit is known, a false alarm does harm, so much noise is allowed for. */
const WARY: Tolerance = { noise: HEAVY, leastNoise: 0.2, caution: 2, proof: 12.5 };

/** Once a limit is known, it is the likeliest cause of a refusal. */
const ALERT: Tolerance = { noise: 0.03, leastNoise: 0.03, caution: 0, proof: 8 };

/** How many times sooner a plan grows after a cut has been undone. */
const HASTE = 6;

/** The cuts since refusals were last rare. */
interface Trial {
  /** The plan that it began with, and a pace that the service was accepting then. */
  readonly plan: Plan;
  readonly provenPace: number;
  attempts: number;
  refused: number;
}

/** Makes a plan from each cycle, and goes back on cuts that do not help. */
export class Planner {
  plan: Plan | undefined = undefined;
  /** The share of attempts that fail whatever the pace. */
  private noise = 0;
  private trial: Trial | undefined = undefined;
  /** Whether a cut has ever made refusals rare. Heavy ones may then be other clients' doing. */
  private hasHelped = false;

  /** Whether a cut has made refusals rare, on a service that has little noise. */
  get isSettled(): boolean {
    return this.hasHelped && this.noise < RARE;
  }

  get tolerance(): Tolerance {
    const usual = this.plan && this.noise < WARY.leastNoise ? ALERT : WARY;
    // It was measured on a few attempts, so this leaves a margin.
    const noise = 1 - (1 - this.noise) ** 1.3;
    return { ...usual, noise: Math.max(usual.noise, noise) };
  }

  learn(cycle: Cycle): void {
    const { accepted, before } = cycle;
    // If nothing was accepted, the pace was not at fault.
    if (!accepted) return;
    const last = this.plan;
    this.plan = planAfter(cycle, last);
    this.noise = noiseAfter(this.noise, before.refused, before.attempts);
    // What the first cycle delivers may be a burst, which the service allows only once.
    if (last || shownPace(cycle)) this.judge(cycle, this.plan);
  }

  private judge(cycle: Cycle, plan: Plan): void {
    const { before, atTop, top } = cycle;
    const attempts = before.attempts + atTop.attempts;
    const refused = before.refused + atTop.refused;
    const provenPace = shownPace(cycle) ?? cycle.accepted / cycle.duration;
    const { trial } = this;
    if (refused + 1 < RARE * attempts) {
      this.hasHelped = true;
      this.trial = undefined;
    } else if (!trial || provenPace > 2 * trial.provenPace) {
      this.trial = { plan, provenPace, attempts: 0, refused: 0 };
    } else {
      trial.attempts += attempts;
      trial.refused += refused;
      // The likelier a limit is, the deeper the cuts must have gone.
      const isHeavy = trial.refused > HEAVY * trial.attempts;
      const depth = (isHeavy ? 1.5 : 3) * (this.hasHelped ? 3 : 1);
      if (trial.refused > ENOUGH / 2 && top < trial.provenPace / depth) this.undo(trial);
    }
  }

  /** The plan is kept, so that a limit which is real after all is not met at full speed. */
  private undo({ plan, attempts, refused }: Trial): void {
    this.noise = refused / attempts;
    this.plan = {
      ...plan,
      probeTime: plan.probeTime / HASTE,
      probeStarts: plan.probeStarts / HASTE,
    };
    this.trial = undefined;
  }
}
