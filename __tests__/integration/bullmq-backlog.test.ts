// A backlog rests while a gate is shut, drains after it, and no job fails unheard.
import { once } from 'node:events';
import { CircuitBreaker, Executor, perKey, RetryBudget, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { alwaysThrows, quick, sleep, throwsInTurn } from '../support/operations';
import { until } from '../support/server';
import { ended, queue, reaches, runJob, work, workers } from './support/queue';

const fill = (count, data = (index) => index) =>
  queue.addBulk(Array.from({ length: count }, (_, index) => ({ name: 'job', data: data(index) })));

const completed = (count) => until(async () => (await queue.getCompletedCount()) === count, 30_000);

/** A worker with 50 slots, which counts its deliveries. */
function busyWorker(executor, processor, options?) {
  const worker = work(executor, processor, { concurrency: 50, ...options });
  worker.deliveries = 0;
  return worker.on('active', () => worker.deliveries++);
}

test.each([
  ['at once', {}, 1],
  ['after its deposits have expired', { window: 200 }, 600],
])(
  'under a budget, jobs that each fail once and are retried %s are not postponed',
  async (_, options, delay) => {
    await fill(1000);
    const executor = new Executor().withDelay(delay).withBudget(new RetryBudget(options));
    const worker = busyWorker(executor, (_, { attempt }) =>
      attempt > 1 ? sleep(2) : Promise.reject('x'),
    );
    await completed(1000);
    expect(worker.deliveries).toBe(2000);
  },
);

test('behind an open breaker a backlog rests, however many probes fail, and then drains', async () => {
  await fill(1000);
  let [down, runs] = [true, 0];
  const breaker = new CircuitBreaker({ resetAfter: 100 });
  const worker = busyWorker(quick(1000).withDelay(1).withCircuitBreaker(breaker), async () => {
    runs++;
    await sleep(5);
    if (down) throw 'down';
  });
  await until(() => breaker.state !== 'closed');
  await sleep(500);
  const before = { runs, empty: worker.deliveries - runs };
  await until(() => runs >= before.runs + 10);
  expect([before.empty <= 100, worker.deliveries - runs <= before.empty + 1]).toEqual([true, true]);

  down = false;
  await completed(1000);
  expect([worker.concurrency, await queue.getFailedCount()]).toEqual([50, 0]);
});

test('jobs that are delivered while the probe runs resume when it closes the breaker', async () => {
  const breaker = new CircuitBreaker({ minimumCalls: 1, resetAfter: { getDelay: () => 60_000 } });
  const executor = quick().withCircuitBreaker(breaker);
  await executor.executeSettled(alwaysThrows('down'));
  const clock = performance.now.bind(performance);
  jest.spyOn(performance, 'now').mockImplementation(() => clock() + 60_000);
  await fill(200);
  busyWorker(executor, () => sleep(breaker.state === 'closed' ? 50 : 500));
  await until(async () => (await queue.getCompletedCount()) === 200, 5000);
});

test('a concurrency that the user sets during a rest stands', async () => {
  const breaker = new CircuitBreaker();
  breaker.isolate();
  await fill(100);
  const worker = busyWorker(quick().withCircuitBreaker(breaker), () => {});
  await until(() => worker.concurrency === 1);
  await sleep(200);
  worker.concurrency = 7;
  breaker.reset();
  await completed(100);
  expect(worker.concurrency).toBe(7);
});

describe.each(['close', 'pause'])(
  'worker.%s() returns while jobs are held, and loses none,',
  (stop) => {
    const isolated = () => {
      const breaker = new CircuitBreaker();
      breaker.isolate();
      return breaker;
    };

    test.each([
      ['by a breaker', () => quick().withCircuitBreaker(isolated())],
      ['by a throttle', () => quick().withThrottle(new Throttle({ rate: 1, per: 600_000 }))],
    ])('%s', async (_, executor) => {
      await fill(200);
      const worker = busyWorker(executor(), () => {});
      await until(() => worker.deliveries > 0);
      await sleep(300);
      expect(await Promise.race([worker[stop](), sleep(5000, 'still waiting')])).toBe(undefined);
      expect(await queue.getJobCounts('active', 'failed', 'delayed')).toEqual({
        active: 0,
        failed: 0,
        delayed: 0,
      });

      const attempts = new Set();
      busyWorker(quick(), (_, { attempt }) => void attempts.add(attempt));
      await completed(200);
      expect([...attempts]).toEqual([1]);
    });
  },
);

test('a throttle and a classifier get a backlog through a rate limit', async () => {
  await fill(300);
  let [tokens, last, requests] = [20, Date.now(), 0];
  const executor = new Executor()
    .withRetries(3)
    .withClassifier(httpErrors)
    .withThrottle(new Throttle());
  busyWorker(executor, async () => {
    [tokens, last] = [Math.min(tokens + (Date.now() - last) / 10, 100), Date.now()];
    requests++;
    if (tokens < 1) throw { status: 429, headers: { 'retry-after': '1' } };
    await sleep(20, tokens--);
  });
  await completed(300);
  expect([requests > 300, requests < 400]).toEqual([true, true]);
});

test.each([
  [
    'breakers',
    quick(5)
      .withDelay(1)
      .withCircuitBreaker(perKey(() => new CircuitBreaker({ resetAfter: 600_000 }))),
  ],
  [
    'throttles',
    quick(5).withThrottle(
      perKey((key) => new Throttle(key === 'bad' ? { rate: 1, per: 600_000 } : {})),
    ),
  ],
])(
  'with perKey %s, one host that is held back does not hold back the others',
  async (_, executor) => {
    await fill(400, (index) => (index % 2 ? 'good' : 'bad'));
    const seen = [];
    const watched = executor.onSuccess(({ key, meta }) => seen.push([key, meta.data]));
    const worker = busyWorker(watched, ({ data }) => data === 'bad' && Promise.reject('down'), {
      key: ({ data }) => data,
    });
    await completed(200);
    expect([new Set(seen.flat()), worker.concurrency]).toEqual([new Set(['good']), 50]);
  },
);

describe('with maxStartedAttempts', () => {
  test('a job that runs out of starts is heard to fail', async () => {
    const [onGiveUp, fn] = [jest.fn(), alwaysThrows(new Error('down'))];
    const failed = once(work(quick(9).onGiveUp(onGiveUp), fn, { maxStartedAttempts: 2 }), 'failed');
    await queue.add('job', {});
    expect([(await failed)[1].message, fn.mock.calls.length]).toEqual(['down', 2]);
    expect(onGiveUp.mock.calls).toMatchObject([[{ stopReason: 'exhausted', attempts: 2 }]]);
  });

  test('a job never fails for being postponed', async () => {
    const breakers = perKey(() => new CircuitBreaker({ resetAfter: 10 }));
    breakers.get('host').isolate();
    const worker = busyWorker(quick().withCircuitBreaker(breakers), () => 1, {
      maxStartedAttempts: 1,
      key: () => 'host',
    });
    const job = await queue.add('job', {});
    await until(() => worker.deliveries >= 3);
    breakers.get('host').reset();
    expect(await (await ended(job)).getState()).toBe('completed');
  });
});

test('a job that its processor discards is heard to fail', async () => {
  const onGiveUp = jest.fn();
  const discarding = (job) => {
    // BullMQ 6 has dropped the method, which did just this.
    if (job.discard) job.discard();
    else job.discarded = true;
    throw new Error('down');
  };
  const failed = once(work(quick().onGiveUp(onGiveUp), discarding), 'failed');
  await queue.add('job', {});
  expect([(await failed)[1].message, onGiveUp.mock.calls.length]).toEqual(['down', 1]);
});

const untilCancelled = ({ signal }) =>
  once(signal, 'abort').then(() => Promise.reject(new Error('cancelled')));

test('jobs that are cancelled for a shutdown run again, with no retry spent', async () => {
  const onGiveUp = jest.fn();
  const processor = jest.fn((_, context) => untilCancelled(context));
  const worker = busyWorker(quick(0).onGiveUp(onGiveUp), processor);
  await fill(5);
  await until(() => processor.mock.calls.length === 5);
  await worker.cancelAllJobs('shutdown');
  await workers.pop().close();

  const attempts = [];
  work(quick(0), (_, { attempt }) => void attempts.push(attempt));
  await completed(5);
  expect([attempts, onGiveUp.mock.calls]).toEqual([[1, 1, 1, 1, 1], []]);
});

test.each([
  ['(...args)', (...args) => untilCancelled(args[1])],
  ['(job, ...rest)', (_job, ...rest) => untilCancelled(rest[0])],
  ['(job, context = {})', (_job, context = {}) => untilCancelled(context)],
])('a processor declared as %s can be cancelled', async (_, processor) => {
  const worker = busyWorker(quick(), processor);
  const job = await queue.add('job', {});
  await until(() => worker.cancelJob(job.id, 'by hand'));
  expect((await reaches(job, 'failed')).failedReason).toBe('by hand');
});

test.each(['retry-executor: no', 'retry-executor:{"version":9}'])(
  'a thrown %p is not read as stored state',
  async (text) => {
    const job = await runJob(quick(), throwsInTurn(text, text));
    expect([job.returnvalue, job.attemptsMade]).toEqual(['done', 3]);
  },
);

test('a job pays its cost to the throttle', async () => {
  const throttle = new Throttle({ limits: [{ rate: 100, per: 600_000, unit: 'tokens' }] });
  work(quick().withThrottle(throttle), () => 'done', { cost: (job) => job.data });
  await ended(await queue.add('job', { tokens: 30 }));
  expect(throttle.snapshot().quotas.tokens.remaining).toBe(70);
});

test('after a shutdown, a running job ends and a queued one is handed back for another worker', async () => {
  const [shutdown, throttle, runs] = [
    new AbortController(),
    new Throttle({ rate: 1, per: 600_000 }),
    [],
  ];
  const processor = async ({ data }, { attempt, signal }) => {
    runs.push([data, attempt]);
    await until(() => shutdown.signal.aborted);
    return signal.aborted;
  };
  const jobs = await fill(2);
  const worker = busyWorker(
    quick().withThrottle(throttle).withShutdown(shutdown.signal),
    processor,
  );
  await until(() => throttle.snapshot().queued);
  shutdown.abort();
  await reaches(jobs[1], 'delayed', 'waiting');
  expect((await ended(jobs[0])).returnvalue).toBe(false);
  await worker.close();

  work(quick(), processor);
  await completed(2);
  expect(runs).toEqual([
    [0, 1],
    [1, 1],
  ]);
});
