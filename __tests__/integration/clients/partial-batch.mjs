// 2,500 items through the real DynamoDB client, against a table that takes 500 writes a second.
import { json } from 'node:stream/consumers';
import { BatchWriteItemCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { httpErrors } from '../../../dist/classifiers.mjs';
import {
  CircuitBreaker,
  Executor,
  exponentialDelayBackoff,
  retryBatch,
  retryEach,
  Throttle,
} from '../../../dist/index.mjs';
import { serve } from '../../../examples/support/serve.mjs';
import { tokenBucket } from '../../simulation/limiters.mjs';

const [ITEMS, RATE, BURST] = [2500, 500, 100];

const [capacity, stored] = [tokenBucket(RATE, BURST), []];
let partialAnswers = 0;
const server = await serve(async (request, response) => {
  const writes = (await json(request)).RequestItems.table;
  const left = writes.filter((write) => {
    if (capacity.waitAt(performance.now())) return true;
    capacity.take(performance.now());
    return !stored.push(write.PutRequest.Item.id.S);
  });
  const reply = (status, body) =>
    response
      .writeHead(status, { 'content-type': 'application/x-amz-json-1.0' })
      .end(JSON.stringify(body));
  if (left.length === writes.length) {
    return reply(400, {
      __type: 'com.amazonaws.dynamodb.v20120810#ProvisionedThroughputExceededException',
    });
  }
  partialAnswers += Math.sign(left.length);
  reply(200, { UnprocessedItems: left.length ? { table: left } : {} });
});

const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };
const dynamo = new DynamoDBClient({
  endpoint: server.url,
  region: 'us-east-1',
  maxAttempts: 1,
  credentials,
});
const [breaker, breakerStates] = [new CircuitBreaker(), []];
breaker.onStateChange((state) => breakerStates.push(state));
const executor = new Executor()
  .withRetries(8)
  .withBackoff(exponentialDelayBackoff(50, 2))
  .withFullJitter()
  .withClassifier(httpErrors)
  .withThrottle(new Throttle())
  .withCircuitBreaker(breaker);

async function send(table, { signal }) {
  const command = new BatchWriteItemCommand({ RequestItems: { table } });
  const { UnprocessedItems } = await dynamo.send(command, { abortSignal: signal });
  return UnprocessedItems?.table ?? [];
}

const writeOf = (id) => ({ PutRequest: { Item: { id: { S: String(id) } } } });
const chunks = Array.from({ length: ITEMS / 25 }, (_, chunk) =>
  Array.from({ length: 25 }, (_, index) => writeOf(25 * chunk + index)),
);
const [start, failures] = [performance.now(), []];
for await (const end of retryEach(new Executor().withRetries(0), chunks, (chunk) =>
  retryBatch(executor, chunk, send),
)) {
  if (!end.ok) failures.push(String(end.error));
}
const time = (performance.now() - start) / ((1000 * (ITEMS - BURST)) / RATE);
dynamo.destroy();
server.close();
console.log(
  JSON.stringify({
    writes: stored.length,
    items: new Set(stored).size,
    failures,
    breakerStates,
    partialAnswers,
    time,
  }),
);
