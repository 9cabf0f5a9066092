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

/** How long the server asks us to wait. */
export function hintIn(headers: unknown): number | undefined {
  for (const name of HINTS_IN_MILLISECONDS) {
    const milliseconds = parseDecimal(headerIn(headers, name));
    if (milliseconds !== undefined) return saturate(milliseconds);
  }
  const usual = headerIn(headers, 'retry-after');
  if (usual) return parseRetryAfter(usual, serverTime(headers));
  // @nestjs/throttler appends the name of the throttler that refused.
  const named = headerEntries(headers, /^retry-after-/i);
  return longest(named.map(([, value]) => parseRetryAfter(value)));
}

/** How long until the quotas that are spent have room. One with room left did not refuse us. */
export function waitForRoom(quotas: StatedQuota[]): number | undefined {
  return longest(
    quotas.map(({ remaining, reset, refills, limit }) => {
      if (remaining || reset === undefined) return undefined;
      // The reset of a bucket is when it is full, and one call needs far less.
      return refills && limit ? Math.ceil(reset / limit) : reset;
    }),
  );
}
