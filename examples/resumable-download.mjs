// The server drops the connection half-way, and the download carries on from the last byte.
import { randomBytes } from 'node:crypto';
import { Executor, Throttle } from 'retry-executor';
import { createRetryableFetch } from 'retry-executor/http';
import { serve } from './support/serve.mjs';

const file = randomBytes(200_000);
const server = await serve(({ headers }, response) => {
  const from = Number(/\d+/.exec(headers.range ?? '0'));
  console.log(`requesting from byte ${from}`);
  response.setHeader('ETag', '"v1"');
  if (from) {
    const range = `bytes ${from}-${file.length - 1}/${file.length}`;
    response.writeHead(206, { 'Content-Range': range }).end(file.subarray(from));
  } else {
    response.writeHead(200, { 'Content-Length': file.length });
    response.write(file.subarray(0, file.length / 2), () =>
      setTimeout(() => response.destroy(), 50),
    );
  }
});

const download = createRetryableFetch({
  resume: true,
  executor: new Executor()
    .withRetries(3)
    .withDelay(50)
    .withTimeout(5000) // for the headers, and then for each chunk
    .withThrottle(new Throttle({ concurrency: 4 })) // counts bodies that are being read
    .onRetry(({ error }) => console.log(`  ${error}`)),
});

const response = await download(server.url);
const copy = Buffer.from(await response.arrayBuffer());
console.log(`${copy.length} bytes, ${copy.equals(file) ? 'identical' : 'CORRUPT'}`);
server.close();
