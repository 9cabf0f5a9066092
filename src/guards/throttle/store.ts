import type { Demand, Limit, Load, Rate } from './limit';

/** What a store's limit may ask of its throttle. */
export interface StoreHost extends Load {
  readonly settings: {
    readonly concurrency: number;
    readonly learn: boolean;
    readonly maxPause: number;
  };
  readonly rates: readonly Rate[];
  /** The attempts that only the store holds back, in the order that they would start. */
  ready(): Demand[];
  /** Milliseconds left of a pause that this throttle has learned by itself. */
  ownPause(): number;
  /** Starts whatever may start now. */
  onRoom(): void;
}

/** The limit that other processes share. It waits for `Infinity` until its store has been asked. */
export interface SharedLimit<Receipt = unknown> extends Limit<Receipt> {
  /** An attempt with so much time left is ready. It calls `onRoom` once it has an answer, or gives up on one. */
  ask(timeLeft: number): void;
  /** An attempt has settled or left the line. */
  onLeave(): void;
  /** Lifts the pause, and forgets the stated quota, for every throttle. */
  forget(): void;
}

/** Where throttles keep what they share. `redisStore`, from `retry-executor/redis`, makes one. */
export interface ThrottleStore {
  /** The throttles whose stores have one name share their limits. */
  readonly name: string;
  /** Not for you to call or to write: its parameter and its result are the library's own. */
  readonly limitFor: (host: never) => unknown;
}

/** A store as a throttle sees it. */
export interface Store extends ThrottleStore {
  readonly limitFor: (host: StoreHost) => SharedLimit;
}
