// Both clients, on one server and on a cluster, and while Redis is away.
import { Cluster, Redis } from 'ioredis';
import { perKey, Throttle } from 'retry-executor';
import { redisStore } from 'retry-executor/redis';
import { quick, sleep } from '../support/operations';
import { until } from '../support/server';
import { times } from '../support/throttled';
import { createClient, createCluster } from './clients/node_modules/redis';
import { Redis as Upstash } from './clients/node_modules/@upstash/redis';
import { createClient as createOldClient } from './clients/node_modules/redis4';
import { startCluster, startRedis } from './support/redis.mjs';
import { sharing } from './support/sharing';

const ignore = () => {};
const now = () => Date.now();
const cleanUps = [];

afterEach(async () => {
  await sleep(100); // A throttle may still be telling Redis of its last call.
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

function io(client) {
  cleanUps.push(() => client.disconnect());
  return client.on('error', ignore);
}

async function connected(client) {
  await client.on('error', ignore).connect();
  cleanUps.push(() => client.destroy());
  return client;
}

const CLIENTS = [
  ['ioredis', (connection) => io(new Redis(connection)), (nodes) => io(new Cluster(nodes))],
  [
    'node-redis',
    (socket) => connected(createClient({ socket })),
    (nodes) => connected(createCluster({ rootNodes: nodes.map((socket) => ({ socket })) })),
  ],
];

async function started(starting) {
  const server = await starting;
  cleanUps.push(server.stop);
  return server;
}

/** Whether two throttles that may each start one call a minute let only one start between them. */
async function isShared(executors) {
  const ends = [];
  for (const executor of executors) ends.push(await executor.executeSettled(now));
  return ends.filter(({ ok }) => ok).length === 1;
}

describe.each(CLIENTS)('%s', (_, connect, connectToCluster) => {
  test('shares limits on a cluster, under any name', async () => {
    const client = await connectToCluster((await started(startCluster())).connections);
    const names = [
      '',
      'a',
      'b',
      'c',
      '{}',
      '}{x}',
      '%007b',
      '{',
      'a b\n"',
      '\ud800',
      '名前',
      '*',
      'x'.repeat(5000),
    ];
    for (const name of names) {
      const executors = times(
        2,
        () => sharing(client, name, { rate: 1, per: 60_000, maxQueue: 0 }).executor,
      );
      expect([name, await isShared(executors)]).toEqual([name, true]);
    }
  });

  const TROUBLES = {
    frozen(server) {
      server.signal('SIGSTOP');
      return () => server.signal('SIGCONT');
    },
    async 'killed, and restarted empty'(server) {
      await server.stop();
      return () => started(startRedis(server.connection.port));
    },
  };

  test.each(Object.keys(TROUBLES))(
    'while Redis is %s, calls go on alone, and then share again',
    async (trouble) => {
      const server = await started(startRedis());
      const [client, errors] = [await connect(server.connection), []];
      const options = { concurrency: 2, rate: 1000 };
      const executors = times(
        2,
        () => sharing(client, 'api', options, (error) => errors.push(error)).executor,
      );
      async function mostAtOnce() {
        let [running, most] = [0, 0];
        const call = async () => ((most = Math.max(most, ++running)), await sleep(30), running--);
        await Promise.all(times(20, (index) => executors[index % 2].execute(call)));
        return most;
      }

      expect([await mostAtOnce(), errors]).toEqual([2, []]);
      const recover = await TROUBLES[trouble](server);
      await mostAtOnce(); // Each throttle finds out in its own time.
      expect([await mostAtOnce(), errors.length > 0]).toEqual([4, true]);
      await recover();
      await until(async () => (await mostAtOnce()) === 2, 20_000);
    },
  );

  test('a Redis that has lost its scripts is given ours again, with no error', async () => {
    const { connection } = await started(startRedis());
    const client = await connect(connection);
    const executors = times(
      2,
      () => sharing(client, 'api', { rate: 2, per: 60_000, maxQueue: 0 }).executor,
    );
    await executors[0].execute(now);
    await io(new Redis(connection)).script('FLUSH');
    expect(await isShared([executors[1], executors[0]])).toBe(true);
  });
});

test.each([
  [
    'ioredis with no offline queue',
    (connection) => io(new Redis({ ...connection, enableOfflineQueue: false })),
  ],
  [
    'node-redis with no offline queue',
    (socket) => {
      const client = createClient({ socket, disableOfflineQueue: true });
      void connected(client);
      return client;
    },
  ],
  ...[false, true].map((legacyMode) => [
    `node-redis 4, with legacyMode: ${legacyMode}`,
    (socket) => {
      const client = createOldClient({ socket, legacyMode }).on('error', ignore);
      void client.connect();
      cleanUps.push(() => client.disconnect());
      return client;
    },
  ]),
])('%s shares from a cold start', async (_, connect) => {
  const client = connect((await started(startRedis())).connection);
  const executors = times(
    2,
    () => sharing(client, 'api', { rate: 1, per: 60_000, maxQueue: 0 }).executor,
  );
  expect(await isShared(executors)).toBe(true);
});

test.each([
  ['@upstash/redis', () => new Upstash({ url: 'https://redis.test', token: 'secret' })],
  ['legacy()', () => createClient().legacy()],
])('%s is refused by name', (name, create) => {
  expect(() => redisStore(create(), 'api')).toThrow(name);
});

describe('while Redis is frozen', () => {
  async function frozen() {
    const server = await started(startRedis());
    const client = io(new Redis(server.connection));
    await client.ping();
    server.signal('SIGSTOP');
    return { server, client };
  }

  test('only the first key’s throttle waits, and no call misses its deadline', async () => {
    const { client } = await frozen();
    const throttles = perKey(
      (key) => new Throttle({ store: redisStore(client, key, { onError: ignore }) }),
    );
    const executor = quick().withDeadline(500).withThrottle(throttles);
    const ends = [];
    for (const key of 'abcde') ends.push(await executor.executeSettled(now, { key }));
    expect(ends.map(({ ok, elapsed }) => [ok, elapsed > 200])).toEqual([
      [true, true],
      ...Array(4).fill([true, false]),
    ]);
  });

  test('a call with a deadline does not wait for the patience of one before it', async () => {
    const { executor } = sharing((await frozen()).client, 'api', {}, ignore);
    const first = executor.executeSettled(now);
    await sleep(50);
    expect([await executor.withDeadline(400).executeSettled(now), await first]).toMatchObject([
      { ok: true },
      { ok: true },
    ]);
  });

  test('the places of an answer that comes too late are freed, and what ran meanwhile counts', async () => {
    const { server, client } = await frozen();
    const options = { concurrency: 2, rate: 5, per: 60_000, maxQueue: 0 };
    const { executor } = sharing(client, 'api', options, ignore);
    await Promise.all(times(2, () => executor.execute(now)));
    server.signal('SIGCONT');
    await sleep(200);
    const other = sharing(client, 'api', options).executor;
    const oks = async () =>
      (await Promise.all(times(2, () => other.executeSettled(now)))).map(({ ok }) => ok);
    expect([await oks(), await oks()]).toEqual([
      [true, true],
      [true, false],
    ]);
  });
});

test('with no onError, a client’s failure is logged once', async () => {
  const log = jest.spyOn(console, 'error').mockImplementation(ignore);
  const neverConnected = createClient();
  for (const name of 'abc') {
    await quick()
      .withThrottle(new Throttle({ store: redisStore(neverConnected, name) }))
      .execute(now);
  }
  expect(log.mock.calls).toEqual([[expect.stringMatching(/Redis is away/), expect.anything()]]);
});
