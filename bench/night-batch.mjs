// A million rows over real sockets, through a rate limit, two outages and runs of bad rows.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { Agent, createServer, get } from 'node:http';
import { httpErrors } from '../dist/classifiers.mjs';
import { CircuitBreaker, Executor, retryEach, Throttle } from '../dist/index.mjs';
import { heap } from './heap.mjs';

const [ROWS, PER_SECOND] = [1_000_000, 10_000];
const BAD_RUNS = [
  [0, 100],
  [300_000, 300_500],
  [800_000, 802_000],
];
/** The first refuses connections, and the second answers 503. */
const OUTAGES = [
  { atRow: 200_000, lasts: 15_000 },
  { atRow: 600_000, lasts: 30_000 },
];

const isBad = (row) => BAD_RUNS.some(([from, to]) => row >= from && row < to);

async function serve() {
  let [tokens, last, downUntil, outages] = [0, 0, 0, 0];
  const server = createServer((request, response) => {
    const [row, now, outage] = [Number(request.url.slice(1)), performance.now(), OUTAGES[outages]];
    if (row >= outage?.atRow) {
      if (outages++) downUntil = now + outage.lasts;
      else return goAwayFor(outage.lasts);
    }
    [tokens, last] = [Math.min(tokens + ((now - last) * PER_SECOND) / 1000, PER_SECOND / 10), now];
    if (now < downUntil) response.statusCode = 503;
    else if (tokens < 1) response.statusCode = 429;
    else [tokens, response.statusCode] = [tokens - 1, isBad(row) ? 500 : 200];
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  function goAwayFor(ms) {
    server.close().closeAllConnections();
    setTimeout(() => server.listen(port, '127.0.0.1'), ms);
  }
  process.send(port);
}

async function runBatch() {
  const server = fork(import.meta.filename, ['serve']);
  const [[port], agent] = [await once(server, 'message'), new Agent({ keepAlive: true })];
  let refused = 0;
  async function send(row) {
    const [response] = await once(
      get({ host: '127.0.0.1', port, path: `/${row}`, agent }),
      'response',
    );
    await once(response.resume(), 'end');
    if (response.statusCode === 429) refused++;
    if (response.statusCode !== 200) throw { status: response.statusCode };
  }
  function* rows() {
    for (let row = 0; row < ROWS; row++) yield row;
  }
  const executor = new Executor()
    .withRetries(3)
    .withClassifier(httpErrors)
    .withThrottle(new Throttle())
    .withCircuitBreaker(new CircuitBreaker());

  const [before, start] = [heap(), performance.now()];
  let [grown, lost, ended] = [0, 0, 0];
  const sampling = setInterval(() => (grown = Math.max(grown, heap() - before)), 2000);
  for await (const { ok, item } of retryEach(executor, rows(), send)) {
    ended++;
    if (!ok && !isBad(item)) lost++;
  }
  clearInterval(sampling);
  server.kill();
  console.log(
    JSON.stringify({ ended, lost, refused, grown, seconds: (performance.now() - start) / 1000 }),
  );
}

await (process.argv[2] === 'serve' ? serve() : runBatch());
