import type { Classification } from '../errors/classifier';
import { kindOf, ownKindOf, readsAsNetwork } from '../errors/kind';
import { causeOf, codeOf, field, linksOf, membersOf, nameOf } from '../errors/links';
import {
  CANCELLED,
  FORBIDDEN,
  lookUp,
  PERMANENT,
  type Table,
  textIn,
  TIMED_OUT,
  TRANSIENT,
  withoutProof,
} from './table';

const NEVER_SENT_CODE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;

/** Each is a whole message, since a part of one may be a user's data. */
const NEVER_SENT_MESSAGES = [
  /^Client network socket disconnected before secure TLS connection was established$/,
  /^Stream closed with error code NGHTTP2_REFUSED_STREAM$/,
  /^(error sending request|stream error received).* refused stream before processing any application logic$/, // Deno
];

const TRANSIENT_CODES: Table = [
  [/^E(CONN(REFUSED|RESET)|NOTFOUND|AI_AGAIN|PIPE|ADDRNOTAVAIL)$/, TRANSIENT],
  [/^E(HOST|NET)(DOWN|UNREACH|RESET)$|^ERR_STREAM_PREMATURE_CLOSE$/, TRANSIENT],
  // INFO is an HTTP/2 reset or GOAWAY, and a mismatch is a body that was cut short.
  [/^UND_ERR_(SOCKET|INFO)$|^(UND_ERR_RES|ERR_HTTP)_CONTENT_LENGTH_MISMATCH$/, TRANSIENT],
  [/^ERR_HTTP2_(GOAWAY_SESSION|SESSION_ERROR|STREAM_(CANCEL|ERROR))$/, TRANSIENT],
  [/^(Connection(Refused|Closed)|FailedToOpenSocket)$/, TRANSIENT], // Bun 1.2
];

/** The codes and messages of errors that wrap no other. */
const INNERMOST_FAILURES: Table = [
  [/^\w*(CERT_|UNABLE_TO_VERIFY)\w*$|^self.signed certificate/, FORBIDDEN],
  [/^(error sending request.*: )?invalid peer certificate/, FORBIDDEN], // Deno
  [/^\w*TOO_MANY_REDIRECTS$|^redirect count exceeded|^unknown scheme/, PERMANENT],
  [/^error sending request|^connection reset$|\(os error \d+\)$/, TRANSIENT], // Deno
  [/^(stream|connection) error received|^stream closed because|^peer closed connection/, TRANSIENT], // its HTTP/2
  [/^stream has been aborted$|^maxContentLength size of -1 exceeded$/, TRANSIENT], // axios: a body cut short
  [/^ERR_NETWORK$|^Network error$/i, TRANSIENT], // axios, and its mocks
  [/^Network connection lost/, TRANSIENT], // workerd
];

/** Clients wrap every transport failure alike, so a vague message counts only if it wraps none. */
export function isInnermost(error: unknown): boolean {
  const cause = causeOf(error);
  const wrapsOne = field(cause, 'message') || codeOf(cause) || membersOf(cause).length;
  return !wrapsOne && !membersOf(error).length;
}

/** What one error, whatever it wraps, says of the connection beneath any protocol. */
function networkFailureOf(error: unknown): Classification | undefined {
  const code = textIn(error, 'code');
  // Before the name, since the AWS SDK calls a reset a `TimeoutError`.
  if (lookUp(TRANSIENT_CODES, code)) return TRANSIENT;
  const kind = ownKindOf(error);
  if (kind === 'timeout') return TIMED_OUT;
  if (kind === 'cancelled') return kindOf(error) === 'timeout' ? TIMED_OUT : CANCELLED;
  if (!isInnermost(error)) return undefined;
  const known = lookUp(INNERMOST_FAILURES, code, textIn(error, 'message'));
  return known ?? (readsAsNetwork(error) ? TRANSIENT : undefined);
}

function wasNeverSent(error: unknown): boolean {
  return (
    field(error, 'syscall') === 'connect' ||
    NEVER_SENT_CODE.test(textIn(error, 'code')) ||
    NEVER_SENT_MESSAGES.some((pattern) => pattern.test(textIn(error, 'message')))
  );
}

/** Whether the connection, to every address tried, failed before the server took a request. */
function neverConnected(explained: unknown, links: readonly unknown[]): boolean {
  // A deadline's error wraps an earlier attempt's, which says nothing of the one that timed out.
  if (nameOf(explained) === 'TimeoutError' && causeOf(explained)) return false;
  const innermost = links.filter(isInnermost);
  return innermost.length > 0 && innermost.every(wasNeverSent);
}

/** Whether an error and all that it wraps show that the connection which failed was the call's first. */
export type FirstConnectionTest = (links: readonly unknown[]) => boolean;

/** The outermost error that a protocol, or else the network beneath it, can explain. */
export function classifyOverNetwork(
  error: unknown,
  explain: (error: unknown) => Classification | undefined,
  wasFirstConnection: FirstConnectionTest,
): Classification | undefined {
  const links = linksOf(error);
  for (const link of links) {
    const known = explain(link);
    // Where several failures are gathered in one, a refusal of one proves nothing of the others.
    if (known) return links.some(hasSeveralMembers) ? withoutProof(known) : { ...known };
    const lost = networkFailureOf(link);
    if (!lost) continue;
    const isProof = neverConnected(link, links) && wasFirstConnection(links);
    return isProof ? { ...lost, notApplied: true } : { ...lost };
  }
  return undefined;
}

function hasSeveralMembers(error: unknown): boolean {
  return field(membersOf(error)[1], 'stack') !== undefined;
}
