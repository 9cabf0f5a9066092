import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync } from 'node:fs';
import { promisify } from 'node:util';
import { freePort, untilPrinted } from './redis.mjs';
import { temporaryFolder } from './temporary-folder.mjs';

/** Starts a server of our own on a free loopback port. `root` has no password, and there is a `test` database. */
export async function startMariaDb() {
  const [port, data] = [await freePort(), temporaryFolder('mariadb')];
  // It will not run as root, and Debian puts it where only root looks.
  const owner = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (owner) chownSync(data, owner.uid, owner.gid);
  const options = { ...owner, cwd: data, env: { PATH: `${process.env.PATH}:/usr/sbin` } };
  const flags = ['--no-defaults', `--datadir=${data}`, '--innodb-log-file-size=8M'];
  await promisify(execFile)(
    'mariadb-install-db',
    [...flags, '--auth-root-authentication-method=normal'],
    options,
  );
  const listening = ['--bind-address=127.0.0.1', `--port=${port}`, `--socket=${data}/socket`];
  const server = spawn(
    'mariadbd',
    [...flags, ...listening, '--innodb-flush-log-at-trx-commit=0', '--log-warnings=1'],
    options,
  );
  await untilPrinted(server, 'ready for connections', 'mariadb-server');
  return {
    port,
    async stop() {
      server.kill('SIGKILL');
      await once(server, 'exit');
    },
  };
}
