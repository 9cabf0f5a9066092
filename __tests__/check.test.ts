import * as lib from 'retry-executor';

const executor = new lib.Executor();
const fn = () => {};
const circular = {};
circular.self = circular;

function thrownBy(call) {
  try {
    call();
  } catch (error) {
    return `${error.name}: ${error.message}`;
  }
  return 'nothing';
}

test('a message names the setting, what it takes and the value', () => {
  expect(thrownBy(() => executor.withRetries('3'))).toBe(
    'TypeError: withRetries: expected a whole number ≥ 0 or Infinity, got "3"',
  );
});

describe.each([
  ['withRetries', [-1, 1.5, NaN], [0, Infinity]],
  ['withMaxDuration', [-1, NaN], [0, Infinity]],
  ['withTimeout', [0, -1, NaN], [0.5, Infinity]],
  ['withDeadline', [0, -1, NaN], [0.5, Infinity]],
  ['withDelay', [-1, NaN, Infinity], [0]],
  ['withMinDelay', [-1, NaN, Infinity], [0]],
  ['withMaxDelay', [-1, NaN], [0, Infinity]],
  ['withFixedJitter', [-1, NaN, Infinity], [0]],
  ['withRandomJitter', [-1, NaN, Infinity], [0]],
  ['withUniformJitter', [-1, NaN, Infinity], [0]],
  ['withProportionalJitter', [-0.1, 5, NaN], [0, 1]],
  ['previewDelays', [-1, 1.5, Infinity], [0]],
])('%s', (method, outOfRange, valid) => {
  test.each(outOfRange)('refuses %p', (value) => {
    expect(thrownBy(() => executor[method](value))).toMatch(
      new RegExp(`^RangeError: ${method}: expected .+, got ${value}$`),
    );
  });

  test.each([
    ['3'],
    [null],
    [true],
    [{}],
    [[1]],
    [circular],
    [3n],
    [Symbol('3')],
    [Object.create(null)],
  ])('refuses what is no number (%#)', (value) => {
    expect(thrownBy(() => executor[method](value))).toMatch(`TypeError: ${method}: expected`);
  });

  test.each(valid)('takes %p', (value) => {
    expect(thrownBy(() => executor[method](value))).toBe('nothing');
  });
});

test.each([
  'execute',
  'executeSettled',
  'wrap',
  'withBackoff',
  'withRandom',
  'withClassifier',
  'withErrorComparator',
  'withResultComparator',
  'withErrorHandler',
  'withBudget',
  'withCircuitBreaker',
  'withThrottle',
  'withHedge',
  'withName',
  'withObserver',
  'onRetry',
  'onSuccess',
  'onGiveUp',
])('%s refuses a number and a missing argument', (method) => {
  expect(thrownBy(() => executor[method](42))).toMatch(new RegExp(`^TypeError: ${method}: .+ 42$`));
  expect(thrownBy(() => executor[method]())).toMatch(new RegExp(`^TypeError: ${method}: `));
});

test.each([
  [
    () => new lib.Executor({ retries: 3 }),
    /new Executor: expected no arguments, got {"retries":3}/,
  ],
  [() => executor.execute(fn, { singal: 1 }), /execute: options\.singal: .* signal, got 1/],
  [() => executor.execute(fn, new AbortController().signal), /execute: options\./],
  [() => executor.execute(fn, { signal: new AbortController() }), /options\.signal: .*AbortSignal/],
  [
    () => executor.executeSettled(fn, null),
    /executeSettled: options: expected an object, got null/,
  ],
  [() => executor.withBackoff(lib.fixedDelayBackoff), /withBackoff: expected a Backoff/],
  [() => executor.withError(() => true), /withError: .*errorWhere/],
  [() => executor.withError([]), /withError: .*got \[\]/],
  [() => executor.withError(''), /withError: expected a name or one of States, got ""/],
  [() => executor.withError(['A', 'States.All']), /withError\[1\]: .*"States.All"/],
  [() => executor.withErrorHandler('A'), /withErrorHandler: expected a function/],
  [() => executor.withErrorHandler(RangeError), /withErrorHandler: expected a handler/],
  [() => executor.withErrorHandler(0.5, fn), /withErrorHandler: .*got 0.5/],
  [() => executor.withError(), /withError: .*got undefined/],
  [() => executor.execute(fn, { key: 7 }), /execute: options\.key: expected a string, got 7/],
  [() => executor.withBudget(new lib.CircuitBreaker()), /withBudget: expected a RetryBudget/],
  [() => executor.withName(''), /withName: .*""/],
  [() => executor.withObserver({ onRetry: fn, onSucess: fn }), /withObserver\.onSucess/],
  [
    () => executor.withObserver({ onRetry: 1 }),
    /withObserver\.onRetry: expected a function, got 1/,
  ],
  [() => executor.withErrorChannel({ capacity: 0 }), /withErrorChannel: capacity: .*got 0/],
  [() => executor.withErrorChannel({ size: 1 }), /withErrorChannel: options\.size/],
  [() => executor.errorChannel, /withErrorChannel/],
  [() => lib.errorWhere('x'), /errorWhere: expected a function, got "x"/],
  [() => new lib.RetryableError('x', { retryAfter: -1 }), /RetryableError: retryAfter: .*-1/],
  [() => new lib.RetryableError('x', { after: 1 }), /RetryableError: options\.after/],
  [() => lib.fixedDelayBackoff(-1), /fixedDelayBackoff: delay: .*-1/],
  [() => lib.exponentialDelayBackoff(0), /exponentialDelayBackoff: delay: .*got 0/],
  [() => lib.exponentialDelayBackoff(Infinity), /exponentialDelayBackoff: delay: .*Infinity/],
  [() => lib.exponentialDelayBackoff(1, 0.5), /exponentialDelayBackoff: multiplier: .*0.5/],
  [() => lib.fibonacciBackoff(0), /fibonacciBackoff: delay: .*got 0/],
  [() => lib.linearBackoff(-1, 1), /linearBackoff: delay: .*-1/],
  [() => lib.linearBackoff(1, -1), /linearBackoff: step: .*-1/],
  [() => lib.uniformRandomBackoff(NaN), /uniformRandomBackoff: max: .*NaN/],
  [() => lib.boundedDelayBackoff(-1, 4), /boundedDelayBackoff: min: .*-1/],
  [() => lib.boundedDelayBackoff(5, 4), /boundedDelayBackoff: max: .*≥ 5, got 4/],
  [() => lib.decorrelatedJitterBackoff(0, 4), /decorrelatedJitterBackoff: base: .*got 0/],
  [() => lib.decorrelatedJitterBackoff(5, 4), /decorrelatedJitterBackoff: cap: .*≥ 5, got 4/],
  [() => lib.sequenceBackoff([]), /sequenceBackoff: expected at least one delay, got \[\]/],
  [() => lib.sequenceBackoff(5), /sequenceBackoff: delays: expected an array, got 5/],
  [() => lib.sequenceBackoff([1, '2']), /sequenceBackoff: delays\[1\]: .*"2"/],
])('a mistake throws where it is written (%#)', (call, message) => {
  expect(call).toThrow(message);
});

test('undefined means omitted', async () => {
  expect(await executor.execute(() => 1, { signal: undefined })).toBe(1);
  expect(await executor.execute(() => 1, { signal: null })).toBe(1);
  expect(executor.withErrorChannel({ capacity: undefined }).errorChannel.dropped).toBe(0);
  const doubling = executor.withRetries(2).withBackoff(lib.exponentialDelayBackoff(1, undefined));
  expect(doubling.withObserver({ onRetry: fn, onGiveUp: undefined }).previewDelays()).toEqual([
    1, 2,
  ]);
});
