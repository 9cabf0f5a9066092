// Downloads files of 1 to 20 MB from nginx, through a proxy that cuts at random: node cut-downloads.mjs <count>
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createRetryableFetch } from '../../../dist/http.mjs';
import { Executor, Throttle } from '../../../dist/index.mjs';
import { seeded } from '../../../examples/support/seeded.mjs';
import { serveFolder } from './nginx.mjs';
import { temporaryFolder } from './temporary-folder.mjs';

const [MB, CAP, random] = [1_000_000, 4, seeded(33)];

const folder = temporaryFolder('downloads');
chmodSync(folder, 0o755);
const hashes = Array.from({ length: 20 }, (_, index) => {
  const bytes = randomBytes((index + 1) * MB);
  writeFileSync(join(folder, `${index}`), bytes, { mode: 0o644 });
  return createHash('sha1').update(bytes).digest('hex');
});
const nginx = await serveFolder(folder);

/** A transfer lasts from its request until its last byte has been passed on, or it is cut. */
let [open, mostAtOnce, cuts] = [0, 0, 0];
const proxy = createServer((client) => {
  const upstream = connect(new URL(nginx.url).port, '127.0.0.1');
  let [bodyLeft, untilCut, isOpen] = [0, 12 * MB * random(), false];
  const close = () => void ((open -= Number(isOpen)), (isOpen = false));
  client.on('data', (request) => {
    [mostAtOnce, isOpen] = [Math.max(mostAtOnce, ++open), true];
    upstream.write(request);
  });
  upstream.on('data', (chunk) => {
    const head = bodyLeft ? '' : chunk.toString('latin1', 0, chunk.indexOf('\r\n\r\n') + 4);
    bodyLeft += head.length + Number(/content-length: (\d+)/i.exec(head)?.[1] ?? 0) - chunk.length;
    if ((untilCut -= chunk.length) < 0) {
      return (cuts++, close(), client.destroy(), upstream.destroy());
    }
    if (!bodyLeft) close();
    if (!client.write(chunk)) upstream.pause();
  });
  client.on('drain', () => upstream.resume()).on('close', () => (close(), upstream.destroy()));
  for (const socket of [client, upstream]) socket.on('error', () => {});
});
await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');

const executor = new Executor()
  .withRetries(5)
  .withDelay(5)
  .withThrottle(new Throttle({ concurrency: CAP }));
const send = createRetryableFetch({ executor, resume: true });
async function isRight() {
  const [index, hash] = [Math.floor(20 * random()), createHash('sha1')];
  for await (const chunk of (await send(`http://127.0.0.1:${proxy.address().port}/${index}`))
    .body) {
    hash.update(chunk);
  }
  return hash.digest('hex') === hashes[index];
}

try {
  const results = await Promise.all(Array.from({ length: Number(process.argv[2]) }, isRight));
  console.log(JSON.stringify({ right: results.filter(Boolean).length, cuts, mostAtOnce }));
} finally {
  await nginx.stop();
}
