// 1,000 calls to express-rate-limit, at 50 in each second with draft-8 headers. It prints time over the ideal.
import { setTimeout as sleep } from 'node:timers/promises';
import express from 'express';
import { rateLimit } from 'express-rate-limit';
import { createRetryableFetch } from '../../../dist/http.mjs';
import { Executor, Throttle } from '../../../dist/index.mjs';
import { serve } from '../../../examples/support/serve.mjs';

const [CALLS, RATE, LATENCY] = [1000, 50, 100];

async function runAfter(delay) {
  const limiter = rateLimit({
    windowMs: 1000,
    limit: RATE,
    standardHeaders: 'draft-8',
    legacyHeaders: false,
  });
  const answer = (_, response) => setTimeout(() => response.end('ok'), LATENCY);
  const server = await serve(express().use(limiter).use(answer));
  await sleep(delay);
  const send = createRetryableFetch({
    executor: new Executor().withRetries(3).withThrottle(new Throttle()),
  });
  const start = performance.now();
  const bodies = await Promise.all(
    Array.from({ length: CALLS }, async () => (await send(server.url)).text()),
  );
  const time = (performance.now() - start) / (1000 * (CALLS / RATE - 1) + LATENCY);
  server.close();
  return { served: bodies.filter((body) => body === 'ok').length, time };
}

// The runs mostly wait, so they overlap, each from its own moment in the limiter's second.
const RUNS = Number(process.argv[2]);
const runs = Array.from({ length: RUNS }, (_, run) => runAfter((run * 1000) / RUNS));
console.log(JSON.stringify(await Promise.all(runs)));
