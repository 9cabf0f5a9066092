import { once } from 'node:events';
import { createServer } from 'node:net';

const [OP_REPLY, OP_QUERY, OP_MSG] = [1, 2004, 2013];

/**
 * Debian has no MongoDB, so this speaks just enough of its protocol to pass for a primary with the real
 * driver. `onInsert` gives `true` to answer, or `false` to crash: to close every socket, and the port.
 */
export async function startMongoPrimary(BSON, onInsert) {
  const sockets = new Set();
  const server = createServer((socket) => {
    sockets.add(socket.on('error', () => {}));
    socket.on('data', (request) => {
      const isQuery = request.readInt32LE(12) === OP_QUERY;
      if (request.includes('insert\0') && !onInsert()) return crash();
      const body = BSON.serialize({ ...hello, n: 1 });
      const head = Buffer.alloc(isQuery ? 36 : 21);
      head.writeInt32LE(head.length + body.length, 0);
      head.writeInt32LE(request.readInt32LE(4), 8);
      head.writeInt32LE(isQuery ? OP_REPLY : OP_MSG, 12);
      if (isQuery) head.writeInt32LE(1, 32);
      socket.write(Buffer.concat([head, body]));
    });
  });
  function crash() {
    server.close();
    for (const socket of sockets) socket.destroy();
  }
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const hello = {
    ok: 1,
    ismaster: true,
    isWritablePrimary: true,
    setName: 'main',
    hosts: [`127.0.0.1:${port}`],
    minWireVersion: 0,
    maxWireVersion: 25,
    logicalSessionTimeoutMinutes: 30,
  };
  return {
    url: `mongodb://127.0.0.1:${port}/?directConnection=true`,
    restart: () => server.listening || once(server.listen(port, '127.0.0.1'), 'listening'),
  };
}
