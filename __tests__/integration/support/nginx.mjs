import { startWebServer } from './web-server.mjs';

const TEMP_PATHS = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];

/** Starts an nginx in front of `upstream`. `limit` may use the zones `rate`, of 50 a second, and `conn`. */
export const startNginx = (upstream, limit) => startWith(`${limit}; proxy_pass ${upstream}`);

export const serveFolder = (folder) => startWith(`root ${folder}`);

function startWith(directives) {
  return startWebServer({
    program: 'nginx',
    debianPackage: 'nginx-light',
    flags: ['-p', '.', '-c', 'server.conf', '-e', 'stderr'],
    readyText: 'start worker process',
    config: (port) => `daemon off; pid nginx.pid; error_log stderr notice;
      events { worker_connections 4096; }
      http {
        access_log off;
        ${TEMP_PATHS.map((name) => `${name}_temp_path ${name};`).join(' ')}
        limit_req_zone $server_port zone=rate:1m rate=50r/s;
        limit_conn_zone $server_port zone=conn:1m;
        limit_req_log_level info;
        limit_conn_log_level info;
        server { listen 127.0.0.1:${port}; location / { ${directives}; } }
      }`,
  });
}
