// On SIGTERM, waits end at once and nothing is retried, but the upload in flight gets to finish.
import { Executor } from 'retry-executor';
import { serve } from './support/serve.mjs';

const server = await serve((request, response) => {
  if (request.url === '/down') response.writeHead(503).end();
  else setTimeout(() => response.end('stored'), 500);
});

const shutdown = new AbortController();
process.once('SIGTERM', () => shutdown.abort(new Error('shutting down')));

const executor = new Executor().withRetries(10).withDelay(60_000).withShutdown(shutdown.signal);

function put(path) {
  return executor.executeSettled(async ({ signal }) => {
    const response = await fetch(server.url + path, { method: 'PUT', body: 'data', signal });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response.text();
  });
}

const [waiting, inFlight] = [put('/down'), put('/slow')];
setTimeout(() => process.kill(process.pid, 'SIGTERM'), 200); // as a deploy would

console.log(`the waiting call: ${(await waiting).stopReason}`);
console.log(`the call in flight: ${(await inFlight).value}`);
server.close();
