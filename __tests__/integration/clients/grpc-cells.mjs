import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import grpc from '@grpc/grpc-js';
import { grpcErrors } from '../../../dist/classifiers.mjs';
import { grpcClient, startGrpc } from '../support/grpc.mjs';
import { observeCall, report } from './observe.mjs';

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
  const port = await startGrpc(grpc, (call, answer) => {
    requests++;
    respond({ call, answer, drop: () => socket.destroy(), cancel: () => sent.cancel() });
  });
  // In between, so that a scenario can cut the connection.
  const relay = createServer((incoming) => {
    socket = incoming.on('error', () => {});
    incoming.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(incoming);
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');

  const send = grpcClient(grpc, relay.address().port, { 'grpc.enable_retries': 0 });
  const seen = await observeCall(
    grpcErrors,
    () =>
      new Promise((resolve, reject) => {
        const deadline = Date.now() + 1000;
        sent = send(Buffer.from('hi'), { deadline }, (error) =>
          error ? reject(error) : resolve(),
        );
      }),
  );
  return { ...seen, requests };
});
