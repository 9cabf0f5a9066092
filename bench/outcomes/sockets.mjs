// Simulated services once more, on real sockets and the real clock.
import { tokenBucket } from '../../__tests__/simulation/limiters.mjs';
import { OVERLOADS } from '../../__tests__/simulation/scenarios.mjs';
import { serve } from '../../examples/support/serve.mjs';
import { OVERLOAD_CLIENTS } from './clients.mjs';
import { serviceWithFetch, traffic } from './services.mjs';

export async function onLoopback(scenario) {
  const service = serviceWithFetch(scenario);
  const server = await serve(async (request, response) => {
    request.resume();
    const { status, headers } = await service.fetch(request.url);
    response
      .writeHead(status, { ...Object.fromEntries(headers), 'content-type': 'application/json' })
      .end('{}');
  });
  return { ...server, requests: () => service.requests };
}

export const serveLimited = (rate, burst, latency) =>
  onLoopback({ limits: () => [tokenBucket(rate, burst)], latency });

export async function runOverloadOnSockets() {
  const [scenario] = OVERLOADS;
  const [server, send] = [await onLoopback(scenario), OVERLOAD_CLIENTS.ours(fetch)];
  const ends = await traffic(scenario.steady.seconds, scenario.steady.rate, () => send(server.url));
  server.close();
  return scenario.measure(ends);
}
