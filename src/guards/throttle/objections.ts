// Why a throttle will not run an attempt, or keep it waiting.
import { badInput, UsageError } from '../../check';
import { type GateRequest, type Rejection, rejection } from '../../engine/doors/gates';
import { ThrottledError } from '../../errors/throttled-error';
import { amountOf, type Rate } from './limit';

export function throttled(
  why: string,
  wait: number,
  cause: unknown,
  lasts?: Rejection['lasts'],
): Rejection {
  const retryAfter = Math.ceil(wait);
  const message = `The throttle refused the call. ${why}`;
  const options = cause === undefined ? undefined : { cause };
  const error = new ThrottledError(message, retryAfter || undefined, options);
  return { ...rejection('throttled', error, retryAfter), lasts };
}

export function checkCostIsGiven({ cost }: GateRequest, rates: readonly Rate[]): void {
  for (const { unit } of rates) {
    if (amountOf(cost, unit) !== undefined) continue;
    badInput(`Throttle: cost.${unit}`, 'a number, since a limit counts it', undefined, UsageError);
  }
}

/** A call that waits may meet a limit that was set after it came, in a unit that it gave no cost for. */
export function ifTooCostly(
  { cost, lastError }: GateRequest,
  rates: readonly Rate[],
): Rejection | undefined {
  for (const { rate, burst = rate, unit } of rates) {
    const amount = amountOf(cost, unit);
    if (amount !== undefined && amount <= burst) continue;
    return throttled(
      `It costs ${amount ?? 'unknown'} ${unit}, and the whole limit is ${burst}`,
      0,
      lastError,
      'for-good',
    );
  }
  return undefined;
}
