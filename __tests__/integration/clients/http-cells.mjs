import { httpErrors } from '../../../dist/classifiers.mjs';
import { serve } from '../../../examples/support/serve.mjs';
import { observeHttp, report } from './observe.mjs';
import { SDKS } from './sdks.mjs';

const name = process.argv[2];
const json = { 'content-type': 'application/json' };
const failing = (status, headers) => (response) =>
  response.writeHead(status, { ...json, ...headers }).end('{"error":{"message":"no"}}');

const SCENARIOS = {
  400: { respond: failing(400) },
  429: { respond: failing(429, { 'retry-after': '0.05' }) },
  503: { respond: failing(503) },
  dropped: { respond: (response) => response.socket.destroy() },
  cut: {
    respond: (response) =>
      response
        .writeHead(200, { ...json, 'content-length': 99 })
        .write('{"a', () => setTimeout(() => response.socket.destroy(), 20)),
  },
  timeout: { respond() {}, timeout: 400 },
  abort: { respond: (_, controller) => controller.abort() },
};

// Stripe's SDK takes no signal, and node-fetch has no timeout.
if (name === 'stripe') delete SCENARIOS.abort;
if (name === 'node-fetch') delete SCENARIOS.timeout;

await report(SCENARIOS, async ({ respond, timeout }) => {
  const controller = new AbortController();
  let requests = 0;
  const server = await serve((request, response) => {
    requests++;
    request.resume().on('end', () => respond(response, controller));
  });
  const signal = timeout ? undefined : controller.signal;
  const seen = await observeHttp(httpErrors, () => SDKS[name](server.url, { signal, timeout }));
  server.close();
  return { ...seen, requests };
});
