import { type Backoff, checkBackoff } from '../../backoff/backoff';
import {
  badNumber,
  checkFraction,
  checkOptions,
  checkPositive,
  checkTimeLimit,
  checkWhole,
} from '../../check';

/** The options of a `CircuitBreaker`. */
export interface CircuitBreakerOptions {
  /** The share of failures that opens it, above 0 and up to 1. Default 0.5. */
  readonly failureRate?: number | undefined;
  /** How many of the latest attempts are judged. Default 100. */
  readonly window?: number | undefined;
  /** Results that are older than this many milliseconds are forgotten. Default 600,000. */
  readonly maxAge?: number | undefined;
  /** How many attempts it must have seen before it can open; at most `window`. Default 10. */
  readonly minimumCalls?: number | undefined;
  /**
   * Milliseconds it stays open before it lets probes through. Default 10,000. A `Backoff` is asked
   * as it opens and again after each failed probe, and its `null` keeps the last wait.
   */
  readonly resetAfter?: number | Backoff | undefined;
  /** How many attempts it admits while half-open. All must pass to close it. Default 1. */
  readonly probes?: number | undefined;
}

export type Settings = {
  readonly [K in keyof CircuitBreakerOptions]-?: NonNullable<CircuitBreakerOptions[K]>;
};

export const DEFAULT_RESET_AFTER = 10_000;

export const DEFAULT_SETTINGS: Settings = {
  failureRate: 0.5,
  window: 100,
  maxAge: 600_000,
  minimumCalls: 10,
  resetAfter: DEFAULT_RESET_AFTER,
  probes: 1,
};

const KEYS = /* @__PURE__ */ Object.keys(DEFAULT_SETTINGS) as (keyof Settings)[];

/** The `current` settings with the changes that `options` name, or `current` itself if those change nothing. */
export function settingsFrom(
  caller: string,
  options: CircuitBreakerOptions,
  current: Settings,
): Settings {
  checkOptions(`${caller}: options`, options, KEYS);
  if (KEYS.every((key) => options[key] === undefined || options[key] === current[key])) {
    return current;
  }
  const {
    failureRate = current.failureRate,
    window = current.window,
    maxAge = current.maxAge,
  } = options;
  const {
    minimumCalls = current.minimumCalls,
    resetAfter = current.resetAfter,
    probes = current.probes,
  } = options;
  checkFraction(`${caller}: failureRate`, failureRate);
  checkPositive(`${caller}: failureRate`, failureRate);
  checkWhole(`${caller}: window`, window, 1);
  checkTimeLimit(`${caller}: maxAge`, maxAge);
  if (checkWhole(`${caller}: minimumCalls`, minimumCalls, 1) > window) {
    badNumber(`${caller}: minimumCalls`, `at most window (${window})`, minimumCalls);
  }
  if (typeof resetAfter === 'object') checkBackoff(`${caller}: resetAfter`, resetAfter);
  else checkPositive(`${caller}: resetAfter`, resetAfter);
  checkWhole(`${caller}: probes`, probes, 1);
  return { failureRate, window, maxAge, minimumCalls, resetAfter, probes };
}
