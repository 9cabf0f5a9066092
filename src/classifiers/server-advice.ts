import { saturate } from '../backoff/backoff';
import { headerIn } from './reply';
import { parseDate, parseDecimal, parseRetryAfter } from './retry-after';

const RATE_LIMIT_PREFIXES = ['ratelimit', 'x-ratelimit', 'x-rate-limit'];

/** A reset above this is a time since the epoch: no window lasts for 30 years. */
const EPOCH_SECONDS = 1e9;

/** Whether the server says that a retry would help, if it says. */
export function adviceIn(headers: unknown): boolean | undefined {
  const advice = headerIn(headers, 'x-should-retry') ?? headerIn(headers, 'stripe-should-retry');
  return /^(true|false)$/i.test(advice ?? '') ? advice?.toLowerCase() === 'true' : undefined;
}

/** Dates count from the server's own clock, where it shows that. */
function serverTime(headers: unknown): number {
  const now = Date.now();
  return parseDate(headerIn(headers, 'date') ?? '', now) ?? now;
}

/** How long the server asks us to wait. */
export function hintIn(headers: unknown): number | undefined {
  const milliseconds =
    parseDecimal(headerIn(headers, 'retry-after-ms')) ??
    parseDecimal(headerIn(headers, 'x-ms-retry-after-ms'));
  if (milliseconds !== undefined) return saturate(milliseconds);
  const value = headerIn(headers, 'retry-after');
  return value ? parseRetryAfter(value, serverTime(headers)) : undefined;
}

export function isQuotaSpent(headers: unknown): boolean {
  return RATE_LIMIT_PREFIXES.some((prefix) => headerIn(headers, `${prefix}-remaining`) === '0');
}

/** Reads `"a";r=0;t=30, "b";r=5;t=900`, and the earlier draft's `remaining=0, reset=30`. */
function secondsInRateLimit(value = ''): number[] {
  return value
    .split(/,(?!\s*(?:remaining|reset)=)/)
    .filter((limit) => !/\b(r|remaining)=0*[1-9]/.test(limit))
    .flatMap((limit) => parseDecimal(/\b(?:t|reset)=([\d.]+)/.exec(limit)?.[1]) ?? []);
}

/** How long until the limits that are spent are renewed. One with room left did not refuse us. */
export function resetIn(headers: unknown): number | undefined {
  const resets = secondsInRateLimit(headerIn(headers, 'ratelimit'));
  for (const prefix of RATE_LIMIT_PREFIXES) {
    const reset = parseDecimal(headerIn(headers, `${prefix}-reset`));
    const remaining = parseDecimal(headerIn(headers, `${prefix}-remaining`));
    if (reset === undefined || remaining) continue;
    const seconds = reset > EPOCH_SECONDS * 1000 ? reset / 1000 : reset;
    resets.push(seconds > EPOCH_SECONDS ? seconds - serverTime(headers) / 1000 : seconds);
  }
  return resets.length ? saturate(Math.round(Math.max(...resets) * 1000)) : undefined;
}
