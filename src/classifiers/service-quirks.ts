import type { Classification } from '../errors/classifier';
import { field, fieldAt, quietly } from '../errors/links';
import type { Reply } from '../errors/reply';
import {
  CANCELLED,
  CONFLICT,
  lookUp,
  NO_ACCESS,
  PERMANENT,
  RATE_LIMITED,
  ROLLED_BACK,
  type Table,
  textIn,
  THROTTLED,
  TIMED_OUT,
  TRANSIENT,
  UNAVAILABLE,
  withoutProof,
} from './table';

/**
 * What services and SDKs say that their statuses do not. Each pattern is tried on every line that
 * an error gives: `429 code: insufficient_quota` and `429 says: Request too large`, for example.
 * A failure with no status has 0 in its place. Messages survive a minifier, and class names do not.
 */
const QUIRKS: Table = [
  // OpenAI, Anthropic
  [/^\d+ code: (insufficient_quota|enforced_spend_limit_reached|billing_error)$/, NO_ACCESS],
  [/^400 says: .*credit balance is too low/, NO_ACCESS],
  [/^429 says: .*Request too large/, PERMANENT],
  [/^0 code: (overloaded_error|rate_limit_error)$/, THROTTLED], // inside a stream
  [/^0 code: (api_error|server_error)$/, TRANSIENT], // the same
  [/^409 has: (requestID|isRetryable)$/, CONFLICT], // a lock, which their SDKs and Vercel's retry
  [/^0 says: Request (to \S+ )?timed out/, TIMED_OUT],
  [/^0 says: Request was aborted\.$/, CANCELLED],
  // GitHub, which asks for a minute where it gives no hint
  [
    /^(403|429) says: You have (exceeded|triggered) a secondary rate limit/,
    { kind: 'throttled', notApplied: true, retryAfter: 60_000 },
  ],
  // Google
  [/^403 code: (user)?[rR]ateLimitExceeded$/, RATE_LIMITED],
  [/^400 code: API_KEY_INVALID$/, NO_ACCESS],
  // Slack, whose failures mostly come with a 200
  [/^0 code: slack_webapi_rate_limited_error$/, RATE_LIMITED],
  [/^0 says: An API error occurred: rate_?limited$/, RATE_LIMITED],
  [
    /^0 says: An API .*: (internal_error|fatal_error|service_unavailable|request_timeout)$/,
    TRANSIENT,
  ],
  [/^0 says: An API .*: (invalid_auth|not_authed|token_revoked|token_expired)$/, NO_ACCESS],
  [/^0 code: slack_webapi_platform_error$/, PERMANENT],
  // Stripe
  [/^402 code: StripeCardError$/, PERMANENT],
  [/^400 code: rate_limit$/, RATE_LIMITED],
  // AWS. A cancelled transaction has a code for each of its items, and the worst decides.
  [
    /^400 code: (ConditionalCheckFailed|ValidationError|ItemCollectionSizeLimitExceeded)$/,
    PERMANENT,
  ],
  [
    /^4\d\d code: (\w*Throttl|ProvisionedThroughputExceeded|PriorRequestNotComplete$)/,
    RATE_LIMITED,
  ],
  [
    /^4\d\d code: ((Request|Bandwidth)LimitExceeded|(LimitExceeded|TooManyRequests)Exception)$/,
    RATE_LIMITED,
  ],
  [/^5\d\d code: (\w*Throttl|(SlowDown|(Request|Bandwidth)LimitExceeded)$)/, THROTTLED],
  [/^400 code: TransactionConflict(Exception)?$/, ROLLED_BACK],
  [/^\d+ code: (TransactionInProgressException|idempotency_key_in_use)$/, CONFLICT], // and Stripe
  [/^40[03] has: \$metadata\.clockSkewCorrected$/, UNAVAILABLE],
  [/^\d+ code: RequestTimeout(Exception)?$/, TRANSIENT],
  [/^4\d\d code: (UnrecognizedClientException|ExpiredToken(Exception)?)$/, NO_ACCESS],
  // superagent
  [/^0 says: Aborted$/, CANCELLED],
];

/** Properties whose presence tells which SDK an error is from, or what it has found. */
const TELLTALES = ['requestID', 'isRetryable', '$metadata.clockSkewCorrected'];

/** Where clients keep the body of a failed answer, parsed or not. */
const BODIES = [
  'error', // OpenAI, Anthropic
  'CancellationReasons', // DynamoDB
  'responseBody', // Vercel's ai
  'response.data', // axios, gaxios, Octokit
  'response._data', // ofetch
  'response.text', // superagent
  'response.body', // got
];

/** Codes stand at the start of a body. The rest could be a whole page. */
const LONGEST_BODY = 10_000;

/** The body as text. @google/genai has it in the message. */
function bodyOf(error: unknown): string {
  for (const path of BODIES) {
    const body = fieldAt(error, path);
    const isData =
      typeof body === 'object' && body && !field(body, 'pipe') && !field(body, 'length');
    const text = isData || Array.isArray(body) ? quietly(() => JSON.stringify(body)) : body;
    if (typeof text === 'string') return text.slice(0, LONGEST_BODY);
  }
  return textIn(error, 'message').slice(0, LONGEST_BODY);
}

/** The codes that stand at a known place in a list, as DynamoDB's and Google's do. */
function listedCodes(list: unknown, key: string): string[] {
  return Array.isArray(list) ? list.map((item) => textIn(item, key)) : [];
}

/** What stands where only the service or its SDK writes. */
function statedLines(error: unknown): string[] {
  const data = field(field(error, 'response'), 'data');
  const codes = [
    ...['name', 'code', 'type'].map((key) => textIn(error, key)),
    ...listedCodes(field(error, 'CancellationReasons'), 'Code'),
    ...listedCodes(field(field(data, 'error'), 'errors'), 'reason'),
  ];
  const messages = [textIn(error, 'message'), textIn(data, 'message')];
  return [
    ...codes.filter(Boolean).map((code) => `code: ${code}`),
    ...messages.filter(Boolean).map((message) => `says: ${message.slice(0, LONGEST_BODY)}`),
    ...TELLTALES.filter((path) => fieldAt(error, path) !== undefined).map((path) => `has: ${path}`),
  ];
}

/** What is found anywhere in a body, which may echo the user's own data. */
function foundLines(body: string): string[] {
  return Array.from(
    body.matchAll(/"(\w*code|type|reason|message)":\s*"([^"]*)/gi),
    ([, key, value]) => `${key === 'message' ? 'says' : 'code'}: ${value}`,
  );
}

function quirkOf(error: unknown, status: number, body: string): Classification | undefined {
  const lookUpLines = (lines: string[]): Classification | undefined =>
    lookUp(QUIRKS, ...lines.map((line) => `${status} ${line}`));
  const stated = statedLines(error);
  const known = lookUpLines([...stated, ...foundLines(body)]);
  if (!known?.notApplied || status === 429 || status === 401) return known;
  // A gateway's 5xx may pass on a code that it met after its own work, and so may a stream.
  const isAnswer = (status >= 400 && status < 500) || isFromSlack(error);
  return isAnswer && lookUpLines(stated)?.notApplied ? known : withoutProof(known);
}

function isFromSlack(error: unknown): boolean {
  return textIn(error, 'code').startsWith('slack_');
}

/** Google's `RetryInfo`, and Slack's `retryAfter`. Both are in seconds. */
function hintOf(error: unknown, body: string): number | undefined {
  const fromSlack = isFromSlack(error) && field(error, 'retryAfter');
  const seconds = Number(fromSlack || /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]);
  return seconds >= 0 ? Math.round(seconds * 1000) : undefined;
}

export function serviceQuirks(
  error: unknown,
  reply: Reply | undefined,
): Classification | undefined {
  const status = reply?.status ?? 0;
  const body = bodyOf(error);
  const known = quirkOf(error, status, body);
  const retryAfter = hintOf(error, body);
  if (retryAfter === undefined) return known;
  return { ...(known ?? (status === 429 ? RATE_LIMITED : TRANSIENT)), retryAfter };
}
