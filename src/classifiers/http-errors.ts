import { ownCategoryOf } from '../errors/category';
import type { Classification, Kind } from '../errors/classifier';
import { field, linksOf } from '../errors/links';
import { TIMEOUT } from '../errors/states';
import { type KindTable, lookUp, textIn } from './by-text';
import { networkKindOf } from './network-errors';
import { type Reply, replyAmong, replyIn } from './reply';
import { adviceIn, hintIn, isQuotaSpent, resetIn } from './server-advice';

const STATUSES: Partial<Record<number, Kind>> = {
  408: 'transient',
  429: 'throttled',
  500: 'transient',
  501: 'permanent',
  502: 'transient',
  503: 'transient',
  504: 'transient',
  505: 'permanent',
  521: 'transient',
  522: 'transient',
  523: 'transient',
  524: 'transient',
  529: 'throttled',
};

/** Error codes in a reply that mean more than its status does. */
const SERVICE_CODES: KindTable = [
  [/^insufficient_quota$/, 'permanent'], // OpenAI: no wait brings credit
  [/^idempotency_key_in_use$/, 'conflict'], // Stripe
  // AWS, as are the rest
  [/Throttl|^SlowDown$|^ProvisionedThroughputExceeded|^PriorRequestNotComplete$/, 'throttled'],
  [/^(Request|Bandwidth)LimitExceeded$|^(LimitExceeded|TooManyRequests)Exception$/, 'throttled'],
  [/^Transaction(Conflict|InProgress)Exception$/, 'conflict'],
  [/^RequestTimeout(Exception)?$/, 'transient'],
];

/** Failures that an SDK reports with no code and no cause. A minifier leaves messages alone. */
const SDK_MESSAGES: KindTable = [
  [/^Request (to \S+ )?timed out/, 'timeout'], // OpenAI, Anthropic
  [/^Request aborted due to timeout/, 'timeout'], // Stripe
  [/^Request was aborted\.$/, 'cancelled'], // OpenAI, Anthropic
  [/^Aborted$/, 'cancelled'], // superagent
  [/^An error occurred with our connection to Stripe/, 'transient'],
  [/^Invalid JSON received from the Stripe API/, 'transient'], // a proxy's page, or a body cut short
];

function kindOfReply(error: unknown, { status, headers, response }: Reply): Kind | undefined {
  const advice = adviceIn(headers);
  if (advice === false) return 'permanent';

  const described = field(field(response, 'data'), 'error');
  const codes = [textIn(error, 'name'), textIn(error, 'code'), textIn(described, 'code')];
  const limited = status === 403 && (hintIn(headers) !== undefined || isQuotaSpent(headers));
  const kind =
    lookUp(SERVICE_CODES, ...codes) ??
    (limited ? 'throttled' : STATUSES[status]) ??
    (status < 500 ? 'permanent' : undefined);
  const toldToRetry = advice ?? field(error, '$retryable');
  if (!toldToRetry || (kind && kind !== 'permanent')) return kind;
  return status === 409 ? 'conflict' : 'transient';
}

function classifyReply(error: unknown, reply: Reply): Classification | undefined {
  const kind = kindOfReply(error, reply);
  if (!kind) return undefined;
  const { headers } = reply;
  const retryAfter = hintIn(headers) ?? (kind === 'throttled' ? resetIn(headers) : undefined);
  return retryAfter === undefined ? { kind } : { kind, retryAfter };
}

/** gaxios and axios report a timeout signal as any other abort, but show the signal. */
function hasTimedOut(error: unknown): boolean {
  const reason = field(field(field(error, 'config'), 'signal'), 'reason');
  return ownCategoryOf(reason) === TIMEOUT;
}

/**
 * Knows the errors of HTTP clients and SDKs by their shapes: statuses, server hints, timeouts,
 * cancellations and network failures, also where another error wraps them.
 *
 * @example new Executor().withRetries(3).withClassifier(httpErrors)
 */
export function httpErrors(error: unknown): Classification | undefined {
  const links = linksOf(error);
  for (const link of links) {
    const reply = replyIn(link);
    if (reply?.headers && reply.status >= 400) return classifyReply(link, reply);
    const kind = networkKindOf(link) ?? lookUp(SDK_MESSAGES, textIn(link, 'message'));
    if (kind) return { kind: kind === 'cancelled' && links.some(hasTimedOut) ? 'timeout' : kind };
    // workerd, which says so of any failure to reach a server
    if (!reply && field(link, 'retryable') === true) return { kind: 'transient' };
  }
  // A status with no headers comes last, since Octokit makes one up for every other failure.
  const reply = replyAmong(links);
  return reply && reply.status >= 400 ? classifyReply(links.find(replyIn), reply) : undefined;
}
