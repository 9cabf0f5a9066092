import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, untilPrinted } from './redis.mjs';
import { temporaryFolder } from './temporary-folder.mjs';

/** Starts one of Debian's web servers in a folder of its own, which holds `config(port)` as `server.conf`. */
export async function startWebServer({ program, debianPackage, flags, config, readyText }) {
  const [port, folder] = [await freePort(), temporaryFolder(program)];
  chmodSync(folder, 0o755);
  writeFileSync(join(folder, 'server.conf'), config(port));
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const server = spawn(program, flags, { cwd: folder, env });
  await untilPrinted(server, readyText, debianPackage);
  return {
    url: `http://127.0.0.1:${port}`,
    async stop() {
      server.kill();
      await once(server, 'exit');
    },
  };
}
