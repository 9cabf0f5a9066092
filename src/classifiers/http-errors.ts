import type { Classification, Classifier } from '../errors/classifier';
import { ownKindOf } from '../errors/kind';
import { field, fieldAt, linksOf, nameOf, quietly } from '../errors/links';
import { ReturnedResponses } from '../responses/returned-responses';
import { showsFirstConnection } from './first-connection';
import { classifyHttp } from './plain-http-errors';
import { serviceQuirks } from './service-quirks';
import { FAILING_NO_RETRY, PERMANENT, textIn, TIMED_OUT, withoutProof } from './table';

/** Where a client counts the redirects and retries that came before the request that failed. */
const EARLIER_REQUESTS = [
  'response.redirected', // fetch, ky, gaxios, ofetch
  'response.redirects.length', // superagent
  'response.context.history.1', // undici.request
  'request._redirectCount', // axios
  'request._redirectable._redirectCount',
  'response.request._redirectable._redirectCount',
  'request.redirectUrls.length', // got
  'request.retryCount',
  'response.redirectUrls.length',
  'response.retryCount',
  'config.retryConfig.currentRetryAttempt', // gaxios
  'request.request.retryCount', // Octokit
];

/** Octokit shows a redirect only by the URL that answered. */
function wasAnsweredElsewhere(error: unknown): boolean {
  const [asked, answered] = [fieldAt(error, 'request.url'), fieldAt(error, 'response.url')];
  if (nameOf(error) !== 'HttpError' || !asked || !answered) return false;
  return (
    quietly(() => new URL(asked as string).pathname !== new URL(answered as string).pathname) ??
    true
  );
}

/** An earlier request may have been applied, whatever became of the last. */
function followedAnother(error: unknown): boolean {
  return (
    EARLIER_REQUESTS.some((path) => fieldAt(error, path)) ||
    wasAnsweredElsewhere(error) ||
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

/**
 * Stripe's SDK makes an idempotency key for each call, so a retry of ours would be a new payment. It
 * also re-sends by itself, whatever it is told, and only a connection's error says whether it has.
 */
function forStripe(error: unknown, known: Classification | undefined): Classification {
  // It keeps a connection's error in `detail`, where others use `cause`.
  const ofConnection = classifyHttp(field(error, 'detail'), showsFirstConnection);
  if (ofConnection?.notApplied && !followedAnother(error)) return ofConnection;
  if (known?.kind === 'permanent') return withoutProof(known);
  return {
    ...withoutProof(known ?? PERMANENT),
    ...(known?.kind === 'conflict' ? PERMANENT : FAILING_NO_RETRY),
  };
}

function classify(error: unknown): Classification | undefined {
  const links = linksOf(error);
  const fromStripe = links.find(isFromStripe);
  let known = classifyHttp(error, showsFirstConnection, serviceQuirks);
  if (known?.kind === 'cancelled' && links.some(hasTimedOut)) known = { ...TIMED_OUT };
  if (fromStripe) return forStripe(fromStripe, known);
  return known?.notApplied && links.some(followedAnother) ? withoutProof(known) : known;
}

/**
 * Knows the errors of HTTP clients and SDKs by their shapes: statuses, server hints, timeouts,
 * cancellations and network failures, also where another error wraps them. With it, a function that
 * returns a response with a status of 400 or more has failed.
 *
 * @example new Executor().withRetries(3).withClassifier(httpErrors)
 */
export const httpErrors: Classifier = /* @__PURE__ */ Object.assign(classify, {
  traits: { responses: /* @__PURE__ */ new ReturnedResponses() },
});
