// Real limiters, each at 50 calls a second, in front of a handler that takes 100 ms.
import { setTimeout as sleep } from 'node:timers/promises';
import fastifyRateLimit from '@fastify/rate-limit';
import express from 'express';
import { rateLimit } from 'express-rate-limit';
import fastify from 'fastify';
import { RateLimiterMemory } from 'rate-limiter-flexible';
import { startNginx } from '../../__tests__/integration/support/nginx.mjs';
import { startWebServer } from '../../__tests__/integration/support/web-server.mjs';
import { serve } from '../../examples/support/serve.mjs';

export const [RATE, LATENCY] = [50, 100];

const handle = (_, response) => setTimeout(() => response.end('ok'), LATENCY);

async function served(handler) {
  const { url, close } = await serve(handler);
  return { url, stop: close };
}

async function behind(start) {
  const upstream = await serve(handle);
  const proxy = await start(upstream.url);
  return { url: proxy.url, stop: () => proxy.stop().then(upstream.close) };
}

function startHaproxy(upstream) {
  return startWebServer({
    program: 'haproxy',
    debianPackage: 'haproxy',
    flags: ['-W', '-db', '-f', 'server.conf'],
    readyText: 'Loading success',
    config: (port) => `defaults
        mode http
        timeout connect 5s
        timeout client 60s
        timeout server 60s
      listen api
        bind 127.0.0.1:${port}
        stick-table type ip size 1k expire 10s store http_req_rate(1s)
        http-request track-sc0 src
        http-request deny deny_status 429 if { sc_http_req_rate(0) gt ${RATE} }
        server upstream ${new URL(upstream).host}\n`,
  });
}

async function startFastify() {
  const app = fastify({ forceCloseConnections: true });
  await app.register(fastifyRateLimit, { max: RATE, timeWindow: 1000 });
  app.get('/', () => sleep(LATENCY, 'ok'));
  return { url: await app.listen({ host: '127.0.0.1', port: 0 }), stop: () => app.close() };
}

function startFlexible() {
  const limiter = new RateLimiterMemory({ points: RATE, duration: 1, blockDuration: 5 });
  return served((request, response) =>
    limiter.consume('client').then(
      () => handle(request, response),
      ({ msBeforeNext }) =>
        response.writeHead(429, { 'retry-after': Math.ceil(msBeforeNext / 1000) }).end(),
    ),
  );
}

const nginx = (limit) => () => behind((upstream) => startNginx(upstream, limit));

/** `burst` is how many calls it takes at once. `told` is what a client that knew the limit would set. */
const usual = { burst: RATE, told: { minTime: 1000 / RATE }, target: 1.4 };
const stated = { ...usual, target: 1.15, mostRequests: 1.005 };

export const LIMITERS = {
  'nginx `limit_req`': { ...usual, burst: 1, start: nginx('limit_req zone=rate') },
  'nginx `limit_req burst=50`': {
    ...usual,
    burst: 1,
    start: nginx('limit_req zone=rate burst=50'),
  },
  'nginx `limit_req burst=50 nodelay`': {
    ...usual,
    start: nginx('limit_req zone=rate burst=50 nodelay'),
  },
  'nginx `limit_conn 5`': {
    ...usual,
    burst: 5,
    told: { maxConcurrent: 5 },
    start: nginx('limit_conn conn 5'),
  },
  'HAProxy `http_req_rate`': { ...usual, start: () => behind(startHaproxy) },
  'express-rate-limit': {
    ...stated,
    start: () =>
      served(
        express()
          .use(rateLimit({ windowMs: 1000, limit: RATE }))
          .use(handle),
      ),
  },
  '@fastify/rate-limit': { ...stated, start: startFastify },
  'rate-limiter-flexible, blocking for 5 s': { ...usual, target: 1.8, start: startFlexible },
};
