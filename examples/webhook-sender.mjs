// The receiver applies each webhook and then loses the connection. Only a keyed one is sent again.
import { createRetryableFetch } from 'retry-executor/http';
import { serve } from './support/serve.mjs';

const seenKeys = new Set();
let applied = 0;
const receiver = await serve((request, response) => {
  const key = request.headers['idempotency-key'];
  if (key && seenKeys.has(key)) return response.end('already applied');
  seenKeys.add(key);
  applied++;
  request.socket.destroy();
});

const send = createRetryableFetch({ retryDelay: 50, exponentialBackoff: true });

async function deliver(label, headers) {
  applied = 0;
  const body = JSON.stringify({ event: 'invoice.paid' });
  const outcome = await send(receiver.url, { method: 'POST', headers, body }).then(
    (response) => response.text(),
    (error) => `not re-sent (${error.message})`,
  );
  console.log(`${label}: ${outcome}; times applied: ${applied}`);
}

await deliver('with a key', { 'Idempotency-Key': crypto.randomUUID() });
await deliver('without a key', {});
receiver.close();
