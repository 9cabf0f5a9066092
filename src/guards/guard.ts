import type { Gate } from '../engine/doors/gates';
import { Cutoff, type Plan, type Policy } from '../engine/doors/plans';
import type { Runner } from '../engine/doors/runners';
import { addGate, type GateName } from './gate-chain';

/** The name of a guard's type. */
export type GuardName = GateName | 'Hedge';

/** What a guard puts in a policy: a hedge is a runner, and each of the others a gate. */
export type Mechanism = Gate | Runner;

/** The change that puts a guard's mechanism in a policy. */
export function install(
  policy: Policy,
  name: GuardName,
  mechanism: Mechanism,
  isKeyed = false,
): Partial<Plan> {
  return typeof mechanism === 'function'
    ? { runner: mechanism, Cutoff }
    : addGate(policy, name as GateName, mechanism, isKeyed);
}

/** The little that must outlast an idle guard which `perKey` drops. */
export interface Remnant {
  /** When it no longer matters. */
  readonly until: number;
}

/** A budget, a breaker, a throttle or a hedge. */
export abstract class Guard {
  /** @internal How often the user has changed its settings. */
  changes = 0;

  /** @internal The change that adds it to a policy, or nothing if `name` is not that of its class. */
  addTo(policy: Policy, name: GuardName): Partial<Plan> | undefined {
    const mechanism = this.mechanismAs(name);
    return mechanism && install(policy, name, mechanism);
  }

  /** @internal Likewise gives nothing for another `name`. */
  abstract mechanismAs(name: GuardName): Mechanism | undefined;

  /** @internal Whether dropping it would let calls loose, or lose something that it must remember. */
  abstract isHoldingBack(): boolean;

  /** @internal */
  remnant?(): Remnant | undefined;

  /** @internal Takes over from the guard that left it. */
  inherit?(remnant: Remnant): void;
}
