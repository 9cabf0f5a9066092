import { checkCap, checkHas } from '../check';

/** What a backoff knows when it is asked for a delay. */
export interface BackoffContext {
  /** 1 on the first retry. */
  readonly retryCount: number;
  /** The previous delay, after modifiers and without server hints; 0 at first. */
  readonly lastDelay: number;
  /** What the failed attempt threw. */
  readonly error: unknown;
  /** Draws from [0, 1), through `withRandom` where that is set. */
  readonly random: () => number;
}

/**
 * Chooses the delay before each retry. Extend it, implement it, or pass a plain object. One
 * instance serves concurrent executions, so work from the context and keep no state.
 *
 * @example
 * class Squares extends Backoff {
 *   getDelay({ retryCount }: BackoffContext) {
 *     return retryCount > 5 ? null : 100 * retryCount ** 2;
 *   }
 * }
 */
export abstract class Backoff {
  /** Returns the delay in milliseconds, or `null` to stop retrying. */
  abstract getDelay(context: BackoffContext): number | null;
}

export function checkBackoff(setting: string, backoff: Backoff): Backoff {
  return checkHas(setting, backoff, 'getDelay', 'a Backoff');
}

export function saturate(delay: number): number {
  return Math.min(Math.max(delay, 0), Number.MAX_SAFE_INTEGER);
}

/** Asks a backoff, which may be a user's, and refuses an answer that is no delay. */
export function askBackoff(backoff: Backoff, context: BackoffContext): number | null {
  const delay = backoff.getDelay(context);
  return delay === null ? null : saturate(checkCap('getDelay', delay));
}
