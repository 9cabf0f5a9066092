import type { Plan, Policy } from '../engine/doors/plans';
import type { GuardName, Mechanism } from './gate';
import { install } from './gate-chain';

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
    return install(policy, name, this.mechanismAs(name));
  }

  /** @internal Likewise gives nothing for another `name`. */
  abstract mechanismAs(name: GuardName): Mechanism | undefined;

  /** @internal Whether it is holding calls back, which dropping it would let loose. */
  abstract isHoldingBack(): boolean;

  /** @internal */
  remnant?(): Remnant | undefined;

  /** @internal Takes over from the guard that left it. */
  inherit?(remnant: Remnant): void;
}
