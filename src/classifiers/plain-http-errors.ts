import type { Classification } from '../errors/classifier';
import { field, linksOf } from '../errors/links';
import { type Reply, replyIn, replyOf } from '../errors/reply';
import { classifyOverNetwork, type FirstConnectionTest } from './network-errors';
import { quotasIn } from './quota-headers';
import { adviceIn, hintIn, waitForRoom } from './server-advice';
import {
  CONFLICT,
  FAILING_NO_RETRY,
  FORBIDDEN,
  lookUp,
  NO_ACCESS,
  PERMANENT,
  RATE_LIMITED,
  type Table,
  THROTTLED,
  TRANSIENT,
} from './table';

const STATUSES: Table = [
  [/401/, NO_ACCESS],
  [/40[23]/, FORBIDDEN],
  // A server may answer 408 while its handler runs on, so that proves nothing.
  [/408|50[0234]|52[1-4]/, TRANSIENT],
  [/425/, { kind: 'permanent', notApplied: true }],
  [/429/, RATE_LIMITED],
  [/529/, THROTTLED],
  [/^4|50[15]/, PERMANENT],
];

/** What one error means to a service that has its own codes. It comes before the status. */
export type Quirks = (error: unknown, reply: Reply | undefined) => Classification | undefined;

function byStatus({ status, headers }: Reply): Classification | undefined {
  const limited =
    status === 403 &&
    (hintIn(headers) !== undefined || quotasIn(headers).some(({ remaining }) => remaining === 0));
  return limited ? RATE_LIMITED : lookUp(STATUSES, String(status));
}

/** Lets the server's own word on retrying overrule what its status means. */
function heedAdvice(
  known: Classification | undefined,
  advice: unknown,
  status: number,
): Classification | undefined {
  if (advice === false) return { ...known, ...(status < 500 ? PERMANENT : FAILING_NO_RETRY) };
  if (!advice || (known && known.kind !== 'permanent')) return known;
  return { ...known, ...(status === 409 ? CONFLICT : TRANSIENT) };
}

function classifyReply(error: unknown, reply: Reply, quirks?: Quirks): Classification | undefined {
  const { status, headers } = reply;
  const advice = adviceIn(headers) ?? (field(error, '$retryable') || undefined); // AWS
  const known = heedAdvice(quirks?.(error, reply) ?? byStatus(reply), advice, status);
  if (!known) return undefined;
  const reset = known.kind === 'throttled' ? waitForRoom(quotasIn(headers)) : undefined;
  const retryAfter = hintIn(headers) ?? reset;
  return retryAfter === undefined ? known : { ...known, retryAfter };
}

/** Classifies by status, headers and connection, and by a service's `quirks` where it has some. */
export function classifyHttp(
  error: unknown,
  wasFirstConnection: FirstConnectionTest,
  quirks?: Quirks,
): Classification | undefined {
  function explain(link: unknown): Classification | undefined {
    const reply = replyIn(link);
    const failed = reply && reply.status >= 400;
    if (failed) return reply.headers ? classifyReply(link, reply, quirks) : undefined;
    // workerd says `retryable` of any failure to reach a server.
    return quirks?.(link, undefined) ?? (field(link, 'retryable') === true ? TRANSIENT : undefined);
  }
  const known = classifyOverNetwork(error, explain, wasFirstConnection);
  // A status with no headers comes last, since Octokit makes one up for every other failure.
  const reply = known ? undefined : replyOf(error);
  if (!reply || reply.status < 400) return known;
  const bare = classifyReply(
    linksOf(error).find((link) => replyIn(link)),
    reply,
    quirks,
  );
  return bare && { ...bare };
}

/**
 * All that the fetch client needs, since it never reads the body in which a service's codes are. Its
 * proofs are about the last request alone, so whoever uses it must know that there was no other.
 */
export function plainHttpErrors(error: unknown): Classification | undefined {
  return classifyHttp(error, () => true);
}
