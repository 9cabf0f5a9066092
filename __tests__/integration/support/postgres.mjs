import { execFile } from 'node:child_process';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './redis.mjs';
import { temporaryFolder } from './temporary-folder.mjs';

const DEBIAN = '/usr/lib/postgresql';

function findPrograms() {
  const debian = existsSync(DEBIAN)
    ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin'))
    : [];
  const folder = [...process.env.PATH.split(delimiter), ...debian].find((folder) =>
    existsSync(join(folder, 'initdb')),
  );
  if (!folder) throw new Error('This needs initdb and pg_ctl: apt-get install postgresql');
  return folder;
}

/** Starts a cluster of our own on a free loopback port, in a temporary folder. */
export async function startPostgres() {
  const [programs, port, data] = [findPrograms(), await freePort(), temporaryFolder('postgres')];
  // PostgreSQL will not run as root.
  const owner = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (owner) chownSync(data, owner.uid, owner.gid);
  const run = (program, ...args) =>
    promisify(execFile)(join(programs, program), ['-D', data, ...args], { cwd: data, ...owner });
  const settings = `-p ${port} -h 127.0.0.1 -k ${data} -c fsync=off -c deadlock_timeout=50ms`;
  const control = (command) =>
    run('pg_ctl', '-l', join(data, 'log'), '-o', settings, '-m', 'fast', command);

  await run('initdb', '-U', 'test', '-A', 'trust', '--no-sync', '--no-locale');
  await control('start');
  return {
    port,
    url: `postgres://test@127.0.0.1:${port}/postgres`,
    restart: () => control('restart'),
    async stop() {
      await control('stop');
    },
  };
}
