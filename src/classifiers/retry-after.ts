import { saturate } from '../backoff/backoff';
import { badNumber } from '../check';
import { headerIn } from './headers';

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

// The three forms of RFC 9110. `Date.parse` would read the last as local time, and `1.5` as a date.
const DATE_FORMS = [
  /^[a-z]{3}, (?<day>\d\d) (?<month>[a-z]{3}) (?<year>\d{4}) (?<time>\d\d:\d\d:\d\d) GMT$/i,
  /^[a-z]{6,9}, (?<day>\d\d)-(?<month>[a-z]{3})-(?<year>\d\d) (?<time>\d\d:\d\d:\d\d) GMT$/i,
  /^[a-z]{3} (?<month>[a-z]{3}) (?<day>[ \d]\d) (?<time>\d\d:\d\d:\d\d) (?<year>\d{4})$/i,
];

type DateParts = Record<'day' | 'month' | 'year' | 'time', string>;

/** A two-digit year is the latest such year that is no more than 50 ahead. */
function fullYear(year: string, now: number): number {
  if (year.length > 2) return Number(year);
  const latest = new Date(now).getUTCFullYear() + 50;
  return latest - ((latest - Number(year)) % 100);
}

function parseDate(text: string, now: number): number | undefined {
  const parts = DATE_FORMS.map((form) => form.exec(text)?.groups).find(Boolean);
  if (!parts) return undefined;
  const { day, month, year, time } = parts as DateParts;
  const monthIndex = MONTHS.indexOf(month.toLowerCase());
  const midnight = new Date(Date.UTC(fullYear(year, now), monthIndex, Number(day)));
  const leapSecond = time === '23:59:60';
  const timeOfDay = Date.parse(`1970-01-01T${leapSecond ? '24:00:00' : time}Z`);
  // An impossible day, or an unknown month, rolls over into another month.
  const valid = midnight.getUTCMonth() === monthIndex && !Number.isNaN(timeOfDay);
  return valid ? midnight.getTime() + timeOfDay : undefined;
}

/** Dates count from the server's own clock, where it shows that. */
export function serverTime(headers: unknown): number {
  const now = Date.now();
  return parseDate(headerIn(headers, 'date') ?? '', now) ?? now;
}

export function parseDecimal(text = ''): number | undefined {
  return /^\d+(\.\d+)?$/.test(text) ? Number(text) : undefined;
}

/**
 * Turns a `Retry-After` value, seconds or an HTTP date, into milliseconds from `now`. A date in
 * the past gives 0, and anything malformed gives `undefined`.
 *
 * @example parseRetryAfter('120') // 120000
 */
export function parseRetryAfter(
  value: string | number | null | undefined,
  now: number | Date = Date.now(),
): number | undefined {
  const from = now?.valueOf();
  if (!Number.isFinite(from)) badNumber('parseRetryAfter: now', 'a time', now);
  const text = String(value).trim();
  const seconds = parseDecimal(text);
  if (seconds !== undefined) return saturate(Math.round(seconds * 1000));
  const date = parseDate(text, from);
  return date === undefined ? undefined : saturate(date - from);
}
