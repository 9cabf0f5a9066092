import { saturate } from '../backoff/backoff';
import { headerEntries } from './headers';
import { parseDecimal, serverTime } from './retry-after';

/** One quota, as the headers of one answer state it. Times are milliseconds. */
export interface StatedQuota {
  /** Tells it from the answer's other quotas, and from those of other resources. */
  readonly name: string;
  /** Such as `requests`, `tokens` or `output-tokens`. */
  readonly unit: string;
  readonly limit: number | undefined;
  readonly remaining: number | undefined;
  /** From now: until it is full if it `refills`, and else until it is renewed. */
  readonly reset: number | undefined;
  /** How much later than the truth that may be, since a date in the headers is in whole seconds. */
  readonly resetError: number;
  /** The period that `limit` is for. */
  readonly window: number | undefined;
  /** Whether it comes back little by little, and not all at once. */
  readonly refills: boolean;
}

/** One quota's values, under the names that its dialect gives them. */
type Fields = Partial<Record<string, string>>;

/**
 * Dialects with a header for each value. `field` is the value's name. A dialect that names a `unit`
 * and no period describes a bucket that refills. `family` and `name` tell several quotas apart.
 */
const HEADER_NAMES = [
  // OpenAI, Groq, Azure, Cerebras and Mistral
  /^x-ratelimit-(?<field>limit|remaining|reset|renewalperiod)-(?<unit>requests|req|tokens)(?<name>-[a-z]+)?$/,
  /^anthropic-ratelimit-(?<unit>[a-z-]+)-(?<field>limit|remaining|reset)$/,
  // GitHub, Discord, X, Reddit, HubSpot, Atlassian, Envoy, Kong, IETF draft 6 and most middleware
  /^(?<family>(x-(hubspot-)?)?)rate-?limit-(?<field>limit|max|remaining|reset(-after)?|resource|bucket|interval-milliseconds)(?<name>-.+)?$/,
];

const PERIODS: Partial<Record<string, number>> = {
  '-second': 1000,
  '-minute': 60_000,
  '-hour': 3_600_000,
  '-day': 86_400_000,
};

/** No quota needs a longer value, so it is not worth searching. */
const LONGEST_VALUE = 500;

/** A reset above this many seconds is a time since the epoch: no window lasts for 30 years. */
const EPOCH_SECONDS = 1e9;

const DURATION = /^(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s)?(?:([\d.]+)ms)?$/;

/** Reads a time since the epoch, or an ISO 8601 date. */
function parseMoment(text: string): number | undefined {
  const number = parseDecimal(text) ?? 0;
  if (number > EPOCH_SECONDS) return number > EPOCH_SECONDS * 1000 ? number : number * 1000;
  return /^\d{4}-\d\d-\d\dT.+(Z|[+-][\d:]+)$/.test(text) ? Date.parse(text) : undefined;
}

/** Reads seconds, or a duration such as `6m0s`. */
function parseDuration(text: string): number | undefined {
  const seconds = parseDecimal(text);
  if (seconds !== undefined) return seconds * 1000;
  const [matched, h = 0, m = 0, s = 0, ms = 0] = DURATION.exec(text) ?? [];
  return matched ? ((Number(h) * 60 + Number(m)) * 60 + Number(s)) * 1000 + Number(ms) : undefined;
}

/** Sorts an answer's headers into the fields of each quota. */
function gather(headers: unknown): Map<string, Fields> {
  const quotas = new Map<string, Fields>();
  function fieldsOf(name: string): Fields {
    const fields = quotas.get(name) ?? {};
    quotas.set(name, fields);
    return fields;
  }

  for (const [header, value] of headerEntries(headers, /limit/i)) {
    if (value.length > LONGEST_VALUE) continue;
    const parts = HEADER_NAMES.find((pattern) => pattern.test(header))?.exec(header)?.groups;
    if (parts) {
      const { field, unit, family = '', name = '' } = parts;
      const fields = fieldsOf((unit ?? family) + name);
      fields.unit = unit === 'req' ? 'requests' : unit;
      fields.period = name;
      fields[field as string] = value;
    } else if (/^ratelimit(-policy)?$/.test(header)) {
      // IETF: `"a";r=0;t=30, "b";r=5;t=900`, or in draft 7 `limit=9, remaining=0, reset=30`
      for (const item of value.split(/,(?!\s*(?:remaining|reset)=)/)) {
        const name = /^\s*("[^"]*"|[a-z][\w-]*(?=;))/i.exec(item)?.[1] ?? '';
        for (const [, key, text] of item.matchAll(/\b([a-z]+)="?([^\s;,"]+)/g)) {
          fieldsOf(name)[key === 'w' && header !== 'ratelimit' ? 'window' : (key as string)] = text;
        }
      }
    } else if (header === 'x-shopify-shop-api-call-limit') {
      const [used, limit] = value.split('/');
      quotas.set(header, { limit, remaining: String(Number(limit) - Number(used)) });
    }
  }
  return quotas;
}

/** Azure gives a bare number, of seconds or of milliseconds. Only one of them fits a bucket's period. */
function isInMilliseconds(text: string, emptyShare: number, period = 60_000): boolean {
  return (1000 * Number(text)) / emptyShare > 30 * period;
}

function quotaFrom(name: string, fields: Fields, headers: unknown): StatedQuota {
  const { max, q, r, a, t, w, unit, period } = fields;
  const limit = parseDecimal((fields.limit ?? max ?? q)?.split(/[,;]/)[0]);
  const remaining = parseDecimal(fields.remaining ?? r ?? a);
  const window =
    Number(fields.window ?? fields.renewalperiod) * 1000 ||
    (parseDecimal(fields['interval-milliseconds']) ?? PERIODS[period ?? '']);
  const refills = !!unit && !period;

  const text = fields['reset-after'] ?? fields.reset ?? t ?? (a && w) ?? '';
  const moment = parseMoment(text);
  const isPrecise =
    refills && isInMilliseconds(text, 1 - Number(remaining) / Number(limit), window);
  const reset = moment
    ? moment - serverTime(headers)
    : parseDuration(isPrecise ? `${text}ms` : text);
  return {
    name: name + (fields.resource ?? fields.bucket ?? ''),
    unit: unit ?? fields.qu ?? 'requests',
    limit,
    remaining,
    reset: Number.isFinite(reset) ? saturate(Math.round(reset as number)) : undefined,
    resetError: moment ? 1000 : 0,
    window,
    refills,
  };
}

/** The quotas that an answer states. A value that is negative or malformed is left out. */
export function quotasIn(headers: unknown): StatedQuota[] {
  return [...gather(headers)].map(([name, fields]) => quotaFrom(name, fields, headers));
}
