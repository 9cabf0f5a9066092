import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { promisify } from 'node:util';
import grpc from '@grpc/grpc-js';
import { grpcErrors } from '../../../dist/classifiers.mjs';
import { observeCall, report } from './observe.mjs';

const same = (bytes) => bytes;
const method = {
  path: '/test/Call',
  requestStream: false,
  responseStream: false,
  requestDeserialize: same,
  responseSerialize: same,
};

const failing =
  (code, pushback) =>
  ({ answer }) => {
    const metadata = new grpc.Metadata();
    if (pushback) metadata.set('grpc-retry-pushback-ms', pushback);
    answer({ code, details: 'no', metadata });
  };

const SCENARIOS = {
  invalid: failing(grpc.status.INVALID_ARGUMENT),
  pushback: failing(grpc.status.RESOURCE_EXHAUSTED, '50'),
  negativePushback: failing(grpc.status.UNAVAILABLE, '-1'),
  unavailable: failing(grpc.status.UNAVAILABLE),
  dropped: ({ drop }) => drop(),
  cut({ call, drop }) {
    call.sendMetadata(new grpc.Metadata());
    setTimeout(drop, 20);
  },
  timeout() {},
  abort: ({ cancel }) => cancel(),
};

await report(SCENARIOS, async (respond) => {
  let [requests, sent, socket] = [0];
  const server = new grpc.Server();
  server.addService(
    { call: method },
    {
      call(call, answer) {
        requests++;
        respond({ call, answer, drop: () => socket.destroy(), cancel: () => sent.cancel() });
      },
    },
  );
  const port = await promisify(server.bindAsync).call(
    server,
    '127.0.0.1:0',
    grpc.ServerCredentials.createInsecure(),
  );
  // In between, so that a scenario can cut the connection.
  const relay = createServer((incoming) => {
    socket = incoming.on('error', () => {});
    incoming.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(incoming);
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');

  const options = { 'grpc.enable_retries': 0, 'grpc.enable_http_proxy': 0 };
  const client = new grpc.Client(
    `127.0.0.1:${relay.address().port}`,
    grpc.credentials.createInsecure(),
    options,
  );
  const seen = await observeCall(
    grpcErrors,
    () =>
      new Promise((resolve, reject) => {
        const deadline = Date.now() + 1000;
        sent = client.makeUnaryRequest(
          method.path,
          same,
          same,
          Buffer.from('hi'),
          { deadline },
          (error) => (error ? reject(error) : resolve()),
        );
      }),
  );
  return { ...seen, requests };
});
