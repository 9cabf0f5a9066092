import { badInput, withoutSecrets } from '../../check';
import { field, fieldAt } from '../../errors/links';
import { Alarm } from '../../signals/alarm';
import { PATIENCE } from './question';
import SCRIPT from './script.lua';

type Evaluate<Args extends unknown[]> = (script: string, ...args: Args) => Promise<unknown>;

interface IoRedis {
  eval: Evaluate<[keyCount: number, ...keysAndArguments: string[]]>;
  evalsha: IoRedis['eval'];
}

interface NodeRedis {
  eval: Evaluate<[options: { keys: string[]; arguments: string[] }]>;
  evalSha: NodeRedis['eval'];
}

/** An ioredis or node-redis client, for one server or for a cluster. */
export type RedisClient = Pick<IoRedis, 'evalsha'> | Pick<NodeRedis, 'evalSha'>;

const EXPECTED = 'an ioredis or node-redis client';

/** What a client with no offline queue says while it connects. */
const IS_CONNECTING = /enableOfflineQueue|client is offline/;
const CONNECTING_POLL = 10;

/** Known once Web Crypto has worked it out. Until then, the whole script is sent. */
let sha: string | undefined;
let digesting: Promise<void> | undefined;

async function digest(): Promise<void> {
  const bytes = await crypto.subtle.digest('SHA-1', new TextEncoder().encode(SCRIPT));
  sha = Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** `hash` is the script's, or unset to send the script itself. */
type Send = (hash: string | undefined, keys: string[], argument: string) => Promise<unknown>;

/** These have methods of the same names, with other parameters or with callbacks. */
function lookalikeOf(client: RedisClient): string | undefined {
  if (field(client, 'evalshaRo')) return '@upstash/redis';
  const isLegacy = fieldAt(client, 'constructor.name') === 'RedisLegacyClient';
  return isLegacy ? 'the legacy() of a node-redis client' : undefined;
}

function senderFor(client: RedisClient): Send {
  const lookalike = lookalikeOf(client);
  if (lookalike) badInput('redisStore: client', EXPECTED, lookalike);
  if (fieldAt(client, 'options.legacyMode')) {
    return senderFor({
      evalSha: fieldAt(client, 'v4.evalSha'),
      eval: fieldAt(client, 'v4.eval'),
    } as NodeRedis);
  }
  if (typeof field(client, 'evalsha') === 'function') {
    const redis = client as IoRedis;
    return (hash, keys, argument) =>
      redis[hash ? 'evalsha' : 'eval'](hash ?? SCRIPT, keys.length, ...keys, argument);
  }
  if (typeof field(client, 'evalSha') === 'function') {
    const redis = client as NodeRedis;
    return (hash, keys, argument) =>
      redis[hash ? 'evalSha' : 'eval'](hash ?? SCRIPT, { keys, arguments: [argument] });
  }
  return badInput('redisStore: client', EXPECTED, withoutSecrets(client));
}

/** What all the stores that use one client share. */
export class Connection {
  /** While Redis seems away: when it may be tried again. */
  awayUntil: number | undefined = undefined;
  private readonly send: Send;
  /** Until then, a client that is not connected is taken to be starting up. */
  private startingUntil: number | undefined = undefined;

  constructor(client: RedisClient) {
    this.send = senderFor(client);
    digesting ??= digest();
  }

  /** Runs the script on some keys, and gives its reply. */
  async run(keys: string[], argument: string): Promise<string> {
    this.startingUntil ??= performance.now() + PATIENCE.most;
    for (let hash = sha; ;) {
      try {
        return String(await this.send(hash, keys, argument));
      } catch (error) {
        const message = String(field(error, 'message'));
        const isStarting = IS_CONNECTING.test(message) && performance.now() < this.startingUntil;
        if (isStarting) await new Promise<void>((resolve) => new Alarm(CONNECTING_POLL, resolve));
        else if (hash && message.startsWith('NOSCRIPT')) hash = undefined;
        else throw error;
      }
    }
  }
}

const connections = /* @__PURE__ */ new WeakMap<RedisClient, Connection>();

export function connectionOf(client: RedisClient): Connection {
  const connection = connections.get(client) ?? new Connection(client);
  connections.set(client, connection);
  return connection;
}
