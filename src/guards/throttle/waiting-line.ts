import type { GateRequest, Permit, Rejection } from '../../engine/doors/gates';
import { Alarm, type Interrupts } from '../../signals/alarm';
import { Heap } from '../../heap';
import type { OpenQueue, Place } from '../../queue';
import { FairLane, type Tenant } from './fair-lane';
import type { Preference } from './limit';

type Answer = Permit | Rejection;

/** One attempt in the line. */
export interface Waiter {
  readonly request: GateRequest;
  readonly joinedAt: number;
}

interface Entry extends Waiter {
  readonly lane: Lane;
  readonly tenant: Tenant<Entry>;
  readonly resolve: (answer: Answer) => void;
  place: Place<Entry> | undefined;
  alarm: Alarm | undefined;
}

type Lane = FairLane<Entry>;

const queueFor = (tenant: Tenant<Entry>, { isRetry }: GateRequest): OpenQueue<Entry> =>
  isRetry ? tenant.retries : tenant.firstAttempts;

/** The attempts that wait for a throttle: by priority, then by tenant, then retries first, and then in order. */
export class WaitingLine {
  size = 0;
  firstAttempts = 0;
  private readonly lanes = new Map<number, Lane>();
  private readonly unwilling = new Map<Waiter, Rejection>();
  private readonly order = new Heap<Lane>();

  /** `onImpatience` must answer a waiter that has been aborted, recalled or kept for too long. */
  constructor(private readonly onImpatience: (waiter: Waiter) => void) {}

  next(preference?: Preference): Waiter | undefined {
    const lane = this.order.top;
    if (!lane) return undefined;
    const { retries, firstAttempts } = lane.order.top as Tenant<Entry>;
    if (!preference) return retries.first ?? firstAttempts.first;
    const newest =
      preference === 'newest' ? (lane.newest?.firstAttempts.last ?? firstAttempts.last) : undefined;
    return newest ?? firstAttempts.first ?? retries.first;
  }

  /** The next attempts of the highest priority. */
  peek(count: number): GateRequest[] {
    const entries: Entry[] = [];
    for (const { retries, firstAttempts } of this.order.top?.order ?? []) {
      if (entries.length === count) break;
      entries.push(...retries.head(count - entries.length));
      entries.push(...firstAttempts.head(count - entries.length));
    }
    return entries.map(({ request }) => request);
  }

  /** Whether `request` would be the next to start, if it joined. */
  wouldLead({ priority, tenant, isRetry }: GateRequest): boolean {
    const lane = this.order.top;
    return (
      !lane || priority > lane.rank || (priority === lane.rank && lane.wouldLead(tenant, isRetry))
    );
  }

  /** Neither of the call's signals may have aborted yet. */
  join(request: GateRequest, joinedAt: number, patience: number): Promise<Answer> {
    return new Promise((resolve) =>
      this.watch(this.add(request, joinedAt, resolve), patience, request),
    );
  }

  /** For an attempt that waits only for a store's answer. If there is no room, it gets `objection`. */
  joinUntilAnswer(request: GateRequest, joinedAt: number, objection: Rejection): Promise<Answer> {
    return new Promise((resolve) => {
      const entry = this.add(request, joinedAt, resolve);
      this.unwilling.set(entry, objection);
      this.watch(entry, Infinity, { signal: request.signal });
    });
  }

  /** There is no room. It gives whether anybody has left. */
  dismissUnwilling(): boolean {
    if (!this.unwilling.size) return false;
    for (const [entry, objection] of this.unwilling) this.answer(entry, objection);
    return true;
  }

  /**
   * Takes it out of the line, and charges its tenant the `share` of the limits that it takes. The attempt
   * goes on in its own async context, as promises do.
   */
  answer(waiter: Waiter, answer: Answer, share = 0): void {
    const { request, lane, tenant, place, alarm, resolve } = waiter as Entry;
    queueFor(tenant, request).remove(place as Place<Entry>);
    (waiter as Entry).place = undefined;
    this.size--;
    if (!request.isRetry) this.firstAttempts--;
    if (--lane.size) {
      lane.charge(tenant, share);
    } else {
      this.lanes.delete(lane.rank);
      this.order.remove(lane);
    }
    if (this.unwilling.size) this.unwilling.delete(waiter);
    alarm?.stop();
    resolve(answer);
  }

  private add(request: GateRequest, joinedAt: number, resolve: Entry['resolve']): Entry {
    const lane = this.laneFor(request.priority);
    const tenant = lane.tenantNamed(request.tenant);
    const entry: Entry = {
      request,
      joinedAt,
      lane,
      tenant,
      resolve,
      place: undefined,
      alarm: undefined,
    };
    entry.place = queueFor(tenant, request).push(entry);
    lane.size++;
    this.size++;
    if (!request.isRetry) this.firstAttempts++;
    if (!request.isRetry) lane.newest = tenant;
    return entry;
  }

  private watch(entry: Entry, patience: number, interrupts: Interrupts): void {
    if (patience === Infinity && !interrupts.signal && !interrupts.shutdown) return;
    // In Cloudflare Workers, one request cannot stop another's timer.
    entry.alarm = new Alarm(patience, () => entry.place && this.onImpatience(entry), interrupts);
  }

  private laneFor(priority: number): Lane {
    let lane = this.lanes.get(priority);
    if (!lane) {
      this.lanes.set(priority, (lane = new FairLane(priority)));
      this.order.add(lane);
    }
    return lane;
  }
}
