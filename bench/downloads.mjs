// Reads an uncut body from nginx with plain `fetch` and with `resume: true`. Prints MB a second, and memory.
import { chmodSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serveFolder } from '../__tests__/integration/support/nginx.mjs';
import { createRetryableFetch } from '../dist/http.mjs';
import { Executor, Throttle } from '../dist/index.mjs';
import { heap } from './heap.mjs';
import { temporaryFolder } from '../__tests__/integration/support/temporary-folder.mjs';

const [BYTES, ROUNDS] = [500e6, 9];

const folder = temporaryFolder('downloads');
chmodSync(folder, 0o755);
writeFileSync(join(folder, 'file'), '', { mode: 0o644 });
truncateSync(join(folder, 'file'), BYTES);
const nginx = await serveFolder(folder);
const executor = new Executor().withThrottle(new Throttle({ concurrency: 4 }));
const clients = { plain: fetch, ours: createRetryableFetch({ executor, resume: true }) };

async function read(send, onChunk = () => {}) {
  const start = performance.now();
  for await (const chunk of (await send(`${nginx.url}/file`)).body) onChunk(chunk);
  return BYTES / 1000 / (performance.now() - start);
}

const speeds = { plain: [], ours: [] };
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, send] of Object.entries(clients)) speeds[name].push(await read(send));
}
const used = () => heap() + process.memoryUsage().arrayBuffers;
let [chunks, grown, before] = [0, 0, used()];
await read(clients.ours, () => ++chunks % 1000 || (grown = Math.max(grown, used() - before)));

const median = (values) => values.sort((a, b) => a - b)[ROUNDS >> 1];
console.log(JSON.stringify({ plain: median(speeds.plain), ours: median(speeds.ours), grown }));
await nginx.stop();
