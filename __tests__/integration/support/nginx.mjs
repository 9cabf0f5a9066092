import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, untilPrinted } from './redis.mjs';

const TEMP_PATHS = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];

/** Starts an nginx in front of `upstream`. `limit` may use the zones `rate`, of 50 a second, and `conn`. */
export async function startNginx(upstream, limit) {
  const [port, folder] = [await freePort(), mkdtempSync(join(tmpdir(), 'nginx-'))];
  chmodSync(folder, 0o755);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; pid nginx.pid; error_log stderr notice;
    events { worker_connections 4096; }
    http {
      access_log off;
      ${TEMP_PATHS.map((name) => `${name}_temp_path ${name};`).join(' ')}
      limit_req_zone $server_port zone=rate:1m rate=50r/s;
      limit_conn_zone $server_port zone=conn:1m;
      limit_req_log_level info;
      limit_conn_log_level info;
      server { listen 127.0.0.1:${port}; location / { ${limit}; proxy_pass ${upstream}; } }
    }`,
  );
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const server = spawn('nginx', ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], { env });
  await untilPrinted(server, 'start worker process', 'nginx-light');
  return {
    url: `http://127.0.0.1:${port}`,
    async stop() {
      server.kill();
      await once(server, 'exit');
      rmSync(folder, { recursive: true });
    },
  };
}
