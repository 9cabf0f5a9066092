// One unary method that carries raw bytes, for a server and a client from the grpc-js that is given.
import { promisify } from 'node:util';

const same = (bytes) => bytes;
const path = '/test.Service/Call';

export async function startGrpc(grpc, call, options) {
  const server = new grpc.Server(options);
  const method = { path, requestDeserialize: same, responseSerialize: same };
  server.addService({ call: method }, { call });
  return promisify(server.bindAsync).call(
    server,
    '127.0.0.1:0',
    grpc.ServerCredentials.createInsecure(),
  );
}

/** Gives `send(bytes, options, callback)`, as a generated client has. */
export function grpcClient(grpc, port, options, parse = same) {
  const client = new grpc.Client(`127.0.0.1:${port}`, grpc.credentials.createInsecure(), {
    'grpc.enable_http_proxy': 0,
    ...options,
  });
  return (bytes, options, callback) =>
    client.makeUnaryRequest(path, same, parse, bytes, options, callback);
}
