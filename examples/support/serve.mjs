import { once } from 'node:events';
import { createServer } from 'node:http';

/** Starts an HTTP server on a loopback port, by default a free one. */
export async function serve(handler, port = 0) {
  const server = createServer(handler).listen(port, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
