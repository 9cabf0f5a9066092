import { type Backoff, type BackoffContext, saturate } from './backoff';

/** The one random draw that lasts for a whole execution. */
export interface LastingDraw {
  draw?: number;
}

/** A strategy's delay as the modifiers so far have shaped it. Each modifier wraps the last. */
export type Shaper = (
  backoff: Backoff,
  context: BackoffContext,
  execution: LastingDraw,
) => number | null;

export type Adjustment = (delay: number, context: BackoffContext, execution: LastingDraw) => number;

export function adjusted(inner: Shaper, adjust: Adjustment): Shaper {
  return (backoff, context, execution) => {
    const delay = inner(backoff, context, execution);
    return delay === null ? null : saturate(adjust(delay, context, execution));
  };
}

export function firstRetryNoDelay(inner: Shaper): Shaper {
  return (backoff, context, execution) => {
    const retryCount = context.retryCount - 1;
    return retryCount && inner(backoff, { ...context, retryCount }, execution);
  };
}

export function floor(min: number): Adjustment {
  return (delay) => Math.max(delay, min);
}

export function cap(max: number): Adjustment {
  return (delay) => Math.min(delay, max);
}

export function fixedJitter(amount: number): Adjustment {
  return (delay) => delay + amount;
}

export function randomJitter(range: number): Adjustment {
  return (delay, { random }) => delay + range * (2 * random() - 1);
}

export function uniformJitter(range: number): Adjustment {
  return (delay, { random }, execution) => delay + range * (2 * (execution.draw ??= random()) - 1);
}

export function proportionalJitter(fraction: number): Adjustment {
  return (delay, { random }) => delay + delay * fraction * (2 * random() - 1);
}

/** Rounds down itself, because rounding to the nearest could reach the delay. */
export const fullJitter: Adjustment = (delay, { random }) =>
  Math.min(Math.floor(delay * random()), Math.ceil(delay) - 1);

export const equalJitter: Adjustment = (delay, { random }) => (delay * (1 + random())) / 2;
