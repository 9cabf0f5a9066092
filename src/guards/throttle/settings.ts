import {
  badInput,
  checkArray,
  checkBoolean,
  checkCap,
  checkCount,
  checkName,
  checkOptions,
  checkPositive,
  withoutSecrets,
} from '../../check';
import type { Rate } from './limit';
import type { Store, ThrottleStore } from './store';

/** At most `rate` of a unit may be spent by the attempts that start in any `per`. */
export interface RateLimit {
  /** A whole number. */
  readonly rate: number;
  /** In milliseconds. Default 1000. */
  readonly per?: number | undefined;
  /** A unit of each call's `cost`, such as `'tokens'`. Default `'requests'`. */
  readonly unit?: string | undefined;
  /** Makes it a token bucket: so many may start at once, and then `rate` in each `per`, evenly. */
  readonly burst?: number | undefined;
}

/** The options of a `Throttle`. With none, it finds out what the service will take. */
export interface ThrottleOptions {
  /** At most this many attempts at once. A place is held until the function has really settled. */
  readonly concurrency?: number | undefined;
  /** At most this many attempts start in any `per`. It is short for one of `limits`. */
  readonly rate?: number | undefined;
  /** The period of `rate`, in milliseconds. Default 1000. */
  readonly per?: number | undefined;
  /**
   * Makes `rate` a token bucket. `Infinity` makes it a plain rate again.
   *
   * @example { rate: 2, burst: 40 } // 40 at once, and then one every 500 ms
   */
  readonly burst?: number | undefined;
  /**
   * Several rates, which all hold.
   *
   * @example [{ rate: 500, per: 60_000 }, { rate: 200_000, per: 60_000, unit: 'tokens' }]
   */
  readonly limits?: readonly RateLimit[] | undefined;
  /** Stays under what the service shows or states that it can take, within those caps. Default `true`. */
  readonly learn?: boolean | undefined;
  /**
   * The most retries that one call is given, uncounted, for refusals that the throttle puts down to its
   * own pace. With 0, the retry count is a hard cap. Default 20.
   */
  readonly freeRetries?: number | undefined;
  /** A call that finds this many waiting is refused; 0 makes a bulkhead. Default 1,000,000. */
  readonly maxQueue?: number | undefined;
  /**
   * Calls are refused while the service asks for a longer pause than this, and once it has accepted
   * nothing for twice as long. Default 60,000.
   */
  readonly maxPause?: number | undefined;
  /** Shares its limits with other processes. `redisStore`, from `retry-executor/redis`, makes one. */
  readonly store?: ThrottleStore | undefined;
}

/** A throttle's options, checked. A cap that was not given is `Infinity`. */
export interface Settings {
  readonly concurrency: number;
  readonly rate: number;
  readonly per: number;
  readonly burst: number;
  readonly limits: readonly Rate[];
  readonly learn: boolean;
  readonly freeRetries: number;
  readonly maxQueue: number;
  readonly maxPause: number;
  readonly store: Store | undefined;
}

export const DEFAULT_SETTINGS: Settings = {
  concurrency: Infinity,
  rate: Infinity,
  per: 1000,
  burst: Infinity,
  limits: [],
  learn: true,
  freeRetries: 20,
  maxQueue: 1_000_000,
  maxPause: 60_000,
  store: undefined,
};

const sizeOf = (burst: number): number | undefined => (burst < Infinity ? burst : undefined);

function checkRate(setting: string, limit: RateLimit): Rate {
  const {
    rate,
    per = 1000,
    unit = 'requests',
    burst = Infinity,
  } = checkOptions(setting, limit, ['rate', 'per', 'unit', 'burst']);
  return {
    rate: checkCount(`${setting}.rate`, rate, 1),
    per: checkPositive(`${setting}.per`, per),
    unit: checkName(`${setting}.unit`, unit),
    burst: sizeOf(checkCount(`${setting}.burst`, burst, 1)),
  };
}

/** The `current` settings with the changes that `options` name. `caller` is for messages. */
export function settingsFrom(
  caller: string,
  options: ThrottleOptions,
  current: Settings,
): Settings {
  checkOptions(`${caller}: options`, options, Object.keys(DEFAULT_SETTINGS));
  const { concurrency = current.concurrency, rate = current.rate, per = current.per } = options;
  const { burst = current.burst, limits = current.limits, learn = current.learn } = options;
  const {
    freeRetries = current.freeRetries,
    maxQueue = current.maxQueue,
    maxPause = current.maxPause,
    store = current.store,
  } = options;
  const settings = {
    concurrency: checkCount(`${caller}: concurrency`, concurrency, 1),
    rate: checkCount(`${caller}: rate`, rate, 1),
    per: checkPositive(`${caller}: per`, per),
    burst: checkCount(`${caller}: burst`, burst, 1),
    limits: checkArray(`${caller}: limits`, limits, checkRate),
    learn: checkBoolean(`${caller}: learn`, learn),
    freeRetries: checkCount(`${caller}: freeRetries`, freeRetries),
    maxQueue: checkCount(`${caller}: maxQueue`, maxQueue),
    maxPause: checkCap(`${caller}: maxPause`, maxPause),
    store: store as Store | undefined,
  };
  if (store !== undefined && typeof store?.limitFor !== 'function') {
    badInput(`${caller}: store`, 'what redisStore returns', withoutSecrets(store));
  }
  const hasRate = options.rate !== undefined || rate < Infinity;
  const stray = !hasRate && (['per', 'burst'] as const).find((name) => options[name] !== undefined);
  if (stray) badInput(`${caller}: ${stray}`, 'a rate beside it', options[stray]);
  return settings;
}

/** All the rates that hold, whichever way they were given. */
export function ratesOf({ rate, per, burst, limits }: Settings): Rate[] {
  return [{ rate, per, unit: 'requests', burst: sizeOf(burst) }, ...limits].filter(
    ({ rate }) => rate < Infinity,
  );
}

export function areSame({ store, ...settings }: Settings, other: Settings): boolean {
  const rest = JSON.stringify({ ...other, store: undefined });
  return store === other.store && JSON.stringify(settings) === rest;
}
