import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/**
 * A TCP proxy to a loopback port. `onConnection` gives two functions, `up` and `down`, which get
 * each chunk and answer `'pass'`, `'cut'`, `'mute'` (drop it and all that follows) or a delay.
 */
export async function startProxy(target, onConnection) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: target, host: '127.0.0.1', noDelay: true });
    const { up, down } = onConnection();
    const cut = () => (client.destroy(), upstream.end());
    function relay(from, to, decide = () => 'pass') {
      let [muted, sent] = [false, Promise.resolve()];
      sockets.add(from);
      from
        .on('error', () => {})
        .on('close', () => (sockets.delete(from), sent.then(() => to.end())));
      from.on('data', (chunk) => {
        const action = muted ? 'mute' : decide(chunk);
        if (action === 'cut') return cut();
        if ((muted = action === 'mute')) return;
        const due = action !== 'pass' && new Promise((resolve) => setTimeout(resolve, action));
        sent = sent.then(() => due).then(() => to.write(chunk));
      });
    }
    relay(client, upstream, up);
    relay(upstream, client, down);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return {
    port,
    /** Cuts every connection, and refuses new ones for `ms`. */
    async refuseFor(ms) {
      server.close();
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => setTimeout(resolve, ms));
      await once(server.listen(port, '127.0.0.1'), 'listening');
    },
  };
}

/** Lets the first request that matches through, and does `action` to what comes back after it. */
export function losingReplyTo(pattern, action = 'cut') {
  let lost = false;
  return () => {
    let losing = false;
    return {
      up(chunk) {
        if (!lost && pattern.test(chunk.toString('latin1'))) lost = losing = true;
        return 'pass';
      },
      down: () => (losing ? action : 'pass'),
    };
  };
}
