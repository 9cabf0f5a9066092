import { badInput } from '../check';
import type { Runner } from '../engine/call';
import type { Gate } from '../engine/gate';
import type { Policy } from '../engine/policy';

// The order in which an attempt passes the gates. The queue is first, so that the breaker's answer
// is fresh. The budget is last, so that it counts only executions that run.
export const THROTTLE_RANK = 0;
export const BREAKER_RANK = 1;
export const BUDGET_RANK = 2;

/** What a guard does in a policy. */
export type Part = Gate | Runner;

/** A budget, a breaker, a throttle or a hedge, as the builder and `perKey` see it. */
export interface Guard {
  /** Gives the part that it plays, or nothing if `role` is not the name of its class. */
  partAs(role: string, setting?: string): Part | undefined;
  /** Whether it is holding calls back, which dropping it would let loose. */
  isHoldingBack(): boolean;
}

function partOf(setting: string, guard: unknown, role: string): Part {
  const part = (guard as Partial<Guard> | undefined)?.partAs?.(role, setting);
  return part ?? badInput(setting, `a ${role}`, guard);
}

/** The change to a policy that adds a guard's gate, in place of any other of its rank. */
export function withGate(
  { gates }: Policy,
  setting: string,
  guard: unknown,
  role: string,
): Partial<Policy> {
  const gate = partOf(setting, guard, role) as Gate;
  const others = gates.filter(({ rank }) => rank !== gate.rank);
  return { gates: [...others, gate].sort((a, b) => a.rank - b.rank) };
}

export function withRunner(setting: string, guard: unknown, role: string): Partial<Policy> {
  return { runner: partOf(setting, guard, role) as Runner };
}
