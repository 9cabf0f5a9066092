// Real SDKs, a real nginx and a real signal.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { Executor, Throttle } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';
import { serve } from '../../examples/support/serve.mjs';
import { node } from '../support/run';
import { until } from '../support/server';
import { times } from '../support/throttled';
import { seenBy } from './support/seen-by';
import { startNginx } from './support/nginx.mjs';

test.each([
  ['openai', 'tokens'],
  ['anthropic', 'tokens'],
  ['ai', 'tokens'],
  ['octokit', 'requests'],
])('a batch through %s keeps to the stated quota of %s', async (client, unit) => {
  const { served, refused, units } = await seenBy('stated-quotas.mjs', client);
  expect({ served, units }).toEqual({ served: 120, units: [unit] });
  expect(refused).toBeLessThanOrEqual(3);
});

test('express-rate-limit’s windows of a second are filled, from whatever moment a batch starts', async () => {
  const runs = await seenBy('express-window.mjs', '4');
  expect(runs).toEqual(Array(4).fill({ served: 1000, time: expect.toBeBelow(1.15) }));
});

test.each(['openai', 'ai'])(
  'a streamed answer through %s fails over, and reports its tokens',
  async (sdk) => {
    expect(await seenBy('llm-gateway.mjs', sdk)).toEqual({
      healthy: ['primary!', 42, 0],
      'a 503': ['backup!', 42, 0],
      'an error as the first event': ['backup!', 42, 0],
      'a stall': ['backup!', 42, 0],
    });
  },
);

test('files from nginx, through a proxy that cuts, arrive whole and within the cap', async () => {
  const seen = JSON.parse(await node(['__tests__/integration/support/cut-downloads.mjs', '40']));
  expect(seen).toMatchObject({ right: 40, mostAtOnce: 4 });
  expect(seen.cuts).toBeGreaterThan(20);
});

test('DynamoDB’s partial writes store every item once, and the breaker stays closed', async () => {
  const seen = await seenBy('partial-batch.mjs');
  expect(seen).toMatchObject({ writes: 2500, items: 2500, failures: [], breakerStates: [] });
  expect(seen.partialAnswers).toBeGreaterThan(0);
});

test('a batch gets through nginx’s limit_req, which refuses with 503 and says nothing', async () => {
  const upstream = await serve((_, response) => response.end('ok'));
  const nginx = await startNginx(upstream.url, 'limit_req zone=rate burst=20 nodelay');
  try {
    const statuses = new Set();
    const executor = new Executor().withRetries(3).withThrottle(new Throttle());
    const send = createRetryableFetch({
      executor,
      onRetry: (_, { response }) => statuses.add(response.status),
    });
    const bodies = await Promise.all(times(400, async () => (await send(nginx.url)).text()));
    expect([bodies.filter((body) => body === 'ok').length, [...statuses]]).toEqual([400, [503]]);
  } finally {
    await nginx.stop();
    upstream.close();
  }
});

test('on SIGTERM, requests in flight finish, waits end, queued calls leave, and the process exits', async () => {
  const inFlight = [];
  const server = await serve((request, response) =>
    request.url === '/down' ? response.writeHead(503).end('down') : inFlight.push(response),
  );
  const child = spawn(process.execPath, [join(__dirname, 'support/terminated.mjs'), server.url]);
  const closed = once(child, 'close');
  let output = '';
  child.stdout.on('data', (chunk) => (output += chunk));
  await until(() => inFlight.length === 10 && output.includes('waiting'));
  child.kill('SIGTERM');
  await until(() => output.includes('heard'));
  for (const response of inFlight) response.end('stored');

  expect(await closed).toEqual([0, null]);
  server.close();
  expect(JSON.parse(output.trim().split('\n').at(-1))).toEqual([
    '503 down',
    ...Array(10).fill('200 stored'),
    'closing',
    'closing',
  ]);
});
