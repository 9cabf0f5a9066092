import type { Classification, Kind } from '../errors/classifier';
import { field } from '../errors/links';
import { type KindTable, lookUp, textIn } from './by-text';
import { classifyOverNetwork } from './network-errors';

/** A server's reply starts with its code. Neither client's classes survive a minifier. */
const MESSAGES: KindTable = [
  [
    /^(LOADING|READONLY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|BUSY|MOVED|ASK|NOREPLICAS|MISCONF|OOM|UNBLOCKED) /,
    'transient',
  ],
  [/^ERR max number of clients|^The queue is full$/, 'throttled'],
  [
    /^(ERR|WRONGTYPE|WRONGPASS|NOAUTH|NOPERM|NOPROTO|NOSCRIPT|NOGROUP|EXECABORT|CROSSSLOT|BUSYKEY|BUSYGROUP) /,
    'permanent',
  ],
  // ioredis
  [/^Command timed out$|^Socket timeout/, 'timeout'],
  [
    /^Connection is closed\.$|^Reached the max retries per request|^Stream isn't writeable/,
    'transient',
  ],
  [
    /^Command aborted due to connection close|^Failed to refresh slots cache|^All sentinels are unreachable/,
    'transient',
  ],
  // node-redis
  [/^Connection timeout$/, 'timeout'],
  [
    /^Socket closed unexpectedly$|^The client is offline$|^All the root nodes are unavailable/,
    'transient',
  ],
  [/^One \(or more\) of the watched keys has been changed$/, 'conflict'],
  [/^The command was aborted$/, 'cancelled'],
  [/^The client is closed$|^Disconnects client$/, 'permanent'],
];

function kindOf(error: unknown): Kind | undefined {
  const message = textIn(error, 'message');
  // node-redis's command timeout has nothing but its class to be told by.
  if (!message && field(field(error, 'constructor'), 'name') === 'TimeoutError') return 'timeout';
  return lookUp(MESSAGES, message);
}

/**
 * Knows Redis's error replies, lost connections and timeouts, as ioredis and node-redis report them.
 *
 * @example new Executor().withRetries(3).withClassifier(redisErrors)
 */
export function redisErrors(error: unknown): Classification | undefined {
  return classifyOverNetwork(error, kindOf);
}
