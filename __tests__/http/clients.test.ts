import { getEventListeners } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { CircuitBreaker, Executor, RetryBudget } from 'retry-executor';
import { CLIENTS } from '../support/clients';
import { collectGarbage } from '../support/garbage';
import { never, quick, rejection, sleep } from '../support/operations';
import {
  deadUrl,
  drop,
  endless,
  hang,
  reply,
  reset,
  serve,
  serveBadCertificate,
  until,
} from '../support/server';

const post = { method: 'POST', body: 'pay 10' };
const keyed = { ...post, headers: { 'IDEMPOTENCY-key': 'order-1' } };
const cancellation = { name: expect.stringMatching(/^(AbortError|CanceledError)$/) };

describe.each(CLIENTS)('%s', (_, create) => {
  /** The status, or 'error', and the delays of the retries that were made. */
  async function outcome(url, init?, options?) {
    const delays = [];
    const send = create({ onRetry: (_attempt, _error, delay) => delays.push(delay), ...options });
    const result = await send(url, init).then(
      ({ status }) => status,
      () => 'error',
    );
    return [result, delays.length];
  }

  describe('what is retried', () => {
    test.each([408, 429, 500, 502, 503, 504])('status %d is', async (status) => {
      expect(await outcome((await serve(status, 200)).url)).toEqual([200, 1]);
    });

    test.each([201, 400, 401, 404, 409, 501])('status %d is not', async (status) => {
      expect(await outcome((await serve(status, 200)).url)).toEqual([status, 0]);
    });

    test.each([
      ['reset', reset],
      ['closed', drop],
    ])('a socket %s before the headers is', async (_, step) => {
      expect(await outcome((await serve(step, 200)).url)).toEqual([200, 1]);
    });

    test('a refused connection is, three times by default', async () => {
      expect(await outcome(await deadUrl())).toEqual(['error', 3]);
    });

    test('an attempt that times out is, and its socket is freed', async () => {
      const server = await serve(hang, 200);
      expect(await outcome(server.url, {}, { executor: quick().withTimeout(1500) })).toEqual([
        200, 1,
      ]);
      await until(() => server.held() === 0);
    });

    test('a bad certificate, a bad URL, an unknown scheme and a redirect loop are not', async () => {
      const loop = await serve(reply(302, { location: '/' }));
      for (const url of [await serveBadCertificate(), 'not a url', 'foo://bar', loop.url]) {
        expect([url, await outcome(url)]).toEqual([url, ['error', 0]]);
      }
    });

    test('always 503 gives the last response, readable', async () => {
      const server = await serve(503, 503, 503, reply(503, {}, 'the fourth'));
      const { status, stream } = await create()(server.url);
      expect([status, await text(stream)]).toEqual([503, 'the fourth']);
    });

    test('retryableStatusCodes replaces the list', async () => {
      const server = await serve(202, 404, 503);
      expect(await outcome(server.url, {}, { retryableStatusCodes: [202, 404] })).toEqual([503, 2]);
    });

    test('shouldRetry replaces the test, within the count', async () => {
      const shouldRetry = async (error) => error.response?.status === 400;
      expect(await outcome((await serve(400)).url, {}, { shouldRetry })).toEqual([400, 3]);
      expect(await outcome((await serve(503)).url, {}, { shouldRetry })).toEqual([503, 0]);
      expect(await outcome((await serve(drop)).url, {}, { shouldRetry })).toEqual(['error', 0]);
    });

    test('an executor’s filters and handlers narrow it, and never widen it', async () => {
      const narrow = quick().withErrorComparator((error) => error.response.status === 502);
      expect(await outcome((await serve(502, 503)).url, {}, { executor: narrow })).toEqual([
        503, 1,
      ]);
      const eager = { executor: quick().withErrorHandler(() => 'retry') };
      expect(await outcome((await serve(404)).url, {}, eager)).toEqual([404, 0]);
      expect(await outcome((await serve(503)).url, post, eager)).toEqual([503, 0]);
    });

    test('an executor can poll, but not by repeating a write', async () => {
      const executor = quick().withResultComparator(({ status }) => status !== 200);
      const server = await serve(endless(202), 404);
      expect(await outcome(server.url, {}, { executor })).toEqual([404, 1]);
      await until(() => server.held() === 0);
      expect(await outcome((await serve(202)).url, post, { executor })).toEqual(['error', 0]);
    });
  });

  describe('a write', () => {
    test.each([
      ['dropped', drop],
      ['answered 500', 500],
      ['answered 503', 503],
      ['timed out', hang],
    ])('that was %s is applied once, whatever shouldRetry says', async (_, step) => {
      const server = await serve(step, 200);
      await outcome(server.url, post, {
        shouldRetry: () => true,
        executor: quick().withTimeout(1500),
      });
      expect(server.bodies()).toEqual(['pay 10']);
    });

    test.each([
      ['carries a key', keyed, drop, {}],
      ['was answered 429', { ...post, method: 'PATCH' }, 429, {}],
      ['was answered 429 with redirects off', { ...post, follow: false }, 429, {}],
      ['is idempotent', { ...post, method: 'put' }, drop, {}],
      ['is listed in methods', post, drop, { methods: ['pOst'] }],
    ])('is re-sent if it %s', async (_, init, step, options) => {
      const server = await serve(step, 200);
      expect(await outcome(server.url, init, options)).toEqual([200, 1]);
      expect(server.bodies()).toEqual(['pay 10', 'pay 10']);
    });

    test('is not re-sent for an empty key, or when methods leaves it out', async () => {
      const { url } = await serve(503);
      expect(await outcome(url, { ...post, headers: { 'Idempotency-Key': ' ' } })).toEqual([
        503, 0,
      ]);
      expect(await outcome(url, { method: 'DELETE' }, { methods: ['GET'] })).toEqual([503, 0]);
    });

    test('is re-sent if it is known never to have left, and only then', async () => {
      expect(await outcome(await deadUrl(), { ...post, follow: false })).toEqual(['error', 3]);
      expect(await outcome((await serve(drop)).url, { ...post, follow: false })).toEqual([
        'error',
        0,
      ]);
    });

    test('is not re-sent when a redirect led to a dead port', async () => {
      const server = await serve(reply(303, { location: await deadUrl() }));
      expect(await outcome(server.url, post)).toEqual(['error', 0]);
    });

    test('is not re-sent when the server redirected to itself and went down', async () => {
      const { url, server } = await serve((response) => {
        server.close();
        reply(303, { location: '/receipt', connection: 'close' })(response);
      });
      expect(await outcome(url, post)).toEqual(['error', 0]);
    });

    test('is not re-sent when a redirect led to a 429', async () => {
      const server = await serve(reply(303, { location: '/' }), 429, 200);
      expect(await outcome(server.url, post)).toEqual([429, 0]);
    });
  });

  describe('a body', () => {
    test.each([
      ['a string', () => 'a=1'],
      ['bytes', () => Buffer.from('a=1')],
      ['an ArrayBuffer', () => new TextEncoder().encode('a=1').buffer],
      ['a Blob', () => new Blob(['a=1'])],
      ['URLSearchParams', () => new URLSearchParams({ a: '1' })],
    ])('that is %s is re-sent byte for byte', async (_, body) => {
      const server = await serve(503, 503, 200);
      await outcome(server.url, { method: 'PUT', body: body() });
      expect(server.bodies()).toEqual(['a=1', 'a=1', 'a=1']);
      expect(server.requests[2].headers).toEqual(server.requests[0].headers);
    });

    test('that is FormData is re-sent whole', async () => {
      const [server, body] = [await serve(503, 200), new FormData()];
      body.append('file', new Blob(['contents']), 'a.txt');
      await outcome(server.url, { method: 'PUT', body });
      const [first, second] = server.requests.map(({ body, headers }) =>
        body.replaceAll(headers['content-type'].split('boundary=')[1], ''),
      );
      expect(first).toMatch(/filename="a.txt".*contents/s);
      expect(second).toBe(first);
    });

    test('that is a stream is sent once, and the caller gets the 503', async () => {
      const server = await serve(503, 200);
      const init = { method: 'PUT', body: Readable.from([Buffer.from('upload')]) };
      expect(await outcome(server.url, init, { shouldRetry: () => true })).toEqual([503, 0]);
      expect(server.bodies()).toEqual(['upload']);
    });
  });

  describe('a server’s hint', () => {
    const date = 'Sun, 06 Nov 1994 08:49:37 GMT';

    test.each([
      [{ 'Retry-After': '2' }, 2000],
      [{ 'Retry-After': '60' }, 60_000],
      [{ 'Retry-After': '0' }, 100],
      [{ 'Retry-After': '2', 'Retry-After-Ms': '150.5' }, 151],
      [{ 'Retry-After': '2', 'Retry-After-Ms': '-150' }, 2000],
      [{ 'Retry-After-Ms': '150ms' }, 100],
      [{ 'Retry-After': date.replace(':37', ':42'), Date: date }, 5000],
      [{ 'Retry-After': date, Date: 'broken' }, 100],
      [{ 'Retry-After': '1.5' }, 1500],
    ])('%j makes the delay %d', async (headers, expected) => {
      const controller = new AbortController();
      jest.spyOn(Math, 'random').mockReturnValue(0);
      const send = create({
        retryDelay: 100,
        onRetry: (_attempt, _error, delay) => controller.abort(delay),
      });
      await rejection(send((await serve(reply(429, headers))).url, { signal: controller.signal }));
      expect(controller.signal.reason).toBe(expected);
    });

    test.each([
      ['maxRetryAfter', '61', {}],
      ['a lower maxRetryAfter', '2', { maxRetryAfter: 1000 }],
      ['any number', '9'.repeat(400), {}],
      ['the deadline', '30', { executor: quick().withDeadline(20_000) }],
    ])('longer than %s gives the 429 at once', async (_, hint, options) => {
      const server = await serve(reply(429, { 'Retry-After': hint }));
      const { status, stream } = await create(options)(server.url);
      expect([status, await text(stream), server.requests.length]).toEqual([429, 'status 429', 1]);
    });
  });

  describe('sockets', () => {
    test('a discarded response is freed during the wait', async () => {
      const [server, controller] = [await serve(endless(503)), new AbortController()];
      const error = rejection(
        create({ retryDelay: 60_000 })(server.url, { signal: controller.signal }),
      );
      await until(() => server.requests.length === 1 && server.held() === 0);
      controller.abort();
      expect(await error).toMatchObject(cancellation);
    });

    test('a response stays whole when its wait overruns withMaxDuration', async () => {
      const executor = quick().withDelay(5).withMaxDuration(10_000);
      const overrun = () =>
        jest.spyOn(performance, 'now').mockReturnValue(performance.now() + 20_000);
      const { stream } = await create({ executor, onRetry: overrun })((await serve(503)).url);
      expect(await text(stream)).toBe('status 503');
    });

    test('under withMaxDuration it is freed before the next attempt', async () => {
      const server = await serve(endless(503), 200);
      expect(await outcome(server.url, {}, { executor: quick().withMaxDuration(10_000) })).toEqual([
        200, 1,
      ]);
      await until(() => server.held() === 0);
    });

    test.each(['shouldRetry', 'beforeRetry'])(
      'a %s that throws is a fault, and frees it',
      async (option) => {
        const server = await serve(endless(503));
        const error = await rejection(
          create({ [option]: async () => Promise.reject('bug') })(server.url),
        );
        expect(error.errors).toMatchObject(['bug', { response: { status: 503 } }]);
        await until(() => server.held() === 0);
      },
    );
  });

  describe.each([
    ['without time limits', quick()],
    ['with a timeout', quick().withTimeout(10_000)],
  ])('abort, %s,', (_, executor) => {
    test('beforehand sends nothing', async () => {
      const server = await serve(200);
      expect(
        await rejection(create({ executor })(server.url, { signal: AbortSignal.abort() })),
      ).toMatchObject(cancellation);
      expect(server.requests).toEqual([]);
    });

    test('in flight ends the request', async () => {
      const controller = new AbortController();
      const server = await serve(() => controller.abort());
      expect(
        await rejection(create({ executor })(server.url, { signal: controller.signal })),
      ).toMatchObject(cancellation);
      await until(() => server.held() === 0);
      expect(server.requests).toHaveLength(1);
    });

    test('interrupts beforeRetry', async () => {
      const controller = new AbortController();
      const send = create({ executor, beforeRetry: () => (controller.abort(), never()) });
      expect(
        await rejection(send((await serve(503)).url, { signal: controller.signal })),
      ).toMatchObject(cancellation);
    });

    test.each([200, 503])('ends the reading of a returned %d', async (status) => {
      const [server, controller] = [await serve(503, endless(status)), new AbortController()];
      // axios itself lets go of the signal when it rejects, so have it resolve.
      const init = { signal: controller.signal, validateStatus: null };
      const { stream } = await create({ executor })(server.url, init);
      const reading = rejection(text(stream));
      await sleep(5);
      controller.abort();
      expect(await reading).toMatchObject(cancellation);
      await until(() => server.held() === 0);
    });
  });

  test('bodies read under a timeout leave no listener on the caller’s signal', async () => {
    const [server, { signal }] = [await serve(503, 200), new AbortController()];
    const send = create({ executor: quick().withDelay(1).withTimeout(10_000) });
    const read = async () => text((await send(server.url, { signal })).stream);
    for (let request = 0; request < 15; request++) await read();
    expect(getEventListeners(signal, 'abort').length).toBeLessThanOrEqual(1);
    server.server.closeAllConnections();
    await until(() => (collectGarbage(), getEventListeners(signal, 'abort').length === 0));
  });

  describe('callbacks', () => {
    test('onRetry gets the attempt, the error and the delay', async () => {
      const onRetry = jest.fn();
      await create({ onRetry, retryDelay: 2, exponentialBackoff: true })((await serve(503)).url);
      const failed = { message: 'Request failed with status code 503', response: { status: 503 } };
      expect(onRetry.mock.calls).toMatchObject([
        [1, failed, 2],
        [2, failed, 4],
        [3, failed, 8],
      ]);
    });

    test('beforeRetry is awaited, and changes the next attempt’s headers and URL', async () => {
      const [first, second] = [await serve(503), await serve(503, 200)];
      const beforeRetry = async (request, error) => {
        await sleep(1);
        request.url = `${second.url}/moved`;
        request.headers.set(
          'x-tries',
          `${request.headers.get('x-tries')},${error.response.status}`,
        );
      };
      await create({ beforeRetry })(first.url, {
        method: 'PUT',
        body: 'same',
        headers: { 'x-tries': 'a' },
      });
      expect(second.requests).toMatchObject([
        { url: '/moved', method: 'PUT', body: 'same', headers: { 'x-tries': 'a,503' } },
        { url: '/moved', method: 'PUT', body: 'same', headers: { 'x-tries': 'a,503,503' } },
      ]);
    });
  });

  describe('through the executor', () => {
    test('observers hear a failing status as a failure, with its reason', async () => {
      const ends = [];
      const executor = quick(1)
        .onSuccess(() => ends.push('success'))
        .onGiveUp(({ stopReason }) => ends.push(stopReason));
      for (const step of [200, 404, 503, reply(503, { 'retry-after': '99' })]) {
        await outcome((await serve(step)).url, {}, { executor });
      }
      expect(ends).toEqual(['success', 'not-retryable', 'exhausted', 'out-of-time']);
    });

    test('a budget refuses retries, and the caller gets the response', async () => {
      const executor = quick(5).withBudget(new RetryBudget({ minRetries: 2 }));
      expect(await outcome((await serve(503)).url, {}, { executor })).toEqual([503, 2]);
    });

    test('a breaker ignores 404s, and counts 503s even where they may not be re-sent', async () => {
      const breaker = new CircuitBreaker({ window: 2, minimumCalls: 2, failureRate: 1 });
      const send = create({ executor: new Executor().withCircuitBreaker(breaker) });
      const server = await serve(404, 404, 503, 503);
      const states = [];
      for (let request = 0; request < 4; request++) {
        states.push((await send(server.url, post)) && breaker.state);
      }
      expect(states).toEqual(['closed', 'closed', 'closed', 'open']);
      expect(await rejection(send(server.url))).toMatchObject({ name: 'CircuitOpenError' });
      expect(server.requests).toHaveLength(4);
    });
  });
});
