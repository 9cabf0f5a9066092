import type { Classification } from '../errors/classifier';
import { ownKindOf } from '../errors/kind';
import { field, fieldAt, linksOf, quietly } from '../errors/links';
import { classifyHttp } from './plain-http-errors';
import { serviceQuirks } from './service-quirks';
import { FAILING_NO_RETRY, PERMANENT, textIn, TIMED_OUT, withoutProof } from './table';

/** Where a client counts the redirects and retries that came before the request that failed. */
const EARLIER_REQUESTS = [
  'response.redirected', // fetch, ky, gaxios, ofetch
  'request._redirectCount', // axios
  'request._redirectable._redirectCount',
  'request.redirectUrls.length', // got
  'request.retryCount',
  'config.retryConfig.currentRetryAttempt', // gaxios
  'request.request.retryCount', // Octokit
];

/** An earlier request may have been applied, whatever became of the last. */
function followedAnother(error: unknown): boolean {
  return (
    EARLIER_REQUESTS.some((path) => fieldAt(error, path)) ||
    (fieldAt(error, '$metadata.attempts') as number) > 1 || // AWS
    textIn(error, 'message').includes('Request was retried') // Stripe
  );
}

/** gaxios and axios report a timeout signal as any other abort, but show the signal. */
function hasTimedOut(error: unknown): boolean {
  return ownKindOf(fieldAt(error, 'config.signal.reason')) === 'timeout';
}

function isFromStripe(error: unknown): boolean {
  return !!quietly(() => 'rawType' in (error as object));
}

/** Stripe's SDK makes an idempotency key for each call, so a retry of ours would be a new payment. */
function forStripe(known: Classification | undefined): Classification | undefined {
  if (known?.notApplied || known?.kind === 'permanent') return known;
  return { ...(known?.kind === 'conflict' ? PERMANENT : FAILING_NO_RETRY) };
}

/**
 * Knows the errors of HTTP clients and SDKs by their shapes: statuses, server hints, timeouts,
 * cancellations and network failures, also where another error wraps them.
 *
 * @example new Executor().withRetries(3).withClassifier(httpErrors)
 */
export function httpErrors(error: unknown): Classification | undefined {
  const links = linksOf(error);
  const fromStripe = links.find(isFromStripe);
  // Stripe keeps a connection's error in `detail`, where others use `cause`.
  const ofConnection = fromStripe ? classifyHttp(field(fromStripe, 'detail')) : undefined;
  let known = ofConnection?.notApplied ? ofConnection : classifyHttp(error, serviceQuirks);
  if (known?.kind === 'cancelled' && links.some(hasTimedOut)) known = { ...TIMED_OUT };
  if (known?.notApplied && links.some(followedAnother)) known = withoutProof(known);
  return fromStripe ? forStripe(known) : known;
}
