import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Waits for a server to say that it is ready. `debianPackage` is where its program comes from. */
export function untilPrinted(server, text, debianPackage) {
  return new Promise((resolve, reject) => {
    let output = '';
    const read = (chunk) => (output += chunk).includes(text) && resolve();
    server.stdout.on('data', read);
    server.stderr.on('data', read);
    server.on('exit', () => reject(new Error(`${server.spawnfile} did not start:\n${output}`)));
    server.on('error', (cause) => {
      reject(
        new Error(`This needs ${server.spawnfile}: apt-get install ${debianPackage}`, { cause }),
      );
    });
  });
}

/** Starts a Redis of our own on a free loopback port. It writes nothing to disk. */
export async function startRedis() {
  const port = await freePort();
  const server = spawn('redis-server', ['--bind', '127.0.0.1', '--port', port, '--save', '']);
  await untilPrinted(server, 'Ready to accept', 'redis-server');
  return {
    connection: { host: '127.0.0.1', port },
    async stop() {
      server.kill();
      await once(server, 'exit');
    },
  };
}
