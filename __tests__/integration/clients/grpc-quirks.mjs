import { promisify } from 'node:util';
import { create, createFileRegistry } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import { createClient } from '@connectrpc/connect';
import { createGrpcTransport } from '@connectrpc/connect-node';
import grpc from '@grpc/grpc-js';
import { grpcErrors } from '../../../dist/classifiers.mjs';
import { CircuitBreaker } from '../../../dist/index.mjs';
import { grpcClient, startGrpc } from '../support/grpc.mjs';
import { startProxy } from '../support/proxy.mjs';
import { freePort } from '../support/redis.mjs';
import { once, report } from './observe.mjs';

const rpc = once.withRetries(3).withClassifier(grpcErrors);

const file = create(FileDescriptorProtoSchema, {
  name: 'test.proto',
  package: 'test',
  syntax: 'proto3',
  messageType: [{ name: 'Empty' }],
  service: [
    {
      name: 'Service',
      method: [{ name: 'Call', inputType: '.test.Empty', outputType: '.test.Empty' }],
    },
  ],
});
const service = createFileRegistry(file, () => {}).getService('test.Service');
const viaConnect = (port) => () =>
  createClient(service, createGrpcTransport({ baseUrl: `http://127.0.0.1:${port}` })).call({});

function viaGrpcJs(port, options, parse) {
  const send = promisify(grpcClient(grpc, port, options, parse));
  return () => send(Buffer.alloc(2000), { deadline: Date.now() + 500 });
}

/** The kind of the failure, and how often the handler ran. */
const outcome =
  (handler, connect, { executor = () => rpc, ...serverOptions } = {}) =>
  async () => {
    let runs = 0;
    const port = await startGrpc(grpc, (_, answer) => (runs++, handler(answer)), serverOptions);
    const { error } = await executor().executeSettled(await connect(port));
    return [grpcErrors(error)?.kind ?? 'unknown', runs];
  };

const succeed = (answer) => answer(null, Buffer.alloc(2000));
const failWith =
  (code, details = 'no') =>
  (answer) =>
    answer({ code, details });
const atMostOnce = { executor: () => rpc.withAtMostOnce() };

await report({
  'a reply that cannot be parsed': outcome(succeed, (port) =>
    viaGrpcJs(port, {}, () => JSON.parse('{')),
  ),
  'a request over the send limit': outcome(succeed, (port) =>
    viaGrpcJs(port, { 'grpc.max_send_message_length': 100 }),
  ),
  'a request that decompresses to too much': outcome(
    succeed,
    (port) =>
      viaGrpcJs(port, { 'grpc.default_compression_algorithm': grpc.compressionAlgorithms.gzip }),
    { 'grpc.max_receive_message_length': 500 },
  ),
  'a write past its deadline, at most once': outcome(() => {}, viaGrpcJs, atMostOnce),
  'Connect: INVALID_ARGUMENT': outcome(failWith(grpc.status.INVALID_ARGUMENT), viaConnect),
  'Connect: RESOURCE_EXHAUSTED': outcome(failWith(grpc.status.RESOURCE_EXHAUSTED), viaConnect),
  async 'Connect: a lost reply, at most once'() {
    let proxy;
    const connect = async (port) => viaConnect((proxy = await startProxy(port, () => ({}))).port);
    return outcome(() => proxy.refuseFor(1), connect, atMostOnce)();
  },
  async 'Connect: a refused connection, at most once'() {
    return (await atMostOnce.executor().executeSettled(viaConnect(await freePort()))).attempts;
  },
  async 'a handler that writes and passes on a refused connection, at most once'() {
    const downstream = viaGrpcJs(await freePort());
    return outcome((answer) => downstream().catch(answer), viaGrpcJs, atMostOnce)();
  },
  async 'the same, to Connect'() {
    const downstream = viaGrpcJs(await freePort());
    return outcome((answer) => downstream().catch(answer), viaConnect, atMostOnce)();
  },
  async 'a refused connection, at most once'() {
    return (await atMostOnce.executor().executeSettled(viaGrpcJs(await freePort()))).attempts;
  },
  'a reply that is too large for connect-go, at most once': outcome(
    failWith(grpc.status.RESOURCE_EXHAUSTED, 'message size 2000 exceeds sendMaxBytes 100'),
    viaGrpcJs,
    atMostOnce,
  ),
  'the same in other words': outcome(
    failWith(
      grpc.status.RESOURCE_EXHAUSTED,
      'Sending message exceeds the maximum configured message size.',
    ),
    viaGrpcJs,
    atMostOnce,
  ),
  async 'refusals with a negative pushback'() {
    const metadata = new grpc.Metadata();
    metadata.set('grpc-retry-pushback-ms', '-1');
    const send = viaGrpcJs(
      await startGrpc(grpc, (_, answer) => answer({ code: grpc.status.UNAVAILABLE, metadata })),
    );
    const [breaker, attempts] = [new CircuitBreaker(), new Set()];
    for (let call = 0; call < 200; call++) {
      attempts.add((await rpc.withCircuitBreaker(breaker).executeSettled(send)).attempts);
    }
    return { attempts: [...attempts], breaker: breaker.state };
  },
});
