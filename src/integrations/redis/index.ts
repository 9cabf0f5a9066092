import { badInput, checkFunction, checkOptions } from '../../check';
import type { StoreHost, ThrottleStore } from '../../guards/throttle/store';
import { connectionOf, type RedisClient } from './client';
import { Link } from './link';
import { RedisLimit } from './redis-limit';

export type { RedisClient };

/** The options of `redisStore`. */
export interface RedisStoreOptions {
  /** Hears each time that Redis fails or is too slow. By default, a client's first failure is logged. */
  readonly onError?: ((error: unknown) => unknown) | undefined;
}

const logged = /* @__PURE__ */ new WeakSet<RedisClient>();

function logOnce(client: RedisClient, error: unknown): void {
  if (logged.has(client)) return;
  logged.add(client);
  console.error('retry-executor: Redis is away, so each throttle keeps to its limits alone', error);
}

/**
 * Lets the throttles of many processes share their limits, a pause, and the quota that the service
 * states. `client` is your own, and is never closed. While Redis is away, each throttle goes on alone.
 *
 * @example new Throttle({ rate: 50, store: redisStore(redis, 'vendor-api') })
 */
export function redisStore(
  client: RedisClient,
  name: string,
  options: RedisStoreOptions = {},
): ThrottleStore {
  const connection = connectionOf(client);
  if (typeof name !== 'string') badInput('redisStore: name', 'a string', name);
  const { onError = (error: unknown) => logOnce(client, error) } = checkOptions(
    'redisStore: options',
    options,
    ['onError'],
  );
  const link = new Link(connection, name, checkFunction('redisStore: options.onError', onError));
  return { name, limitFor: (host: StoreHost) => new RedisLimit(link, host) };
}
