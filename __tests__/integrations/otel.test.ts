import { context, metrics, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from '@opentelemetry/sdk-metrics';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { CircuitBreaker, Hedge, perKey, RetryBudget, Throttle } from 'retry-executor';
import { observeGuards, otelObserver } from 'retry-executor/otel';
import {
  alwaysThrows,
  named,
  never,
  play,
  quick,
  sleep,
  throwsInTurn,
} from '../support/operations';

const busy = named('BusyError', { message: 'https://secret.example/?token=1' });

function meters() {
  const exporter = new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE);
  const meterProvider = new MeterProvider({
    readers: [new PeriodicExportingMetricReader({ exporter })],
  });
  async function read() {
    await meterProvider.shutdown();
    const [scope] = exporter.getMetrics().at(-1).scopeMetrics;
    return Object.fromEntries(
      scope.metrics.map(({ descriptor, dataPoints }) => [
        `${descriptor.name} ${descriptor.unit}`,
        dataPoints.map(({ attributes, value }) => [attributes, value]),
      ]),
    );
  }
  return { meterProvider, read };
}

afterEach(() => {
  metrics.disable();
  context.disable();
});

test('records counters and a delay histogram, with no error text', async () => {
  const { meterProvider, read } = meters();
  const executor = quick()
    .withDelay(2)
    .withName('db')
    .withObserver(otelObserver({ meterProvider }));
  await play(executor, throwsInTurn(busy));
  await play(executor, alwaysThrows(busy));
  jest.useRealTimers();

  const failure = { 'retry_executor.name': 'db', 'error.type': 'BusyError' };
  const succeeded = { 'retry_executor.name': 'db', 'retry_executor.outcome': 'success' };
  const exhausted = { ...failure, 'retry_executor.outcome': 'exhausted' };
  expect(await read()).toEqual({
    'retry_executor.executions {execution}': [
      [succeeded, 1],
      [exhausted, 1],
    ],
    'retry_executor.attempts {attempt}': [
      [succeeded, 2],
      [exhausted, 3],
    ],
    'retry_executor.execution.duration s': [
      [succeeded, expect.objectContaining({ count: 1, sum: 0.002 })],
      [exhausted, expect.objectContaining({ count: 1, sum: 0.004 })],
    ],
    'retry_executor.retries {retry}': [[failure, 3]],
    'retry_executor.retry.delay s': [
      [failure, expect.objectContaining({ count: 3, min: 0.002, max: 0.002 })],
    ],
  });
});

test('finds a global provider that is registered later, and keeps data out of error.type', async () => {
  const executor = quick(4).withObserver(otelObserver());
  await executor.execute(throwsInTurn(busy));
  const { meterProvider, read } = meters();
  metrics.setGlobalMeterProvider(meterProvider);
  await executor.execute(
    throwsInTurn('user 17', { name: 'Alice' }, named('order 5 failed'), undefined),
  );
  expect((await read())['retry_executor.retries {retry}']).toEqual([
    [{ 'error.type': '_OTHER' }, 4],
  ]);
});

test('adds an event for each retry to the span that is active', async () => {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  const exporter = new InMemorySpanExporter();
  const tracer = new BasicTracerProvider({
    spanProcessors: [new SimpleSpanProcessor(exporter)],
  }).getTracer('test');
  const executor = quick().withDelay(2).withObserver(otelObserver());
  const traced = (name, fn) =>
    tracer.startActiveSpan(name, async () => {
      await executor.execute(fn);
      trace.getActiveSpan().end();
    });
  await Promise.all([
    traced('once', throwsInTurn(busy)),
    traced('twice', throwsInTurn(busy, busy)),
  ]);

  const event = (attempt) => [
    'retry_executor.retry',
    {
      'error.type': 'BusyError',
      'retry_executor.attempt': attempt,
      'retry_executor.retry.delay': 0.002,
    },
  ];
  const spans = exporter
    .getFinishedSpans()
    .map(({ name, events }) => [name, events.map((e) => [e.name, e.attributes])]);
  expect(Object.fromEntries(spans)).toEqual({ once: [event(1)], twice: [event(1), event(2)] });
});

test('refuses bad options', () => {
  expect(() => otelObserver({ meter: 1 })).toThrow('otelObserver: options.meter');
  expect(() => otelObserver({ meterProvider: {} })).toThrow('otelObserver: meterProvider');
});

test('error.type is a class with no name of its own, or a status; hedges count, and keys do not', async () => {
  class DbError extends Error {}
  const { meterProvider, read } = meters();
  const executor = quick().withObserver(otelObserver({ meterProvider }));
  const unavailable = named('AxiosError', { response: { status: 503, headers: {} } });
  await executor.execute(throwsInTurn(new DbError(), unavailable), { key: 'tenant', meta: 7 });
  await executor.withHedge(new Hedge({ after: 1 })).execute(({ hedged }) => hedged || never());
  expect(await read()).toMatchObject({
    'retry_executor.retries {retry}': [
      [{ 'error.type': 'DbError' }, 1],
      [{ 'error.type': '503' }, 1],
    ],
    'retry_executor.hedges {hedge}': [[{}, 1]],
  });
});

describe('observeGuards', () => {
  const of = (guard, more?) => ({ 'retry_executor.guard': guard, ...more });

  test('shows throttles and breakers, and sums a perKey', async () => {
    jest.useFakeTimers({ doNotFake: ['Date', 'hrtime', 'nextTick'] });
    const { meterProvider, read } = meters();
    const hosts = perKey(() => new Throttle({ concurrency: 1, rate: 120, per: 60_000 }));
    const payments = perKey(() => new CircuitBreaker());
    observeGuards({ hosts, payments, idle: new Throttle({ learn: false }) }, { meterProvider });
    const executor = quick().withThrottle(hosts);
    for (const key of 'aab') void executor.execute(() => sleep(2000), { key });
    for (const key of 'ab') void executor.execute(never, { key });
    payments.get('a').isolate();
    payments.get('b');
    await jest.advanceTimersByTimeAsync(2000);
    jest.useRealTimers();

    const state = (state, count) => [of('payments', { 'retry_executor.state': state }), count];
    expect(await read()).toMatchObject({
      'retry_executor.throttle.running {attempt}': [
        [of('hosts'), 2],
        [of('idle'), 0],
      ],
      'retry_executor.throttle.queued {attempt}': [
        [of('hosts'), 1],
        [of('idle'), 0],
      ],
      'retry_executor.throttle.concurrency {attempt}': [[of('hosts'), 2]],
      'retry_executor.throttle.rate {attempt}/s': [[of('hosts'), 4]],
      'retry_executor.throttle.pause s': [
        [of('hosts'), 0],
        [of('idle'), 0],
      ],
      'retry_executor.throttle.held {throttle}': expect.arrayContaining([
        [of('hosts', { 'retry_executor.held_by': 'concurrency' }), 1],
        [of('hosts', { 'retry_executor.held_by': 'rate' }), 0],
      ]),
      'retry_executor.throttle.wait s': [[of('hosts'), { count: 4, sum: 4 }]],
      'retry_executor.breaker.state {breaker}': [
        state('closed', 1),
        state('open', 1),
        state('half-open', 0),
      ],
      'retry_executor.breaker.override {breaker}': [
        [of('payments', { 'retry_executor.override': 'isolated' }), 1],
        [of('payments', { 'retry_executor.override': 'disabled' }), 0],
      ],
    });
  });

  test('shows a budget, and nothing of what has been removed', async () => {
    const { meterProvider, read } = meters();
    const [removed, budget] = [perKey(() => new Throttle()), new RetryBudget({ minRetries: 3 })];
    observeGuards({ budget }, { meterProvider });
    observeGuards({ removed }, { meterProvider })();
    await quick(1)
      .withThrottle(removed)
      .withBudget(budget)
      .executeSettled(alwaysThrows('x'), { key: 'a' });
    expect(await read()).toEqual({
      'retry_executor.budget.retries_left {retry}': [[of('budget'), 2]],
    });
  });

  test.each([
    [[{ slow: new Hedge() }], /guards\.slow: expected a Throttle/],
    [[{ missing: undefined }], /guards\.missing: .*undefined/],
    [[new Throttle()], /observeGuards: guards: expected an object of guards by name/],
    [[{}, { meter: 1 }], /observeGuards: options\.meter/],
  ])('refuses bad input (%#)', (args, message) => {
    expect(() => observeGuards(...args)).toThrow(message);
  });
});

test('error.type is the code of a system error, and the class of one that pg has named', async () => {
  class DatabaseError extends Error {
    name = 'error';
    code = '40001';
  }
  const { meterProvider, read } = meters();
  const refused = named('Error', { code: 'ECONNREFUSED' });
  await quick()
    .withObserver(otelObserver({ meterProvider }))
    .execute(throwsInTurn(new DatabaseError(), refused));
  expect((await read())['retry_executor.retries {retry}']).toEqual([
    [{ 'error.type': 'DatabaseError' }, 1],
    [{ 'error.type': 'ECONNREFUSED' }, 1],
  ]);
});
