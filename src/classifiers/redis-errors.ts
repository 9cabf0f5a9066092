import type { Classification, Classifier } from '../errors/classifier';
import { field, fieldAt } from '../errors/links';
import { showsFirstConnection } from './first-connection';
import { classifyOverNetwork } from './network-errors';
import {
  CANCELLED,
  knowingEveryFailure,
  lookUp,
  NO_ACCESS,
  PERMANENT,
  RATE_LIMITED,
  ROLLED_BACK,
  type Table,
  textIn,
  TIMED_OUT,
  TIMED_OUT_UNSENT,
  TRANSIENT,
  UNAVAILABLE,
  withoutProof,
} from './table';

/** A server's reply starts with its code. Neither client's classes survive a minifier. */
const MESSAGES: Table = [
  [/^(LOADING|READONLY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|BUSY|MOVED|ASK) /, UNAVAILABLE],
  [/^(NOREPLICAS|MISCONF|OOM) |^EXECABORT .*because of: (OOM|READONLY|LOADING) /, UNAVAILABLE],
  [/^UNBLOCKED /, TRANSIENT],
  [/^ERR max number of clients|^The queue is full$/, RATE_LIMITED],
  [/^(WRONGPASS|NOAUTH|NOPERM) /, NO_ACCESS],
  [/^(ERR|WRONGTYPE|NOPROTO|NOSCRIPT|NOGROUP|EXECABORT|CROSSSLOT|BUSYKEY|BUSYGROUP) /, PERMANENT],
  [/^Command timed out .* waiting to be sent$/, TIMED_OUT_UNSENT], // node-redis
  // ioredis, and the first for node-redis too
  [/^Command timed out|^Socket timeout/, TIMED_OUT],
  [/^Stream isn't writeable/, UNAVAILABLE],
  [/^Connection is closed\.$|^Reached the max retries per request/, TRANSIENT],
  [/^Command aborted due to connection close|^Failed to refresh slots cache/, TRANSIENT],
  [/^All sentinels are unreachable|^Too many Cluster redirections|^Cluster isn't ready/, TRANSIENT],
  // node-redis
  [/^\d+ commands failed, see \.replies/, PERMANENT], // the rest of the MULTI was applied
  [/^Connection timeout$|^Timeout waiting for a client/, TIMED_OUT_UNSENT],
  [/^Command timeout during maintenance/, TIMED_OUT],
  [/^The client is offline$/, UNAVAILABLE],
  [/^Socket closed unexpectedly$|^All the root nodes are unavailable/, TRANSIENT],
  [
    /^None of the sentinels are available|^no valid master node|^couldn't connect to any sentinel/i,
    TRANSIENT,
  ],
  [/^One \(or more\) of the watched keys has been changed$/, ROLLED_BACK],
  [/^The command was aborted$|^Command aborted while waiting for a reply/, CANCELLED],
  [/^The client is closed$|^Disconnects client$/, PERMANENT],
];

/** How the server itself words a refusal. The same code with other words is a script's own error. */
const SERVERS_REFUSALS = [
  /^(LOADING \w+ is loading the dataset|BUSY \w+ is busy running a)/,
  /^(READONLY You can't write against|MASTERDOWN Link with|NOREPLICAS Not enough good)/,
  /^(TRYAGAIN Multiple keys request|CLUSTERDOWN (The cluster is down|Hash slot not served))/,
  /^(MOVED|ASK) \d+ \S*:\d+$/,
  /^(OOM command not allowed|MISCONF (\w+ is configured to save|Errors writing to the AOF))/,
  /^(WRONGPASS invalid username|NOAUTH (Authentication required|HELLO must)|NOPERM .*o permissions to)/,
  /^(EXECABORT Transaction discarded because of|ERR max number of clients)/,
];

/** A script may have written before it failed, and Redis does not roll that back. */
function mayBeFromScript(error: unknown, message: string): boolean {
  const isServersReply = /^[A-Z]+ /.test(message);
  if (!isServersReply) return false;
  return (
    /^(eval|evalsha|fcall)$/i.test(textIn(field(error, 'command'), 'name')) || // ioredis
    /user_(script|function)/.test(message) ||
    !SERVERS_REFUSALS.some((pattern) => pattern.test(message))
  );
}

function explain(error: unknown): Classification | undefined {
  // ioredis keeps the reason why a MULTI was discarded beside the EXECABORT.
  const reply = fieldAt(error, 'previousErrors.0') ?? error;
  const message = textIn(reply, 'message');
  // An older node-redis's timeout has nothing but its class to be told by.
  if (!message && fieldAt(error, 'constructor.name') === 'TimeoutError') return TIMED_OUT;
  const known = lookUp(MESSAGES, message);
  return known && mayBeFromScript(error, message) ? withoutProof(known) : known;
}

/**
 * Knows Redis's error replies, lost connections and timeouts, as ioredis and node-redis report them.
 *
 * @example new Executor().withRetries(3).withClassifier(redisErrors)
 */
export const redisErrors: Classifier = /* @__PURE__ */ knowingEveryFailure((error) =>
  classifyOverNetwork(error, explain, showsFirstConnection),
);
