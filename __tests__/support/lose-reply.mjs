// Preloaded into an example. Its GETs become POSTs, and the first POST is applied with no reply.
import http from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import axios from 'axios';

const writes = [];
const { createServer } = http;
http.createServer = (handler) =>
  createServer((request, response) => {
    const { 'x-write': id, 'idempotency-key': key } = request.headers;
    if (writes.push({ id, key }) > 1) return handler(request, response);
    request.resume().on('end', () => request.socket.destroy());
  });
syncBuiltinESMExports();

const write = (id, init) => ({
  ...init,
  method: 'POST',
  headers: { ...init?.headers, 'x-write': id },
});

/** What an example's source calls in place of its own read. `id` tells a write from the others. */
globalThis.writeWith = (send, id) => (url, init) => send(url, write(id, init));
axios.Axios.prototype.get = function (url, config) {
  return this.request({ ...write('one', config), url });
};

const finish = () => {
  const [lost, ...later] = writes;
  const repeats = later.filter(({ id, key }) => id === lost.id && !(key && key === lost.key));
  console.log(`\nlost: ${lost.id}; applied again: ${repeats.length}`);
  process.reallyExit(0);
};
process.on('exit', finish).on('uncaughtException', finish);
