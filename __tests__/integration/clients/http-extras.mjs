import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http2 from 'node:http2';
import { createServer } from 'node:net';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Gaxios } from 'gaxios';
import got from 'got';
import ky from 'ky';
import { http, HttpResponse } from 'msw';
import { setupServer } from 'msw/node';
import undici from 'undici';
import { createRetryableAxiosInstance } from '../../../dist/axios.mjs';
import { httpErrors } from '../../../dist/classifiers.mjs';
import { createRetryableFetch } from '../../../dist/http.mjs';
import { serve } from '../../../examples/support/serve.mjs';
import { observe, observeHttp, report } from './observe.mjs';
import { SDKS } from './sdks.mjs';

async function answering(status, headers, body, run) {
  const bodies = [];
  const server = await serve(async (request, response) => {
    bodies.push(await text(request));
    if (status) response.writeHead(status, headers).end(body);
    else response.socket.destroy();
  });
  return { ...(await run(server.url)), bodies };
}

const viaSdk = (name, status, body, headers) => async () => {
  const run = (url) => observeHttp(httpErrors, () => SDKS[name](url, {}));
  const { kind, bodies } = await answering(
    status,
    { 'content-type': 'application/json', ...headers },
    body,
    run,
  );
  return [kind, bodies.length];
};

const uploading = (send) => async () => {
  const bodies = [];
  for (const status of [503, undefined]) {
    const body = Readable.from([Buffer.from('upload')]);
    const run = (url) => observeHttp(httpErrors, () => send(url, body));
    bodies.push((await answering(status, {}, '', run)).bodies);
  }
  return bodies;
};

const viaFetch = (url, init, fetch) =>
  observe(httpErrors, (executor) => createRetryableFetch({ executor, fetch })(url, init));

const viaAxios = (config) =>
  observe(httpErrors, (executor) =>
    createRetryableAxiosInstance({ proxy: false }, { executor })(config),
  );

const pem = readFileSync(new URL('../../fixtures/self-signed.pem', import.meta.url));
const trusting = { rejectUnauthorized: false };

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `https://127.0.0.1:${server.address().port}`;
}

const overHttp2 = (method, onStream) => async () => {
  const server = http2.createSecureServer({ key: pem, cert: pem });
  const url = await listening(
    server.on('stream', (stream) => onStream(stream.on('error', () => {}))),
  );
  const dispatcher = new undici.Agent({ allowH2: true, connect: trusting });
  const seen = [
    await viaFetch(url, { method, dispatcher, redirect: 'manual' }, undici.fetch),
    await viaAxios({ url, method, httpVersion: 2, http2Options: trusting }),
  ];
  return seen.map(({ delay }) => delay !== undefined);
};

await report({
  dynamoThrottle: viaSdk(
    'dynamodb',
    400,
    '{"__type":"com.amazonaws.dynamodb.v20120810#ProvisionedThroughputExceededException"}',
  ),
  s3SlowDown: viaSdk('s3', 503, '<Error><Code>SlowDown</Code></Error>', {
    'content-type': 'application/xml',
  }),
  awsProxyPage: viaSdk('dynamodb', 502, '<html>'),
  stripeProxyPage: viaSdk('stripe', 502, '<html>'),
  stripeSaysNo: viaSdk('stripe', 500, '{"error":{}}', { 'stripe-should-retry': 'false' }),
  openaiQuota: viaSdk('openai', 429, '{"error":{"message":"no","code":"insufficient_quota"}}'),
  aiQuota: viaSdk('ai', 429, '{"error":{"message":"no","code":"insufficient_quota"}}'),
  githubLimit: viaSdk('octokit', 403, '{}', { 'x-ratelimit-remaining': '0' }),

  gotUpload: uploading((url, body) => got.put(url, { body, retry: { limit: 0 } })),
  gotResolvingUpload: uploading((url, body) =>
    got.put(url, { body, retry: { limit: 0 }, throwHttpErrors: false }),
  ),
  gaxiosUpload: uploading((url, body) =>
    new Gaxios().request({ url, method: 'PUT', body, retry: false }),
  ),
  gaxiosDataUpload: uploading((url, data) =>
    new Gaxios().request({ url, method: 'PUT', data, retry: false }),
  ),
  kyText: async () =>
    (
      await answering(503, {}, '', (url) =>
        observeHttp(httpErrors, () => ky.put(url, { body: 'text', retry: 0 })),
      )
    ).bodies,

  undiciRequest: async () =>
    (
      await answering(503, {}, '', (url) =>
        viaFetch(
          new undici.Request(url, { method: 'PUT', body: 'whole' }),
          undefined,
          undici.fetch,
        ),
      )
    ).bodies,

  async closedInHandshake() {
    const url = await listening(createServer((socket) => socket.once('data', () => socket.end())));
    const seen = [
      await viaFetch(url, { method: 'POST', redirect: 'manual' }),
      await viaFetch(url, { method: 'POST' }),
      await viaAxios({ url, method: 'POST' }),
    ];
    return seen.map(({ delay }) => delay !== undefined);
  },
  postRefusedStream: overHttp2('POST', (stream) =>
    stream.close(http2.constants.NGHTTP2_REFUSED_STREAM),
  ),
  postReset: overHttp2('POST', (stream) => stream.close(http2.constants.NGHTTP2_INTERNAL_ERROR)),
  getReset: overHttp2('GET', (stream) => stream.close(http2.constants.NGHTTP2_INTERNAL_ERROR)),
  getGoaway: overHttp2('GET', (stream) =>
    stream.session.goaway(http2.constants.NGHTTP2_INTERNAL_ERROR),
  ),

  async msw() {
    // msw needs this, which Node 20 lacks.
    Promise.withResolvers ??= () => {
      const parts = {};
      parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
      return parts;
    };
    const url = (await serve(() => {})).url;
    setupServer(http.get(url, () => HttpResponse.error())).listen();
    return [await viaFetch(url), await viaAxios({ url })];
  },
});
