import { spawn } from 'node:child_process';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, untilPrinted } from './redis.mjs';
import { temporaryFolder } from './temporary-folder.mjs';

/** Starts a PgBouncer of our own in front of a cluster, with more `settings` for its file. */
export async function startPgBouncer(cluster, settings) {
  const [port, folder] = [await freePort(), temporaryFolder('pgbouncer')];
  const file = join(folder, 'pgbouncer.ini');
  chmodSync(folder, 0o755);
  writeFileSync(
    file,
    `[databases]\npostgres = host=127.0.0.1 port=${cluster.port} user=test\n[pgbouncer]\n` +
      `listen_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = any\n${settings}\n`,
  );
  // It will not run as root, and Debian puts it where only root looks.
  const owner = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const server = spawn('pgbouncer', [file], { ...owner, env });
  await untilPrinted(server, 'process up', 'pgbouncer');
  return { url: `postgres://test@127.0.0.1:${port}/postgres`, stop: () => server.kill('SIGKILL') };
}
