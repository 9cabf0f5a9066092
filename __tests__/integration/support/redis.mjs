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

/** Starts a Redis of our own on a free loopback port. It writes nothing to disk. */
export async function startRedis() {
  const port = await freePort();
  const server = spawn('redis-server', ['--bind', '127.0.0.1', '--port', port, '--save', '']);
  await new Promise((resolve, reject) => {
    let output = '';
    server.stdout.on('data', (text) => (output += text).includes('Ready to accept') && resolve());
    server.on('exit', () => reject(new Error(`redis-server did not start:\n${output}`)));
    server.on('error', (cause) => {
      reject(new Error('This needs redis-server on PATH: apt-get install redis-server', { cause }));
    });
  });
  return {
    connection: { host: '127.0.0.1', port },
    async stop() {
      server.kill();
      await once(server, 'exit');
    },
  };
}
