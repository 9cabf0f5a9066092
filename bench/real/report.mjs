// A batch against real limiters, beside Bottleneck when it is told the limit. ONLY=nginx picks rows.
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import Bottleneck from 'bottleneck';
import OpenAI from 'openai';
import { httpErrors } from '../../dist/classifiers.mjs';
import { Throttle } from '../../dist/index.mjs';
import { verdict } from '../child.mjs';
import { BATCH_CLIENTS, threeRetries, through } from '../outcomes/clients.mjs';
import { describeBatch, row, table } from '../outcomes/tables.mjs';
import { LATENCY, LIMITERS, RATE } from './limiters.mjs';
import { reportSlowLimiters } from './slow-report.mjs';

/** `createCall` is given the URL and a `fetch` that counts. */
async function runBatch(server, calls, ideal, createCall) {
  const child = fork(new URL('server.mjs', import.meta.url), [server]);
  const [url] = await once(child, 'message');
  let requests = 0;
  const call = createCall(url, (...args) => (requests++, fetch(...args)));
  const start = performance.now();
  const ends = await Promise.allSettled(Array.from({ length: calls }, call));
  const time = (performance.now() - start) / ideal;
  child.disconnect();
  await once(child, 'exit');
  return {
    served: ends.filter(({ value }) => value).length / calls,
    requests: requests / calls,
    time,
  };
}

const reading = (create) => (url, fetch) => {
  const send = create(fetch);
  return async () => (await (await send(url)).text()) === 'ok';
};

function toldBottleneck(told) {
  const limiter = new Bottleneck(told);
  return (fetch) => through(threeRetries, limiter.wrap(fetch));
}

async function whileBusy(action) {
  const spin = () => spawn(process.execPath, ['--eval', 'for (;;);']);
  const hogs = Array.from({ length: availableParallelism() }, spin);
  return action().finally(() => hogs.forEach((hog) => hog.kill()));
}

function runOpenAi() {
  const executor = threeRetries.withClassifier(httpErrors).withThrottle(new Throttle());
  return runBatch('provider', 3000, (1000 * (3000 - 500)) / 250 + 200, (baseURL, fetch) => {
    const openai = new OpenAI({ baseURL, fetch, apiKey: 'none', maxRetries: 0 });
    const body = { model: 'any', messages: [{ role: 'user', content: 'Hello' }] };
    return () => executor.execute(({ signal }) => openai.chat.completions.create(body, { signal }));
  });
}

const isChosen = (name) => name.includes(process.env.ONLY ?? '');

export async function reportRealLimiters() {
  await reportQuickLimiters();
  await reportSlowLimiters(isChosen);
}

async function reportQuickLimiters() {
  table('Limiter', 'ours', 'ours, with every core busy', 'Bottleneck, told the limit', 'Target');
  for (const [name, { burst, told, target, mostRequests = Infinity }] of Object.entries(LIMITERS)) {
    if (!isChosen(name)) continue;
    const run = (create) =>
      runBatch(name, 1000, (1000 * (1000 - burst)) / RATE + LATENCY, reading(create));
    const ours = await run(BATCH_CLIENTS.ours);
    const busy = await whileBusy(() => run(BATCH_CLIENTS.ours));
    const peer = await run(toldBottleneck(told));
    const met =
      ours.time <= target &&
      ours.requests <= mostRequests &&
      busy.time <= 1.8 &&
      ours.served * busy.served === 1;
    row(
      name,
      ...[ours, busy, peer].map((result) => describeBatch(result, 3)),
      `${target}×: ${verdict(met)}`,
    );
  }
  if (!isChosen('openai')) return;
  const sdk = await runOpenAi();
  const met = sdk.served === 1 && sdk.time <= 1.3 && sdk.requests <= 1.2;
  console.log(
    `\n- 3,000 calls through the openai SDK, at 250/s with a burst of 500: ${describeBatch(sdk)}: ${verdict(met)}.`,
  );
}
