// What we abandon, we close, quietly and at once. What we hand back stays whole.
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { Agent, createServer } from 'node:http';
import { PassThrough, Readable } from 'node:stream';
import { retryStream } from 'retry-executor';
import { axiosWith, fetchWith } from '../support/clients';
import { collectGarbageFully } from '../support/garbage';
import { never, quick, rejection, sleep } from '../support/operations';
import { node } from '../support/run';
import { endless, hang, serve, until } from '../support/server';

describe('a clone that a callback made', () => {
  const reading = async (response) => (await response.clone().text()) === 'again';

  test.each([
    ['shouldRetry', 503, { shouldRetry: ({ response }) => reading(response) }],
    ['a result comparator', 200, { executor: quick().withResultComparator(reading) }],
  ])(
    'in %s does not take the caller’s body with it when it is collected',
    async (_, status, options) => {
      const response = await fetchWith(options)((await serve(status)).url);
      await collectGarbageFully();
      expect(await response.text()).toBe(`status ${status}`);
    },
  );

  test('and never read does not hold the socket of a discarded response', async () => {
    const [server, kept] = [await serve(endless(503), 200), []];
    await fetchWith({ shouldRetry: ({ response }) => kept.push(response.clone()) })(server.url);
    await until(() => server.held() === 0);
  });
});

test('a Request with a streamed body is passed through, so cancelling reaches its source', async () => {
  const cancel = jest.fn();
  const request = new Request('http://127.0.0.1/', {
    method: 'PUT',
    body: new ReadableStream({ cancel }),
    duplex: 'half',
  });
  const given = async (input) => (void input.body.cancel('enough'), new Response());
  await fetchWith({ fetch: given })(request);
  expect(cancel.mock.calls).toEqual([['enough']]);
});

describe('an upload that the server has stopped reading', () => {
  let server, url, httpAgent;
  beforeEach(async () => {
    server = createServer((request, response) => {
      request.once('data', () => request.pause());
      response.writeHead(503, { 'content-length': 0 }).flushHeaders();
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    url = `http://127.0.0.1:${server.address().port}`;
    httpAgent = new Agent({ keepAlive: true, maxSockets: 1 });
  });
  afterEach(() => {
    httpAgent.destroy();
    server.close().closeAllConnections();
  });
  const isIdle = () => Object.keys(httpAgent.sockets).length === 0;

  test.each([0, 5])(
    'frees its socket, the last one too (maxRedirects %d)',
    async (maxRedirects) => {
      const onRetry = jest.fn();
      const api = axiosWith({ httpAgent, maxRedirects }, { onRetry });
      expect((await rejection(api.put(url, Buffer.alloc(30e6)))).status).toBe(503);
      expect(onRetry).toHaveBeenCalledTimes(3);
      await until(isIdle);
    },
  );

  test('closes its source', async () => {
    const source = new Readable({ read: () => source.push(Buffer.alloc(1e5)) });
    await rejection(axiosWith({ httpAgent, maxRedirects: 0 }).put(url, source));
    await until(() => isIdle() && source.destroyed);
  });
});

test('an upload that a timeout abandons has its source closed', async () => {
  const source = new PassThrough();
  const api = axiosWith({}, { executor: quick().withTimeout(50) });
  await rejection(api.put((await serve(hang)).url, source));
  await until(() => source.destroyed);
});

test.each([
  ['retryStream', 'retryStream(executor, { open }).next()'],
  ['execute', 'executor.execute(open)'],
])(
  'in %s, a file stream that opens after its timeout does not end the process',
  async (_, call) => {
    const script = `const { Executor, retryStream } = require('retry-executor');
    const executor = new Executor().withRetries(0).withTimeout(5);
    const open = ({ signal }) =>
      events.once(signal, 'abort').then(() => fs.createReadStream(process.execPath, { signal }));
    ${call}.catch(({ name }) => console.log(name));`;
    expect(await node(['--eval', script])).toBe('TimeoutError');
  },
);

test('execute closes a stream or a response that comes too late, but no socket', async () => {
  const [cancel, file, socket] = [jest.fn(), createReadStream(__filename), new PassThrough()];
  for (const late of [
    new Response(new ReadableStream({ cancel })),
    new ReadableStream({ cancel }),
    file,
    socket,
  ]) {
    let arrive;
    await rejection(
      quick(0)
        .withTimeout(1)
        .execute(() => new Promise((resolve) => (arrive = resolve))),
    );
    arrive(late);
  }
  await sleep(0);
  expect([cancel.mock.calls.length, file.destroyed, socket.destroyed]).toEqual([2, true, false]);
});

describe('a stream’s source is closed', () => {
  test.each([[undefined], [new Error('enough')]])(
    'when its reader is destroyed during a read (%#)',
    async (error) => {
      const source = new Readable({ objectMode: true, read() {} });
      const reader = Readable.from(retryStream(quick(), { open: () => source }));
      source.push(1);
      await once(
        reader.on('error', () => {}),
        'data',
      );
      await sleep(5);
      reader.destroy(error);
      await until(() => source.destroyed && reader.closed);
    },
  );

  test('and return() does not wait for one that is stuck, nor for a delay', async () => {
    const signals = [];
    const stuck = retryStream(quick(), { open: ({ signal }) => signals.push(signal) && never() });
    const waiting = retryStream(quick().withDelay(60_000), { open: () => Promise.reject('down') });
    for (const stream of [stuck, waiting]) {
      const read = stream.next();
      await sleep(5);
      expect(await Promise.all([stream.return(), read])).toEqual(Array(2).fill({ done: true }));
    }
    expect(signals[0].aborted).toBe(true);
  });

  test('when it is a web stream that times out', async () => {
    const cancel = jest.fn();
    await rejection(
      retryStream(quick(0).withTimeout(5), { open: () => new ReadableStream({ cancel }) }).next(),
    );
    expect(cancel).toHaveBeenCalledTimes(1);
  });
});
