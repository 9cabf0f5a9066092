import { WaitingRoom } from '../guards/waiting-room';
import { OpenQueue } from '../queue';
import { LARGEST_WINDOW, USUAL_WINDOW } from './batch-window';

/** How far past the failing items the first scout is taken, and by how much that grows with each. */
const REACH = { first: 16, growth: 3 };

/** Two waits this far apart are not one stall, though nothing has succeeded between them. */
const UNRELATED_AFTER = 60_000;

/** What a lane needs to know of an item. */
export interface LaneItem {
  readonly index: number;
  /** Whether it was begun out of turn, to tell a run of bad rows from an outage. */
  readonly isScout: boolean;
}

/** The items of a batch that share their guards: all of them, or with `perKey` those of one key. */
export class Lane<E = unknown> {
  /** Pulled, and not yet begun. */
  readonly backlog = new OpenQueue<E>();
  /** Those that a guard has turned away, and when it is expected to let them through. */
  readonly rest = new WaitingRoom();
  restsUntil = 0;
  /** Items that have begun and not ended, and those among them that have yet to start. */
  open = 0;
  unstarted = 0;
  /** Attempts that wait for a guard, and that run. */
  held = 0;
  running = 0;
  hasSucceeded = false;
  /** Whether an attempt has failed while others rested. */
  hasFailedProbe = false;
  /** Since the last success: how many attempts have failed, and from when guards have held it. */
  failures = 0;
  heldSince: number | undefined = undefined;
  /** Whether it has stalled for too long, so that nothing waits until an item succeeds. */
  isGivenUp = false;
  /** Whether it stands among the lanes that may have an item to begin. */
  isListed = false;
  /** How long the backlog must be for the next scout, and what that one is doing. */
  reach = 0;
  scout: 'none' | 'wanted' | 'begun' = 'none';
  private lastHeldAt = 0;
  /** A scout has passed, so the items before it fail for a reason of their own. */
  private badBelow = 0;
  /** Whether the items that begin in turn are still among those. */
  private isInBadRun = false;

  /** `feedsQueue` is whether only its own count keeps it from filling a guard's queue. */
  constructor(private readonly feedsQueue: boolean) {}

  get hasRoom(): boolean {
    if (this.rest.size) return false;
    if (!this.feedsQueue) return true;
    // A throttle does not wait for a service that has never worked, and must not speed the items to their end.
    const isDoubtful = this.failures > 0 && !this.hasSucceeded;
    return (isDoubtful ? this.open : this.unstarted) < USUAL_WINDOW;
  }

  /** An attempt begins to wait for a guard, or with a `sign` of -1 stops. */
  hold(sign: number, now: number): void {
    if (!this.held && now - this.lastHeldAt > UNRELATED_AFTER) this.heldSince = undefined;
    if (sign > 0) this.heldSince ??= now;
    this.held += sign;
    this.lastHeldAt = now;
  }

  isBadRow({ index }: LaneItem, isRetry: boolean): boolean {
    return index < this.badBelow && (isRetry || this.isInBadRun);
  }

  onSuccess({ index, isScout }: LaneItem, isRetry: boolean): void {
    if (isScout) [this.badBelow, this.isInBadRun] = [index, true];
    else if (!isRetry) this.isInBadRun = false;
    this.hasSucceeded = true;
    this.isGivenUp = false;
    this.heldSince = undefined;
    this.failures = this.reach = 0;
    if (this.scout === 'wanted') this.scout = 'none';
  }

  /** An attempt that fails alone, while guards hold the rest, was their probe. The next should be far from it. */
  onFailure(isLimit: boolean): void {
    const isHeld = ++this.failures >= USUAL_WINDOW ? this.held > 0 : this.rest.size > 0;
    const wasProbe = isHeld && !this.running;
    if (this.rest.size) this.hasFailedProbe = true;
    const isWaitedFor = this.hasSucceeded || this.rest.size > 0;
    if (!wasProbe || !isWaitedFor || isLimit || this.scout !== 'none') return;
    this.scout = 'wanted';
    this.reach = Math.min(REACH.growth * this.reach || REACH.first, LARGEST_WINDOW);
  }
}
