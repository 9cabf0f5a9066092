// Sends concurrent requests to worker.mjs in workerd, and prints what happened.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { serve } from '../../../examples/support/serve.mjs';
import { bundle, startWorkerd } from './workerd.mjs';

/** A path such as `/503,ok-7` lists the answers to its requests. */
const counts = new Map();
let [running, most] = [0, 0];
const origin = await serve(async ({ url, headers }, response) => {
  const script = url.slice(1).split('-')[0].split(',');
  const step = script[counts.set(url, (counts.get(url) ?? 0) + 1).get(url) - 1] ?? script.at(-1);
  if (step === 'hang') return;
  if (step === 'large') return response.end(Buffer.alloc(5e6));
  if (step === 'half') {
    return response
      .writeHead(200, { etag: '"1"', 'content-length': 4 })
      .write('ab', () => setTimeout(() => response.destroy(), 50));
  }
  if (headers.range) {
    return response.writeHead(206, { etag: '"1"', 'content-range': 'bytes 2-3/4' }).end('cd');
  }
  most = Math.max(most, ++running);
  await sleep(100);
  running--;
  response.writeHead(Number(step) || 200).end(step);
});

const script = bundle({ entryPoints: [join(import.meta.dirname, 'worker.mjs')] });
const workerd = startWorkerd(script, { bindings: { origin: origin.url } });

let serial = 0;
const ask = async (executor, script, more = '') =>
  (
    await workerd.dispatchFetch(
      `http://worker.test/${script}-${++serial}?executor=${executor}${more}`,
    )
  ).text();
const many = (count, ...args) => Promise.all(Array.from({ length: count }, () => ask(...args)));
const leave = (count, executor, script = 'hang') => many(count, executor, script, '&leave');

const CASES = {
  retried: async () => [await ask('plain', '503,ok'), await ask('plain', '503,ok')],
  async capped() {
    most = 0;
    return [await many(10, 'capped', 'ok'), most];
  },
  deserted: async () => (await leave(6, 'deserted'), many(3, 'deserted', 'ok')),
  paced: async () =>
    (await Promise.all([leave(4, 'paced', 'ok'), sleep(20).then(() => many(5, 'paced', 'ok'))]))[1],
  patient: () => many(8, 'patient', 'ok'),
  downloads: async () => (await leave(1, 'downloads', 'large'), many(2, 'downloads', 'half,ok')),
  async breaker() {
    await many(2, 'breaker', '500');
    const whileOpen = await ask('breaker', 'ok');
    await sleep(350).then(() => leave(1, 'breaker'));
    return [whileOpen, await sleep(350).then(() => ask('breaker', 'ok'))];
  },
  async budget() {
    await ask('budget', '500');
    return [await ask('budget', '500,ok'), await sleep(1200).then(() => ask('budget', '500,ok'))];
  },
  stored: () => many(2, 'stored', 'ok'),
  hedge: async () => (await leave(1, 'hedge'), many(3, 'hedge', 'hang,ok')),
};

const seen = {};
for (const [name, run] of Object.entries(CASES)) {
  seen[name] = await Promise.race([run().catch(String), sleep(8000, 'stuck', { ref: false })]);
}
console.log(JSON.stringify(seen));
await workerd.dispose();
origin.close();
