import { CANCELLED, categoryOf, ownCategoryOf, readsAsNetwork } from '../errors/category';
import type { Classification, Kind } from '../errors/classifier';
import { causeOf, codeOf, field, linksOf, membersOf } from '../errors/links';
import { TIMEOUT } from '../errors/states';
import { textIn } from './by-text';

const NEVER_SENT_CODES: unknown[] = [
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'UND_ERR_CONNECT_TIMEOUT',
];

/** A connection closed during the TLS handshake, and an HTTP/2 stream that was never processed. */
const NEVER_SENT_MESSAGE = /before secure TLS connection|REFUSED_STREAM|refused stream before/;

const TRANSIENT_CODES: unknown[] = [
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'ECONNRESET',
  'EPIPE',
  'EADDRNOTAVAIL',
  'EHOSTDOWN',
  'EHOSTUNREACH',
  'ENETDOWN',
  'ENETRESET',
  'ENETUNREACH',
  'ERR_STREAM_PREMATURE_CLOSE',
  'UND_ERR_SOCKET',
  'UND_ERR_INFO', // an HTTP/2 reset or GOAWAY
  'UND_ERR_RES_CONTENT_LENGTH_MISMATCH', // closed mid-body, with `Connection: close`
  'ERR_HTTP2_GOAWAY_SESSION',
  'ERR_HTTP2_SESSION_ERROR',
  'ERR_HTTP2_STREAM_CANCEL',
  'ERR_HTTP2_STREAM_ERROR',
  'ConnectionRefused', // Bun 1.2, as are the next two
  'ConnectionClosed',
  'FailedToOpenSocket',
];

/** Failures that come with no useful code. */
const TRANSIENT_MESSAGES = [
  /^error sending request|^connection reset$|\(os error \d+\)$/, // Deno
  /^(stream|connection) error received|^stream closed because|^peer closed connection/, // its HTTP/2
  /^stream has been aborted$|^maxContentLength size of -1 exceeded$/, // axios: a body cut short
  /^Network error$/i, // axios, and its mocks
  /^Network connection lost/, // workerd
];

const PERMANENT_TEXT =
  /certificate|CERT_|UNABLE_TO_VERIFY|TOO_MANY_REDIRECTS|^redirect count exceeded|^unknown scheme/;

/** Clients wrap every transport failure alike, so a vague message counts only if it wraps none. */
function isInnermost(error: unknown): boolean {
  const cause = causeOf(error);
  return !(field(cause, 'message') ?? codeOf(cause)) && !membersOf(error).length;
}

/** What one error, whatever it wraps, says of the connection beneath any protocol. */
export function networkKindOf(error: unknown): Kind | undefined {
  const code = textIn(error, 'code');
  // Before the name, since the AWS SDK calls a reset a `TimeoutError`.
  if (TRANSIENT_CODES.includes(code)) return 'transient';
  const category = ownCategoryOf(error);
  if (category === TIMEOUT) return 'timeout';
  if (category === CANCELLED) return categoryOf(error) === TIMEOUT ? 'timeout' : 'cancelled';
  if (!isInnermost(error)) return undefined;

  const message = textIn(error, 'message');
  const vague =
    code === 'ERR_NETWORK' ||
    readsAsNetwork(error) ||
    TRANSIENT_MESSAGES.some((pattern) => pattern.test(message));
  if (PERMANENT_TEXT.test(code) || PERMANENT_TEXT.test(message)) return 'permanent';
  return vague ? 'transient' : undefined;
}

/** The outermost error that a protocol's `kindOf`, or else the network beneath it, can explain. */
export function classifyOverNetwork(
  error: unknown,
  kindOf: (error: unknown) => Kind | undefined,
): Classification | undefined {
  let kind;
  for (const link of linksOf(error)) kind ??= kindOf(link) ?? networkKindOf(link);
  return kind && { kind };
}

/** Whether the last connection, to every address tried, failed before the server took a request. */
export function wasNeverSent(links: readonly unknown[]): boolean {
  const innermost = links.filter(isInnermost);
  return (
    innermost.length > 0 &&
    innermost.every(
      (error) =>
        field(error, 'syscall') === 'connect' ||
        NEVER_SENT_CODES.includes(codeOf(error)) ||
        NEVER_SENT_MESSAGE.test(textIn(error, 'message')),
    )
  );
}
