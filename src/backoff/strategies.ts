import { badInput, checkArray, checkFinite, checkPositive } from '../check';
import { Backoff, type BackoffContext, saturate } from './backoff';

class Formula extends Backoff {
  constructor(private readonly formula: (context: BackoffContext) => number) {
    super();
  }

  getDelay(context: BackoffContext): number {
    return saturate(this.formula(context));
  }
}

export function constant(delay: number): Backoff {
  return new Formula(() => delay);
}

export function exponential(delay: number, multiplier: number): Backoff {
  // The `&&` keeps a zero delay from meeting an overflowed power, which would give NaN.
  return new Formula(({ retryCount }) => delay && delay * multiplier ** (retryCount - 1));
}

function between(min: number, max: number, { random }: BackoffContext): number {
  return min + random() * (max - min);
}

/** Waits `delay` every time: d, d, d. 0 is valid. */
export function fixedDelayBackoff(delay: number): Backoff {
  return constant(checkFinite('fixedDelayBackoff: delay', delay));
}

/**
 * Multiplies the delay for each retry, by 2 unless told otherwise.
 *
 * @example exponentialDelayBackoff(100, 2) // 100, 200, 400
 */
export function exponentialDelayBackoff(delay: number, multiplier = 2): Backoff {
  return exponential(
    checkPositive('exponentialDelayBackoff: delay', delay),
    checkFinite('exponentialDelayBackoff: multiplier', multiplier, 1),
  );
}

/** Waits the sum of the two delays before: d, d, 2d, 3d, 5d. */
export function fibonacciBackoff(delay: number): Backoff {
  checkPositive('fibonacciBackoff: delay', delay);
  return new Formula(({ retryCount }) => {
    let previous = 0;
    let current = delay;
    for (let retry = 1; retry < retryCount && current < Number.MAX_SAFE_INTEGER; retry++) {
      [previous, current] = [current, previous + current];
    }
    return current;
  });
}

/** Adds `step`, by default the delay itself, for each retry: d, 2d, 3d. */
export function linearBackoff(delay: number, step: number = delay): Backoff {
  checkFinite('linearBackoff: delay', delay);
  checkFinite('linearBackoff: step', step);
  return new Formula(({ retryCount }) => delay + step * (retryCount - 1));
}

/** Draws each delay from [0, max]. */
export function uniformRandomBackoff(max: number): Backoff {
  checkFinite('uniformRandomBackoff: max', max);
  return new Formula((context) => between(0, max, context));
}

/** Draws each delay from [min, max]. */
export function boundedDelayBackoff(min: number, max: number): Backoff {
  checkFinite('boundedDelayBackoff: min', min);
  checkFinite('boundedDelayBackoff: max', max, min);
  return new Formula((context) => between(min, max, context));
}

/** Draws each delay from [base, 3 × the last delay], and waits at most `cap`. */
export function decorrelatedJitterBackoff(base: number, cap: number): Backoff {
  checkPositive('decorrelatedJitterBackoff: base', base);
  checkFinite('decorrelatedJitterBackoff: cap', cap, base);
  return new Formula((context) => {
    const max = Math.max(base, saturate(3 * (context.lastDelay || base)));
    return Math.min(cap, between(base, max, context));
  });
}

/** Waits the given delays in order, and then repeats the last: a, b, c, c, c. */
export function sequenceBackoff(delays: readonly number[]): Backoff {
  const sequence = checkArray('sequenceBackoff: delays', delays, checkFinite);
  const last = sequence.at(-1) ?? badInput('sequenceBackoff', 'at least one delay', [], RangeError);
  return new Formula(({ retryCount }) => sequence[retryCount - 1] ?? last);
}
