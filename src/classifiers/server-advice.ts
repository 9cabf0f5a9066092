import { saturate } from '../backoff/backoff';
import { headerEntries, headerIn } from './headers';
import type { StatedQuota } from './quota-headers';
import { parseDecimal, parseRetryAfter, serverTime } from './retry-after';

const HINTS_IN_MILLISECONDS = ['retry-after-ms', 'x-ms-retry-after-ms', 'x-amz-retry-after'];

/** Whether the server says that a retry would help, if it says. */
export function adviceIn(headers: unknown): boolean | undefined {
  const advice = headerIn(headers, 'x-should-retry') ?? headerIn(headers, 'stripe-should-retry');
  return /^(true|false)$/i.test(advice ?? '') ? advice?.toLowerCase() === 'true' : undefined;
}

function longest(waits: (number | undefined)[]): number | undefined {
  const known = waits.filter((wait) => wait !== undefined);
  return known.length ? Math.max(...known) : undefined;
}

function hintInSeconds(headers: unknown): number | undefined {
  const usual = headerIn(headers, 'retry-after');
  if (usual) return parseRetryAfter(usual, serverTime(headers));
  // @nestjs/throttler appends the name of the throttler that refused.
  const named = headerEntries(headers, /^retry-after-/i);
  return longest(named.map(([, value]) => parseRetryAfter(value)));
}

/** How long the server asks us to wait. */
export function hintIn(headers: unknown): number | undefined {
  const precise = HINTS_IN_MILLISECONDS.map((name) => parseDecimal(headerIn(headers, name))).find(
    (milliseconds) => milliseconds !== undefined,
  );
  // Azure sends 0 milliseconds beside a `Retry-After` that is true.
  return precise ? saturate(precise) : (hintInSeconds(headers) ?? precise);
}

/** What a call is taken to spend of a quota of tokens, since a classifier is not told its cost. */
const USUAL_TOKENS = 1000;

/** How much must be left of a bucket for a call that it has refused. */
function neededOf({ unit, remaining = 0 }: StatedQuota, limit: number): number {
  if (!unit.endsWith('tokens')) return 1;
  // If little is left, the call needs more than that. Doubling finds out how much in a few retries.
  const isShort = remaining < Math.min(limit / 2, 10 * USUAL_TOKENS);
  return isShort ? Math.min(Math.max(USUAL_TOKENS, 2 * remaining), limit) : 0;
}

function waitForRoomIn(quota: StatedQuota): number | undefined {
  const { remaining = 0, reset, refills, limit } = quota;
  if (reset === undefined) return undefined;
  if (!refills || !limit) return remaining ? undefined : reset;
  // The reset of a bucket is when it is full, and one call needs less.
  const missing = neededOf(quota, limit) - remaining;
  return missing > 0 ? Math.ceil((reset * missing) / (limit - remaining)) : undefined;
}

/** How long until the quotas that are spent have room. One with room left did not refuse us. */
export function waitForRoom(quotas: StatedQuota[]): number | undefined {
  return longest(quotas.map(waitForRoomIn));
}
