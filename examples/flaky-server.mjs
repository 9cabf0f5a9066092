// A server that fails in three different ways before it answers, and a call that outlasts them.
import { Executor, exponentialDelayBackoff } from 'retry-executor';
import { serve } from './support/serve.mjs';

const moods = [
  (request) => request.socket.destroy(),
  (request, response) => response.writeHead(503).end(),
  () => {}, // never answers
];
const server = await serve((request, response) => {
  const mood = moods.shift();
  if (mood) mood(request, response);
  else response.end('Hello from a flaky server');
});

const executor = new Executor()
  .withRetries(5)
  .withBackoff(exponentialDelayBackoff(100, 2))
  .withTimeout(2000)
  .onRetry(({ error, delay }) => console.log(`  ${error}; retrying in ${delay} ms`));

// Every attempt sends the same key, so a server can tell a repeat if you copy this for a write.
const headers = { 'Idempotency-Key': crypto.randomUUID() };

const text = await executor.execute(async ({ attempt, signal }) => {
  console.log(`attempt ${attempt}: GET ${server.url}`);
  const response = await fetch(server.url, { headers, signal });
  const body = await response.text();
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return body;
});

console.log(`  succeeded: ${text}`);
server.close();
