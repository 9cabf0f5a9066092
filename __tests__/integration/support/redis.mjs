import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { temporaryFolder } from './temporary-folder.mjs';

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

/** Starts a Redis of our own on a loopback port. It writes nothing to disk, unless `flags` say so. */
export async function startRedis(port, flags = []) {
  port ??= await freePort();
  const server = spawn('redis-server', [
    '--bind',
    '127.0.0.1',
    '--port',
    port,
    '--save',
    '',
    ...flags,
  ]);
  const exited = new Promise((resolve) => server.on('exit', resolve));
  await untilPrinted(server, 'Ready to accept', 'redis-server');
  return {
    connection: { host: '127.0.0.1', port },
    signal: (signal) => server.kill(signal),
    async stop() {
      server.kill('SIGKILL');
      await exited;
    },
  };
}

/** Starts a cluster of three nodes. */
export async function startCluster() {
  const [folder, nodes] = [temporaryFolder('redis-cluster'), []];
  for (const name of 'abc') {
    const flags = ['--cluster-enabled', 'yes', '--cluster-config-file', join(folder, name)];
    nodes.push(await startRedis(undefined, [...flags, '--cluster-port', await freePort()]));
  }
  const connections = nodes.map(({ connection }) => connection);
  const cli = (...args) => promisify(execFile)('redis-cli', args);
  await cli(
    '--cluster',
    'create',
    ...connections.map(({ host, port }) => `${host}:${port}`),
    '--cluster-yes',
  );
  for (const { port } of connections) {
    while (!(await cli('-p', port, 'cluster', 'info')).stdout.includes('cluster_state:ok')) {
      await sleep(100);
    }
  }
  return {
    connections,
    async stop() {
      await Promise.all(nodes.map((node) => node.stop()));
    },
  };
}

/** Starts a sentinel that watches the master at `masterPort`. */
export async function startSentinel(name, masterPort) {
  const [port, folder] = [await freePort(), temporaryFolder('redis-sentinel')];
  const file = join(folder, 'sentinel.conf');
  writeFileSync(file, `sentinel monitor ${name} 127.0.0.1 ${masterPort} 1\n`);
  const server = spawn('redis-server', [file, '--sentinel', '--bind', '127.0.0.1', '--port', port]);
  await untilPrinted(server, '+monitor', 'redis-server');
  return {
    connection: { host: '127.0.0.1', port },
    async stop() {
      server.kill('SIGKILL');
      await once(server, 'exit');
    },
  };
}
