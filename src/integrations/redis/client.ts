import { badInput, withoutSecrets } from '../../check';
import { field } from '../../errors/links';
import { SCRIPT } from './script';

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

/** Runs the script on some keys, and gives its reply. */
export type RunScript = (keys: string[], argument: string) => Promise<string>;

/** Known once Web Crypto has worked it out. Until then, the whole script is sent. */
let sha: string | undefined;
let digesting: Promise<void> | undefined;

async function digest(): Promise<void> {
  const bytes = await crypto.subtle.digest('SHA-1', new TextEncoder().encode(SCRIPT));
  sha = Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** `hash` is the script's, or unset to send the script itself. */
type Send = (hash: string | undefined, keys: string[], argument: string) => Promise<unknown>;

function senderFor(client: RedisClient): Send {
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
  return badInput('redisStore: client', 'an ioredis or node-redis client', withoutSecrets(client));
}

export function scriptRunner(client: RedisClient): RunScript {
  const send = senderFor(client);
  digesting ??= digest();
  return async (keys, argument) => {
    try {
      return String(await send(sha, keys, argument));
    } catch (error) {
      if (!String(field(error, 'message')).startsWith('NOSCRIPT')) throw error;
      return String(await send(undefined, keys, argument));
    }
  };
}
