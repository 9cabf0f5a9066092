import { once } from 'node:events';
import {
  DelayedError,
  RateLimitError,
  UnrecoverableError,
  WaitingChildrenError,
  WaitingError,
} from 'bullmq';
import * as lib from 'retry-executor';
import { retryingProcessor } from 'retry-executor/bullmq';
import { httpErrors } from 'retry-executor/classifiers';
import { seeded } from '../../examples/support/seeded.mjs';
import version1 from '../fixtures/bullmq-job-v1.json';
import {
  alwaysThrows,
  named,
  never,
  quick,
  rejection,
  sleep,
  throwsInTurn,
} from '../support/operations';
import { node } from '../support/run';
import { until } from '../support/server';
import { client, ended, queue, reaches, redis, runJob, work, workers } from './support/queue';

const { CircuitBreaker, Executor, PermanentError, RetryableError, RetryBudget, States } = lib;

test('a throttle’s free retries are stored with the job, and spend neither a retry nor the budget', async () => {
  const refusals = Array.from({ length: 9 }, () => named('Limited', { status: 429 }));
  const budget = new RetryBudget({ minRetries: 2, ratio: 0 });
  const executor = quick(0).withThrottle(new lib.Throttle({ freeRetries: 2 }));
  for (const error of refusals.splice(0, 5)) await executor.executeSettled(alwaysThrows(error));
  const fn = throwsInTurn(...refusals);
  const job = await runJob(executor.withRetries(1).withBudget(budget), fn);
  expect([job.failedReason, fn.mock.calls.length, budget.snapshot().retries]).toEqual([
    'Limited happened',
    4,
    1,
  ]);
});

test('with httpErrors, a job whose processor returns a 410 response fails', async () => {
  const job = await runJob(
    quick().withClassifier(httpErrors),
    () => new Response('', { status: 410 }),
  );
  expect([job.failedReason, job.attemptsMade]).toEqual(['Request failed with status code 410', 1]);
});

test('a job that a custom guard rejects is delayed, and spends no retry', async () => {
  const [results, askedAt] = [[], []];
  const guard = {
    async acquire() {
      if (askedAt.push(Date.now()) === 1) {
        throw new lib.RejectedError('Closed', { retryAfter: 700 });
      }
      return { release: (result) => results.push(result) };
    },
  };
  const job = await runJob(quick(0).withGuard(guard), (_, { attempt }) => attempt);
  expect([job.returnvalue, results]).toEqual([1, ['success']]);
  expect(askedAt[1] - askedAt[0]).toBeGreaterThanOrEqual(700);
});

test('to a breaker, one bad job is one failure once another has succeeded', async () => {
  const breaker = new CircuitBreaker();
  await queue.add('bad', {});
  const good = await queue.add('good', {});
  work(
    quick(3).withDelay(100).withCircuitBreaker(breaker),
    ({ name }) => name === 'good' || Promise.reject('bad'),
  );
  await ended(good);
  await until(async () => await queue.getFailedCount());
  expect(breaker.snapshot()).toMatchObject({ calls: 2, failures: 1 });
});

describe('execute and the adapter give the same attempts and delays', () => {
  const five = new Executor().withRetries(5).withDelay(10);
  const rules = [
    { errorEquals: ['A', 'B'], baseDelay: 10, maxRetries: 2 },
    { errorEquals: 'C', baseDelay: 50 },
  ];
  const errors = (names) => [...names].map((name) => named(name));

  test.each([
    ['no failure', five, []],
    ['no retries', quick(0), errors('A')],
    ['zero delay', quick(3), errors('AAAA')],
    [
      'exponential, capped',
      five.withBackoff(lib.exponentialDelayBackoff(10)).withMaxDelay(50),
      errors('AAAAAA'),
    ],
    [
      'fibonacci, first at once',
      five.withBackoff(lib.fibonacciBackoff(10)).withFirstRetryNoDelay(),
      errors('AAAA'),
    ],
    [
      'decorrelated jitter',
      five.withBackoff(lib.decorrelatedJitterBackoff(5, 200)),
      errors('AAAA'),
    ],
    ['uniform jitter', five.withUniformJitter(9), errors('AAA')],
    ['full jitter', five.withDelay(50).withFullJitter(), errors('AAA')],
    [
      'a backoff that ends',
      five.withBackoff({ getDelay: ({ retryCount }) => (retryCount < 3 ? 5 : null) }),
      errors('AAAA'),
    ],
    [
      'a filter',
      five.withError('A').withErrorComparator(async ({ name }) => name === 'B'),
      errors('ABC'),
    ],
    ['a panic', five, ['text', new TypeError('bug')]],
    [
      'markers',
      five.withError('X'),
      [new RetryableError('a', { retryAfter: 40 }), new PermanentError('b')],
    ],
    [
      'a handler',
      five.withErrorHandler(async ({ name }) => (name === 'A' ? { retryAfter: 7 } : 'stop')),
      errors('AAB'),
    ],
    ['a broken handler', five.withErrorHandler(() => 5), errors('A')],
    ['first-error rules', new Executor().withRules(rules), errors('ACC')],
    ['each-error rules', new Executor().withRules(rules, { match: 'each-error' }), errors('ABCB')],
    ['polling', five.withResultComparator((attempt) => attempt < 3), []],
    ['a timeout', five.withRetries(2).withTimeout(30), [never, never, never]],
    [
      'a maximum duration',
      five.withBackoff(lib.sequenceBackoff([800, 1700])).withMaxDuration(2400),
      errors('AAA'),
    ],
    ['a deadline', five.withDeadline(700), [named('A'), never]],
  ])('%s', async (_, executor, steps) => {
    function traced() {
      const trace = [];
      const watched = executor
        .withRandom(seeded(7))
        .onRetry(({ attempt, delay }) => trace.push(['retry', attempt, delay]))
        .onSuccess(({ attempts }) => trace.push(['success', attempts]))
        .onGiveUp(({ attempts, stopReason, error }) =>
          trace.push([stopReason, attempts, String(error)]),
        );
      const fn = async ({ attempt, lastError }) => {
        trace.push(['attempt', attempt, lastError?.message ?? lastError]);
        const step = steps[attempt - 1];
        return step === never ? never() : step ? Promise.reject(step) : attempt;
      };
      return { trace, watched, fn };
    }
    const [local, queued] = [traced(), traced()];
    const { ok } = await local.watched.executeSettled(local.fn);
    const job = await runJob(queued.watched, (_job, context) => queued.fn(context));
    expect(queued.trace).toEqual(local.trace);
    expect(await job.getState()).toBe(ok ? 'completed' : 'failed');
  });
});

test.each([[null], [0], ['text'], [false], [[1, [2]]], [{ version: 9, attempts: 5 }]])(
  'the payload %j reaches every attempt, and stays in the job, unchanged',
  async (payload) => {
    const seen = [];
    const job = await runJob(
      quick().withDelay(5),
      (job, { attempt }) => seen.push(job.data) && attempt < 3 && Promise.reject('x'),
      payload,
    );
    expect([...seen, job.data]).toEqual(Array(4).fill(payload));
  },
);

test('the processor’s own updateData and progress are kept', async () => {
  const job = await runJob(
    quick(),
    async (job, { attempt }) => {
      await job.updateData({ steps: job.data.steps + 1 });
      await job.updateProgress(job.progress + 10);
      if (attempt < 3) throw 'x';
    },
    { steps: 0 },
  );
  expect([job.data, job.progress, job.attemptsMade]).toEqual([{ steps: 3 }, 30, 3]);
});

test.each([3_600_000, Number.MAX_SAFE_INTEGER])(
  'a wait of %d ms is in Redis, and holds no worker slot',
  async (delay) => {
    const processor = jest.fn((job) => job.data.fails && Promise.reject(new Error('down')));
    work(new Executor().withDelay(delay), processor, { concurrency: 1 });
    const waiting = await reaches(await queue.add('job', { fails: true }), 'delayed');
    await ended(await queue.add('job', {}));
    expect([waiting.delay, waiting.failedReason, processor.mock.calls.length]).toEqual([
      delay,
      'down',
      2,
    ]);
  },
);

test.each([
  [{ attempts: 9, backoff: { type: 'fixed', delay: 60_000 } }],
  [{ stackTraceLimit: 1 }],
  [{ priority: 3 }],
  [{}],
])(
  'giving up fails a job with %j for good, with the operation’s message and stack',
  async (options) => {
    const [error, onFailed] = [new Error('down'), jest.fn()];
    const fn = alwaysThrows(error);
    work(quick().withDelay(5), fn).on('failed', onFailed);
    const job = await reaches(await queue.add('job', {}, options), 'failed');
    expect([fn.mock.calls.length, job.failedReason, new Set(job.stacktrace)]).toEqual([
      3,
      'down',
      new Set([error.stack]),
    ]);
    expect(job.opts).toMatchObject(options);
    await until(() => onFailed.mock.calls.length);
    expect(onFailed.mock.calls.map(([, { cause }]) => cause)).toEqual([error]);
  },
);

test('the count survives a job that keeps no stack traces, and the list stays short', async () => {
  expect((await runJob(quick(), alwaysThrows('x'), {}, { stackTraceLimit: 0 })).attemptsMade).toBe(
    3,
  );
  await workers.pop().close();
  expect((await runJob(quick(30), alwaysThrows('x'))).stacktrace).toHaveLength(11);
});

test.each([
  [undefined, 'undefined'],
  ['', '""'],
  [new Error(''), 'Error'],
  [{ status: 1 }, '{"status":1}'],
])('a thrown %p is counted like any other', async (thrown, message) => {
  expect(await runJob(quick(), alwaysThrows(thrown))).toMatchObject({
    attemptsMade: 3,
    failedReason: message,
  });
});

test.each([
  ['failed', {}],
  ['failed', { resetAttemptsMade: true }],
  ['completed', {}],
  ['completed', { resetAttemptsMade: true }],
])('a manual retry of a %s job, with %j, starts afresh', async (state, options) => {
  const attempts = [];
  const job = await runJob(
    quick(1),
    (_, { attempt }) =>
      attempts.push(attempt) && (attempt < 2 || state === 'failed') && Promise.reject('x'),
  );
  await job.retry(state, options);
  await reaches(job, state);
  expect(attempts).toEqual([1, 2, 1, 2]);
});

test('a retry that is delivered after withMaxDuration does not start', async () => {
  const fn = alwaysThrows(new Error('down'));
  const worker = work(
    new Executor()
      .withDelay(300)
      .withMaxDuration(600)
      .onRetry(() => worker.pause(true)),
    fn,
  );
  const job = await reaches(await queue.add('job', {}), 'delayed');
  await workers.pop().close();
  await sleep(650);
  work(new Executor().withDelay(300).withMaxDuration(600), fn);
  expect([(await reaches(job, 'failed')).failedReason, fn.mock.calls.length]).toEqual(['down', 1]);
});

describe('BullMQ’s own errors', () => {
  test.each([
    ['DelayedError', (job) => job.moveToDelayed(Date.now() + 20, job.token), DelayedError],
    ['WaitingError', (job) => job.moveToWait(job.token), WaitingError],
    ['RateLimitError', () => queue.rateLimit(20), RateLimitError],
  ])('%s passes through, and spends no retry', async (_, move, ErrorClass) => {
    const attempts = [];
    const executor = quick(1).withErrorChannel();
    work(
      executor,
      async (job, { attempt }) => {
        if (attempts.push(attempt) === 1) throw 'x';
        if (attempts.length > 2) return;
        await move(job);
        throw new ErrorClass();
      },
      { limiter: { max: 100, duration: 10 } },
    );
    await reaches(await queue.add('job', {}), 'completed');
    expect([attempts, executor.errorChannel.drain()]).toEqual([[1, 2, 2], ['x']]);
  });

  test('WaitingChildrenError passes through', async () => {
    const order = [];
    await runJob(quick(0), async (job) => {
      if (order.push(job.name) > 1) return;
      await queue.add('child', {}, { parent: { id: job.id, queue: job.queueQualifiedName } });
      await job.moveToWaitingChildren(job.token);
      throw new WaitingChildrenError();
    });
    expect(order).toEqual(['job', 'child', 'job']);
  });

  test('UnrecoverableError is permanent, whatever a handler says', async () => {
    const job = await runJob(
      quick().withErrorHandler(() => 'retry'),
      alwaysThrows(new UnrecoverableError('never')),
    );
    expect(job).toMatchObject({ attemptsMade: 1, failedReason: 'never' });
  });

  test('worker.cancelJob aborts the attempt’s signal, and ends the job', async () => {
    const worker = work(quick(), (job, { signal }) => {
      setTimeout(() => worker.cancelJob(job.id, 'cancelled by hand'));
      return once(signal, 'abort').then(() => Promise.reject('x'));
    });
    expect(await ended(await queue.add('job', {}))).toMatchObject({
      attemptsMade: 1,
      failedReason: 'cancelled by hand',
    });
  });
});

describe('when the move to the delayed set fails', () => {
  test('a worker that has lost the lock writes nothing, and the job is delivered again', async () => {
    const [attempts, errors] = [[], []];
    work(
      quick(1),
      async (job, { attempt }) => {
        if (attempts.push(attempt) === 1) await client.del(`${queue.toKey(job.id)}:lock`);
        throw 'x';
      },
      { stalledInterval: 100 },
    ).on('error', (error) => errors.push(error.message));
    await reaches(await queue.add('job', {}), 'failed');
    expect([attempts, errors[0]]).toEqual([[1, 1, 2], expect.stringContaining('Missing lock')]);
  });

  test('for a passing reason, the worker makes the same move', async () => {
    const attempts = [];
    await runJob(quick(1).withDelay(5), (job, { attempt }) => {
      if (attempts.push(attempt) === 1) {
        jest.spyOn(job, 'moveToFailed').mockRejectedValueOnce(new Error('Connection is closed.'));
      }
      throw 'x';
    });
    expect(attempts).toEqual([1, 2]);
  });
});

describe('overload postpones a job, and spends no retry', () => {
  test('an open breaker', async () => {
    const [breaker, attempts] = [new CircuitBreaker({ resetAfter: 30 }), []];
    breaker.isolate();
    work(quick(1).withCircuitBreaker(breaker), (_, { attempt }) => {
      if (attempts.push(attempt) === 1) throw (breaker.isolate(), 'x');
    });
    const job = await queue.add('job', {});
    for (const deliveries of [1, 3]) {
      await until(async () => (await queue.getJob(job.id)).attemptsStarted >= deliveries);
      await sleep(300);
      expect(attempts).toEqual(deliveries === 1 ? [] : [1]);
      breaker.reset();
    }
    await reaches(job, 'completed');
    expect(attempts).toEqual([1, 2]);
  });

  test('an empty budget', async () => {
    const starts = [];
    const executor = quick(2).withBudget(new RetryBudget({ ratio: 0, minRetries: 1, window: 500 }));
    const job = await runJob(executor, (_, { attempt }) =>
      starts.push(Date.now()) < 3 ? Promise.reject('x') : attempt,
    );
    expect(job.returnvalue).toBe(3);
    expect(starts[2] - starts[1]).toBeGreaterThanOrEqual(495);
  });
});

describe('the stored format', () => {
  async function restore(fields) {
    const job = await queue.add('job', {});
    await client.hset(queue.toKey(job.id), fields);
    return job;
  }
  const rules = [{ errorEquals: 'A', baseDelay: 10, maxRetries: 3 }];
  const executor = new Executor()
    .withRetries(2)
    .withBackoff(lib.linearBackoff(10))
    .withUniformJitter(10)
    .withRules(rules, { match: 'each-error' });

  test('a job stored under version 1 carries on where it was', async () => {
    const [job, seen] = [await restore(version1), []];
    const fn = throwsInTurn(named('A'), named('B'), named('A'));
    const watched = executor
      .onRetry(({ attempt, delay }) => seen.push([attempt, delay]))
      .onGiveUp(({ attempts, elapsed }) =>
        seen.push([attempts, Math.abs(Math.max(Date.now() - 1798900000000, 0) - elapsed) < 100]),
      );
    work(watched, (job, context) => fn(job.data, String(context.lastError)));
    await reaches(job, 'failed');
    expect(fn.mock.calls[0]).toEqual([{ url: '/hook' }, 'B: B happened']);
    expect(seen).toEqual([
      [4, 45],
      [5, 25],
      [6, true],
    ]);
  });

  test('this release writes what that fixture holds', async () => {
    const stateIn = (stacktrace) =>
      JSON.parse(stacktrace.find((entry) => entry.startsWith('retry-executor:')).slice(15));
    const job = await runJob(
      executor.withRandom(() => 0.75),
      throwsInTurn(named('A'), named('A'), named('B')),
    );
    expect(stateIn(job.stacktrace)).toEqual({
      ...stateIn(JSON.parse(version1.stacktrace)),
      startedAt: expect.any(Number),
    });
  });

  test.each([
    ['version\\":1', 'version\\":2', 'unknown version 2'],
    ['"attempts\\":3', '"attempts\\":null', 'a counter is missing'],
    ['retry-executor:{', 'retry-executor:{{', 'JSON'],
  ])(
    'a state that cannot be read fails the job, which keeps its payload (%#)',
    async (from, to, message) => {
      const [stored, fn] = [
        await restore({ ...version1, stacktrace: version1.stacktrace.replace(from, to) }),
        jest.fn(),
      ];
      work(executor, fn);
      const job = await reaches(stored, 'failed');
      expect(job.failedReason).toMatch(new RegExp(`retry state cannot be read: .*${message}`));
      expect([job.data, job.stacktrace[0], fn.mock.calls]).toEqual([
        { url: '/hook' },
        expect.stringMatching(/^retry-executor:/),
        [],
      ]);
      await job.retry();
      await reaches(job, 'completed');
    },
  );
});

test('bad input is refused', async () => {
  expect(() => retryingProcessor(never)).toThrow(
    'retryingProcessor: executor: expected an Executor',
  );
  expect(() => retryingProcessor(quick().withCatch(States.ALL, never), never)).toThrow('no catch');
  expect(() => retryingProcessor(quick().withHedge(new lib.Hedge()), never)).toThrow('not hedge');
  expect(() => retryingProcessor(quick(), never, { key: 'host' })).toThrow('options.key');
  const keyed = quick().withBudget(lib.perKey(() => new RetryBudget()));
  expect(() => retryingProcessor(keyed, never)).toThrow('options.key: expected a function');
  expect(() => retryingProcessor(quick())).toThrow('retryingProcessor: processor');
  expect(
    (await rejection(retryingProcessor(quick(), never)({ data: {} }, 'token'))).message,
  ).toMatch('unsandboxed');
});

test('the example delivers its webhooks', async () => {
  const env = { ...process.env, REDIS_PORT: redis.connection.port };
  const stdout = await node(['examples/bullmq-webhooks.mjs'], { env });
  expect(stdout.split('\n').sort()).toEqual([
    '/flaky answered 503; retrying in 200 ms',
    '/flaky answered 503; retrying in 400 ms',
    '/flaky: delivered on attempt 3',
    '/gone: UnrecoverableError: /gone answered 410',
    '/steady: delivered on attempt 1',
  ]);
});
