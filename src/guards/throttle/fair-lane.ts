// The waiting attempts of one priority. Tenants take turns by start-time fair queuing: each has a clock
// of what it has been served, and the one whose clock is furthest behind goes next.
import { Heap, type Ranked } from '../../heap';
import { OpenQueue } from '../../queue';

/** Tenants that come at one moment keep their order. */
const TICK = 1e-6;

export class Tenant<E> implements Ranked {
  heapIndex = 0;
  readonly retries = new OpenQueue<E>();
  readonly firstAttempts = new OpenQueue<E>();

  constructor(
    readonly name: string | undefined,
    public served: number,
  ) {}

  get rank(): number {
    return -this.served;
  }

  get isIdle(): boolean {
    return !this.retries.size && !this.firstAttempts.size;
  }
}

export class FairLane<E> implements Ranked {
  heapIndex = 0;
  size = 0;
  /** The tenant of the latest first attempt. */
  newest: Tenant<E> | undefined = undefined;
  /** An idle tenant stays until the others have caught up with it, so leaving the line pays no debt. */
  readonly order = new Heap<Tenant<E>>();
  private readonly tenants = new Map<string | undefined, Tenant<E>>();
  /** Where a newcomer's clock starts, so that being idle saves up nothing. */
  private clock = 0;

  constructor(readonly rank: number) {}

  tenantNamed(name: string | undefined): Tenant<E> {
    let tenant = this.tenants.get(name);
    if (!tenant) {
      this.tenants.set(name, (tenant = new Tenant(name, (this.clock += TICK))));
      this.order.add(tenant);
    }
    return tenant;
  }

  /** Whether an attempt would be the next of this lane, if it joined. */
  wouldLead(name: string | undefined, isRetry: boolean): boolean {
    const top = this.order.top as Tenant<E>;
    if (top.name === name) return isRetry && !top.retries.size;
    return !this.tenants.has(name) && this.clock + TICK < top.served;
  }

  /** An attempt has left the tenant's queue, and has taken so much of what is scarce. */
  charge(tenant: Tenant<E>, share: number): void {
    const { order, tenants } = this;
    if (share) {
      // It moves on even while only newcomers are served, or a stream of them would starve the rest.
      this.clock = Math.max(
        this.clock + share / (tenants.size + 1),
        (order.top as Tenant<E>).served,
      );
      order.remove(tenant);
      tenant.served += share;
      order.add(tenant);
    }
    if (tenant.isIdle && tenant.served <= this.clock) this.drop(tenant);
    while (order.top?.isIdle) this.drop(order.top);
  }

  private drop(tenant: Tenant<E>): void {
    this.order.remove(tenant);
    this.tenants.delete(tenant.name);
  }
}
