import type { GateRequest, Permit, Refusal } from '../../engine/doors/gates';
import { Alarm, type Interrupts } from '../../signals/alarm';
import { Heap, type Ranked } from '../../heap';
import { OpenQueue, type Place } from '../../queue';
import type { Preference } from './limit';

type Answer = Permit | Refusal;

/** One attempt in the line. */
export interface Waiter {
  readonly request: GateRequest;
  readonly joinedAt: number;
}

interface Entry extends Waiter {
  readonly lane: Lane;
  readonly resolve: (answer: Answer) => void;
  place: Place<Entry> | undefined;
  alarm: Alarm | undefined;
}

/** The attempts of one priority. */
class Lane implements Ranked {
  heapIndex = 0;
  readonly retries = new OpenQueue<Entry>();
  readonly firstAttempts = new OpenQueue<Entry>();

  constructor(readonly rank: number) {}

  queueFor({ isRetry }: GateRequest): OpenQueue<Entry> {
    return isRetry ? this.retries : this.firstAttempts;
  }
}

/** The attempts that wait for a throttle: by priority, then retries first, and then in order. */
export class WaitingLine {
  size = 0;
  firstAttempts = 0;
  private readonly lanes = new Map<number, Lane>();
  private readonly unwilling = new Map<Waiter, Refusal>();
  private readonly order = new Heap<Lane>();

  /** `onImpatience` must answer a waiter that has been aborted, recalled or kept for too long. */
  constructor(private readonly onImpatience: (waiter: Waiter) => void) {}

  next(preference?: Preference): Waiter | undefined {
    const lane = this.order.top;
    if (!lane) return undefined;
    const { retries, firstAttempts } = lane;
    if (!preference) return retries.first ?? firstAttempts.first;
    return (preference === 'newest' ? firstAttempts.last : firstAttempts.first) ?? retries.first;
  }

  /** The next attempts of the highest priority. */
  peek(count: number): GateRequest[] {
    const lane = this.order.top;
    const retries = lane?.retries.head(count) ?? [];
    const entries = [...retries, ...(lane?.firstAttempts.head(count - retries.length) ?? [])];
    return entries.map(({ request }) => request);
  }

  /** Whether `request` would be the next to start, if it joined. */
  wouldLead({ priority, isRetry }: GateRequest): boolean {
    const lane = this.order.top;
    return (
      !lane || priority > lane.rank || (priority === lane.rank && isRetry && !lane.retries.size)
    );
  }

  /** Neither of the call's signals may have aborted yet. */
  join(request: GateRequest, joinedAt: number, patience: number): Promise<Answer> {
    return new Promise((resolve) =>
      this.watch(this.add(request, joinedAt, resolve), patience, request),
    );
  }

  /** For an attempt that waits only for a store's answer. If there is no room, it gets `objection`. */
  joinUntilAnswer(request: GateRequest, joinedAt: number, objection: Refusal): Promise<Answer> {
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

  /** Takes it out of the line. The attempt goes on in its own async context, as promises do. */
  answer(waiter: Waiter, answer: Answer): void {
    const { request, lane, place, alarm, resolve } = waiter as Entry;
    lane.queueFor(request).remove(place as Place<Entry>);
    this.size--;
    if (!request.isRetry) this.firstAttempts--;
    if (!lane.retries.size && !lane.firstAttempts.size) {
      this.lanes.delete(lane.rank);
      this.order.remove(lane);
    }
    if (this.unwilling.size) this.unwilling.delete(waiter);
    alarm?.stop();
    resolve(answer);
  }

  private add(request: GateRequest, joinedAt: number, resolve: Entry['resolve']): Entry {
    const lane = this.laneFor(request.priority);
    const entry: Entry = { request, joinedAt, lane, resolve, place: undefined, alarm: undefined };
    entry.place = lane.queueFor(request).push(entry);
    this.size++;
    if (!request.isRetry) this.firstAttempts++;
    return entry;
  }

  private watch(entry: Entry, patience: number, interrupts: Interrupts): void {
    if (patience === Infinity && !interrupts.signal && !interrupts.shutdown) return;
    entry.alarm = new Alarm(patience, () => this.onImpatience(entry), interrupts);
  }

  private laneFor(priority: number): Lane {
    let lane = this.lanes.get(priority);
    if (!lane) {
      this.lanes.set(priority, (lane = new Lane(priority)));
      this.order.add(lane);
    }
    return lane;
  }
}
