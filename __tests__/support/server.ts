import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const running = [];

afterEach(() => {
  for (const server of running.splice(0)) server.close().closeAllConnections();
});

async function listen(server) {
  running.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `127.0.0.1:${server.address().port}`;
}

export const reply =
  (status, headers = {}, body = `status ${status}`) =>
  (response) =>
    response.writeHead(status, headers).end(body);

export const reset = (response) => response.socket.resetAndDestroy();
export const drop = (response) => response.socket.destroy();
export const hang = () => {};

/** Sends the headers and a part of the body, and holds the socket until the client lets go. */
export const endless = (status) => (response) => response.writeHead(status).write('part');

export const dropMidBody = (response) =>
  response
    .writeHead(200, { 'content-length': 100 })
    .write('part', () => setTimeout(drop, 5, response));

/** Reads each request whole, and then lets `respond(response, request, index)` answer it. */
export async function serveWith(respond) {
  const requests = [];
  const unfinished = new Set();
  const server = http.createServer((incoming, response) => {
    const chunks = [];
    unfinished.add(response);
    response.on('close', () => unfinished.delete(response));
    incoming.on('data', (chunk) => chunks.push(chunk));
    incoming.on('end', () => {
      const { method, url, headers } = incoming;
      const request = { method, url, headers, body: Buffer.concat(chunks).toString('latin1') };
      respond(response, request, requests.push(request) - 1);
    });
  });
  const bodies = () => requests.map(({ body }) => body);
  return {
    url: `http://${await listen(server)}`,
    requests,
    bodies,
    held: () => unfinished.size,
    server,
  };
}

/** Answers with each step in turn, a status or a function, and then repeats the last. */
export const serve = (...steps) =>
  serveWith((response, _, index) => {
    const step = steps[index] ?? steps.at(-1);
    (typeof step === 'number' ? reply(step) : step)(response);
  });

export async function serveBadCertificate() {
  const pem = readFileSync(join(__dirname, '../fixtures/self-signed.pem'));
  return `https://${await listen(https.createServer({ key: pem, cert: pem }))}`;
}

/** A loopback port that we have just closed. */
export async function deadUrl() {
  const { url, server } = await serve(200);
  await once(server.close(), 'close');
  return url;
}

export async function until(condition, patience = 25_000) {
  for (const end = Date.now() + patience; !(await condition()); await sleep(5)) {
    if (Date.now() > end) throw new Error(`Never came true: ${condition}`);
  }
}
