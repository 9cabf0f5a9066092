// A quota and an overload once more, on real sockets and the real clock.
import { serve } from '../../examples/support/serve.mjs';
import { BATCH_CLIENTS, OVERLOAD_CLIENTS } from './clients.mjs';
import { spike } from './overload.mjs';
import { isServed, limitedService, tokenBucket, workerPool } from './services.mjs';

async function onLoopback(service) {
  const server = await serve(async (request, response) => {
    const { status, headers } = await service.fetch(request.url);
    response.writeHead(status, Object.fromEntries(headers)).end();
  });
  return { ...server, requests: () => service.requests };
}

export const serveLimited = (rate, burst, latency) =>
  onLoopback(limitedService({ limit: () => tokenBucket(() => rate, burst), latency }));

export async function runQuotaOnSockets() {
  const [server, send, calls] = [await serveLimited(50, 50, 200), BATCH_CLIENTS.ours(fetch), 2000];
  const start = performance.now();
  const served = await Promise.all(Array.from({ length: calls }, () => isServed(send(server.url))));
  const time = (performance.now() - start) / (((calls - 50) / 50) * 1000 + 200);
  server.close();
  return {
    served: served.filter(Boolean).length / calls,
    requests: server.requests() / calls,
    time,
  };
}

export async function runOverloadOnSockets() {
  const [server, send] = [await onLoopback(workerPool(20, 100)), OVERLOAD_CLIENTS.ours(fetch)];
  const result = await spike(200, () => send(server.url));
  server.close();
  return result;
}
