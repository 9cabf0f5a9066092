import { askBackoff } from '../backoff/backoff';
import { constant } from '../backoff/strategies';
import { badInput } from '../check';
import { Cutoff } from './cutoff';
import type { Policy, Schedule } from './policy';
import { type Runner, runOnce } from './runner';

/** A policy, and the runner that makes each attempt under it. */
export interface Plan extends Policy {
  readonly runner: Runner;
}

export const DEFAULT_SCHEDULE: Schedule = {
  retries: undefined,
  backoff: /* @__PURE__ */ constant(1000),
};

/** Lists every key, so that all plans have one shape and reading them stays fast. */
export const DEFAULT_PLAN: Plan = {
  shape: askBackoff,
  random: () => Math.random(),
  retriesOverride: undefined,
  maxDuration: Infinity,
  timeout: Infinity,
  deadline: Infinity,
  maxHint: Infinity,
  ownDeadline: undefined,
  Cutoff: undefined,
  unref: false,
  shutdown: undefined,
  atMostOnce: false,
  classifiers: [],
  responses: undefined,
  knowsEveryFailure: false,
  handlers: [],
  rules: undefined,
  eachError: false,
  filters: [],
  comparators: [],
  panics: false,
  poll: undefined,
  catches: [],
  name: undefined,
  observers: [],
  channel: undefined,
  gate: undefined,
  priority: 0,
  runner: runOnce,
};

/** The plan for a call that has a `deadline` of its own, which can only shorten the executor's. */
export function withCallDeadline(plan: Plan, deadline: number | undefined): Plan {
  if (deadline === undefined || deadline >= plan.deadline) return plan;
  return { ...plan, deadline, ownDeadline: plan.ownDeadline ?? plan.deadline, Cutoff };
}

/** What a user hands over as an executor. */
interface Planned {
  readonly plan: Plan;
}

export function anyPlanOf(setting: string, executor: Planned): Plan {
  const plan = executor?.plan;
  return plan?.catches ? plan : badInput(setting, 'an Executor', executor);
}

/** The same, for an interface with a fixed result type. */
export function planOf(setting: string, executor: Planned): Plan {
  const plan = anyPlanOf(setting, executor);
  if (plan.catches.length) badInput(setting, 'an Executor with no catch', 'withCatch');
  return plan;
}

/** The same, for an interface whose attempts must not overlap. */
export function unhedgedPlanOf(setting: string, executor: Planned): Plan {
  const plan = planOf(setting, executor);
  if (plan.runner !== runOnce) badInput(setting, 'an Executor that does not hedge', 'withHedge');
  return plan;
}

/** The same, for streams and jobs, whose attempts may be repeated after a crash or a cut. */
export function resumablePlanOf(setting: string, executor: Planned): Plan {
  const plan = unhedgedPlanOf(setting, executor);
  if (plan.atMostOnce) badInput(setting, 'an Executor that may repeat work', 'withAtMostOnce');
  return plan;
}

/** For an interface whose results are not the user's to poll on. */
export function checkNoPolling(setting: string, { poll }: Policy): void {
  if (poll) badInput(setting, 'an Executor that does not poll', 'withResultComparator');
}
