// The server drops the connection half-way, and the download carries on from the last byte.
import { randomBytes } from 'node:crypto';
import { Executor, retryStream } from 'retry-executor';
import { serve } from './support/serve.mjs';

const file = randomBytes(200_000);
const server = await serve((request, response) => {
  const from = Number(/bytes=(\d+)-/.exec(request.headers.range)[1]);
  response.writeHead(206, { 'Content-Range': `bytes ${from}-${file.length - 1}/${file.length}` });
  if (from > 0) response.end(file.subarray(from));
  else {
    response.write(file.subarray(0, file.length / 2), () =>
      setTimeout(() => response.destroy(), 50),
    );
  }
});

async function* download(from, signal) {
  console.log(`requesting from byte ${from}`);
  const response = await fetch(server.url, { headers: { Range: `bytes=${from}-` }, signal });
  if (response.status !== 206) throw new Error(`HTTP ${response.status}`);
  let end = from;
  for await (const bytes of response.body) yield { bytes, end: (end += bytes.length) };
}

const executor = new Executor()
  .withRetries(3)
  .withDelay(50)
  .withTimeout(5000)
  .onRetry(({ error }) => console.log(`  ${error}`));

const chunks = retryStream(executor, {
  open: ({ signal }) => download(0, signal),
  resume: (last, { signal }) => download(last.end, signal),
});

const received = [];
for await (const { bytes } of chunks) received.push(bytes);
const copy = Buffer.concat(received);
console.log(`${copy.length} bytes, ${copy.equals(file) ? 'identical' : 'CORRUPT'}`);
server.close();
