import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { createClient } from 'redis';
import { redisErrors } from '../../../dist/classifiers.mjs';
import { startRedis } from '../support/redis.mjs';
import { observeCall, report } from './observe.mjs';

const server = await startRedis();
const ignore = () => {};
const admin = new Redis({ ...server.connection, retryStrategy: null }).on('error', ignore);

const connect = {
  async ioredis() {
    const options = {
      lazyConnect: true,
      commandTimeout: 500,
      maxRetriesPerRequest: 0,
      retryStrategy: null,
    };
    const client = new Redis({ ...server.connection, ...options }).on('error', ignore);
    await client.connect();
    return (...command) => client.call(...command);
  },
  async 'node-redis'() {
    const socket = { ...server.connection, socketTimeout: 500, reconnectStrategy: false };
    const client = await createClient({ socket }).on('error', ignore).connect();
    return (...command) => client.sendCommand(command);
  },
}[process.argv[2]];

/** A reply that only a cluster, or a server that is loading, would give by itself. */
const replying = (reply) => (send) => send('EVAL', `return redis.error_reply('${reply}')`, '0');

const SCENARIOS = {
  wrongType: (send) => send('SET', 'text', '1').then(() => send('LPUSH', 'text', '1')),
  unknownCommand: (send) => send('NONSENSE'),
  loading: replying('LOADING Redis is loading the dataset in memory'),
  tryAgain: replying('TRYAGAIN Multiple keys request during rehashing of slot'),
  async readOnly(send) {
    await admin.replicaof(server.connection.host, server.connection.port);
    await send('SET', 'text', '2').finally(() => admin.replicaof('NO', 'ONE'));
  },
  timeout: (send) => send('BLPOP', 'nothing', '5'),
  async lost(send) {
    const id = await send('CLIENT', 'ID');
    await Promise.all([
      send('BLPOP', 'nothing', '5'),
      sleep(50).then(() => admin.client('KILL', 'ID', id)),
    ]);
  },
  stopped: () => server.stop().then(connect),
};

await report(SCENARIOS, async (scenario) => {
  const send = await connect();
  let first;
  return observeCall(redisErrors, () => (first ??= scenario(send)));
});
