import { Queue } from '../queue';
import { type BatchWindow, LARGEST_WINDOW } from './batch-window';
import { Lane } from './lane';

interface Waiting<E> {
  readonly lane: Lane<E>;
  isScout: boolean;
}

/** Says which of the items that a batch has pulled may begin, and whether it should pull another. */
export class Lanes<E extends Waiting<E>> {
  /** The only lane, unless the guards are by key. */
  readonly common: Lane<E>;
  private readonly byKey = new Map<string, Lane<E>>();
  private sweepAt = LARGEST_WINDOW;
  /** Those that may have an item to begin, which take turns, and those that want a scout. */
  private readonly listed = new Queue<Lane<E>>();
  private readonly scouting = new Set<Lane<E>>();
  /** Those that have had a success, and have items under way. */
  private readonly working = new Set<Lane<E>>();
  private backlog = 0;
  private isDraining = false;

  constructor(
    private readonly window: BatchWindow,
    readonly isKeyed: boolean,
    /** The most items that it may have pulled and not begun. */
    private readonly readAhead: number,
  ) {
    this.common = new Lane(window.concurrency === undefined);
  }

  *[Symbol.iterator](): Iterator<Lane<E>> {
    yield this.common;
    yield* this.byKey.values();
  }

  laneOf(key: string | undefined): Lane<E> {
    if (!this.isKeyed || key === undefined) return this.common;
    let lane = this.byKey.get(key);
    if (!lane) {
      if (this.byKey.size >= this.sweepAt) this.sweep();
      this.byKey.set(key, (lane = new Lane(true)));
    }
    return lane;
  }

  get isAnyWorking(): boolean {
    return this.working.size > 0;
  }

  get wantsMore(): boolean {
    if (this.backlog >= this.readAhead) return false;
    return this.scouting.size > 0 || (this.window.hasRoom && (this.isKeyed || this.common.hasRoom));
  }

  get mayHaveOne(): boolean {
    return (
      this.scouting.size > 0 || (this.listed.size > 0 && (this.window.hasRoom || this.isDraining))
    );
  }

  /** Gives whether an item that has just been pulled may begin. If not, it keeps the item. */
  admit(entry: E): boolean {
    const { lane } = entry;
    if (this.isDraining || (!lane.backlog.size && lane.hasRoom && this.window.hasRoom)) return true;
    this.backlog++;
    lane.backlog.push(entry);
    this.reconsider(lane);
    return false;
  }

  /** Something about the lane has changed. */
  reconsider(lane: Lane<E>): void {
    if (this.isKeyed) this.working[lane.hasSucceeded && lane.open ? 'add' : 'delete'](lane);
    if (lane.scout === 'wanted') this.scouting.add(lane);
    if (lane.isListed || !lane.backlog.size || !(lane.hasRoom || this.isDraining)) return;
    lane.isListed = true;
    this.listed.push(lane);
  }

  /** Takes an item that may begin. */
  take(sourceHasMore: boolean): E | undefined {
    const scout = this.scouting.size ? this.takeScout(sourceHasMore) : undefined;
    if (scout) return scout;
    for (let lane; this.listed.size && (this.window.hasRoom || this.isDraining);) {
      lane = this.listed.shift() as Lane<E>;
      lane.isListed = false;
      if (lane.backlog.size && (lane.hasRoom || this.isDraining)) return this.takeFirst(lane);
    }
    return undefined;
  }

  takeFirst(lane: Lane<E>): E {
    const entry = lane.backlog.shift() as E;
    this.backlog--;
    this.reconsider(lane);
    return entry;
  }

  /** The batch has stopped, so every item may be taken, to be handed over. */
  drain(): void {
    this.isDraining = true;
    for (const lane of this) this.reconsider(lane);
  }

  private takeScout(sourceHasMore: boolean): E | undefined {
    const mayPull = sourceHasMore && this.backlog < this.readAhead;
    for (const lane of this.scouting) {
      const isWanted = lane.scout === 'wanted';
      if (isWanted && mayPull && lane.backlog.size < lane.reach) continue;
      this.scouting.delete(lane);
      const entry = isWanted ? lane.backlog.pop() : undefined;
      if (isWanted) lane.scout = entry ? 'begun' : 'none';
      if (!entry) continue;
      this.backlog--;
      entry.isScout = true;
      return entry;
    }
    return undefined;
  }

  /** What is known of an idle key is kept only while there are few keys. */
  private sweep(): void {
    for (const [key, lane] of this.byKey) {
      if (!lane.open && !lane.backlog.size) this.byKey.delete(key);
    }
    this.sweepAt = LARGEST_WINDOW + 2 * this.byKey.size;
  }
}
