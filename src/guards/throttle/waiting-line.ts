import type { Permit } from '../../engine/admission';
import { Alarm } from '../../engine/alarm';
import type { Refusal } from '../../engine/outcome';
import { Heap, type Ranked } from '../../heap';
import { OpenEndedQueue, type Place, Queue } from '../../queue';
import type { GateRequest } from '../gate';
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
  readonly retries = new Queue<Entry>();
  readonly firstAttempts = new OpenEndedQueue<Entry>();

  constructor(readonly rank: number) {}

  queueFor({ isRetry }: GateRequest): Queue<Entry> {
    return isRetry ? this.retries : this.firstAttempts;
  }
}

/** The attempts that wait for a throttle: by priority, then retries first, and then in order. */
export class WaitingLine {
  size = 0;
  firstAttempts = 0;
  private readonly lanes = new Map<number, Lane>();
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

  /** Whether `request` would be the next to start, if it joined. */
  wouldLead({ priority, isRetry }: GateRequest): boolean {
    const lane = this.order.top;
    return (
      !lane || priority > lane.rank || (priority === lane.rank && isRetry && !lane.retries.size)
    );
  }

  /** Neither of the call's signals may have aborted yet. */
  join(request: GateRequest, joinedAt: number, patience: number): Promise<Answer> {
    const lane = this.laneFor(request.priority);
    this.size++;
    if (!request.isRetry) this.firstAttempts++;
    return new Promise((resolve) => {
      const entry: Entry = { request, joinedAt, lane, resolve, place: undefined, alarm: undefined };
      entry.place = lane.queueFor(request).push(entry);
      if (patience === Infinity && !request.signal && !request.shutdown) return;
      entry.alarm = new Alarm(patience, () => this.onImpatience(entry), request);
    });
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
    alarm?.stop();
    resolve(answer);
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
