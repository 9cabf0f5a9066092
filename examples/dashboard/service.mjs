import { serve } from '../support/serve.mjs';

const QUOTA = 30;

/** Serves each client at a path of its own, so that one's load does not spend another's quota. */
export async function startService(troubleNow) {
  const clients = new Map();

  function overQuota(client) {
    const now = Date.now();
    client.tokens = Math.min(client.tokens + ((now - client.lastRequest) * QUOTA) / 1000, QUOTA);
    client.lastRequest = now;
    if (client.tokens < 1) return true;
    client.tokens--;
    return false;
  }

  const server = await serve(({ url }, response) => {
    if (!clients.has(url)) clients.set(url, { requests: 0, limited: 0, tokens: 0, lastRequest: 0 });
    const [client, trouble] = [clients.get(url), troubleNow()];
    client.requests++;
    if (trouble === 'outage') return response.writeHead(503, 'Down for maintenance').end();
    if (trouble === 'limit' && overQuota(client)) {
      client.limited++;
      return response.writeHead(429).end();
    }
    const stalls = trouble === 'tail' && Math.random() < 0.025;
    setTimeout(() => response.end(), stalls ? 1000 : 15 + 10 * Math.random());
  });

  return {
    ...server,
    /** The requests to `path` since this was last asked, and how many of them got a 429. */
    takeCounts(path) {
      const client = clients.get(path) ?? { requests: 0, limited: 0 };
      const { requests, limited } = client;
      client.requests = client.limited = 0;
      return { requests, limited };
    },
  };
}
