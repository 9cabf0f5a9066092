import fc from 'fast-check';
import * as lib from 'retry-executor';
import { alwaysThrows, play } from '../support/operations';
import { seeded } from '../../examples/support/seeded.mjs';

const { Backoff, Executor, exponentialDelayBackoff } = lib;
const five = new Executor().withRetries(5);
const doubling = five.withBackoff(exponentialDelayBackoff(100));
const drawing =
  (...draws) =>
  () =>
    draws.shift();
const draws = () => drawing(0, 0.25, 0.5, 0.75, 0.9999999);

test.each([
  ['fixedDelayBackoff', [7], [7, 7, 7, 7, 7]],
  ['fixedDelayBackoff', [0], [0, 0, 0, 0, 0]],
  ['exponentialDelayBackoff', [100], [100, 200, 400, 800, 1600]],
  ['exponentialDelayBackoff', [100, 1.1], [100, 110, 121, 133, 146]],
  ['exponentialDelayBackoff', [100, 1], [100, 100, 100, 100, 100]],
  ['fibonacciBackoff', [10], [10, 10, 20, 30, 50]],
  ['linearBackoff', [10], [10, 20, 30, 40, 50]],
  ['linearBackoff', [10, 1], [10, 11, 12, 13, 14]],
  ['uniformRandomBackoff', [100], [0, 25, 50, 75, 100]],
  ['boundedDelayBackoff', [100, 200], [100, 125, 150, 175, 200]],
  ['decorrelatedJitterBackoff', [100, 1000], [100, 150, 275, 644, 1000]],
  ['sequenceBackoff', [[3, 1, 2]], [3, 1, 2, 2, 2]],
  ['sequenceBackoff', [[3, 0, 2, 0]], [3, 0, 2, 0, 0]],
])('%s%j waits %j', (strategy, args, delays) => {
  const backoff = lib[strategy](...args);
  expect(backoff).toBeInstanceOf(Backoff);
  expect(five.withBackoff(backoff).withRandom(draws()).previewDelays()).toEqual(delays);
});

test('decorrelated jitter starts from three times its base, and never goes under the base', () => {
  const executor = five.withBackoff(lib.decorrelatedJitterBackoff(100, 1000)).withRandom(() => 0.5);
  expect(executor.previewDelays(1)).toEqual([200]);
  expect(executor.withProportionalJitter(0).withMaxDelay(10).previewDelays(2)).toEqual([10, 10]);
  const context = { retryCount: 2, lastDelay: 10, random: () => 0.5 };
  expect(lib.decorrelatedJitterBackoff(100, 1000).getDelay(context)).toBe(100);
});

test('a sequence is copied when it is given', () => {
  const delays = [1];
  const executor = new Executor().withBackoff(lib.sequenceBackoff(delays));
  delays[0] = 9;
  expect(executor.previewDelays()).toEqual([1]);
});

test.each([
  ['withMinDelay', [300], [300, 300, 400, 800, 1600]],
  ['withMaxDelay', [300], [100, 200, 300, 300, 300]],
  ['withFirstRetryNoDelay', [], [0, 100, 200, 400, 800]],
  ['withFixedJitter', [5], [105, 205, 405, 805, 1605]],
  ['withRandomJitter', [20], [80, 190, 400, 810, 1620]],
  ['withRandomJitter', [0], [100, 200, 400, 800, 1600]],
  ['withRandomJitter', [1000], [0, 0, 400, 1300, 2600]],
  ['withUniformJitter', [20], [80, 180, 380, 780, 1580]],
  ['withUniformJitter', [0], [100, 200, 400, 800, 1600]],
  ['withProportionalJitter', [0.1], [90, 190, 400, 840, 1760]],
  ['withProportionalJitter', [0], [100, 200, 400, 800, 1600]],
  ['withFullJitter', [], [0, 50, 200, 600, 1599]],
  ['withEqualJitter', [], [50, 125, 300, 700, 1600]],
])('%s%j gives %j', (modifier, args, delays) => {
  expect(
    doubling[modifier](...args)
      .withRandom(draws())
      .previewDelays(),
  ).toEqual(delays);
});

test('full jitter stays under the delay even for a draw of 1', () => {
  expect(
    doubling
      .withFullJitter()
      .withRandom(() => 1)
      .previewDelays(1),
  ).toEqual([99]);
});

test('uniform jitter is drawn afresh for each execution', () => {
  const executor = doubling.withUniformJitter(20).withRandom(drawing(0.25, 0.75));
  expect([executor.previewDelays(2), executor.previewDelays(2)]).toEqual([
    [90, 190],
    [110, 210],
  ]);
});

test('modifiers apply in the order written, wherever the strategy stands', () => {
  const capLast = five
    .withFixedJitter(50)
    .withMaxDelay(300)
    .withBackoff(exponentialDelayBackoff(100));
  expect(capLast.previewDelays()).toEqual([150, 250, 300, 300, 300]);
  expect(doubling.withMaxDelay(300).withFixedJitter(50).previewDelays()).toEqual([
    150, 250, 350, 350, 350,
  ]);
  expect(doubling.withMinDelay(150).withFirstRetryNoDelay().previewDelays(2)).toEqual([0, 150]);
  expect(doubling.withFirstRetryNoDelay().withMinDelay(150).previewDelays(2)).toEqual([150, 150]);
});

test('draws come from Math.random unless replaced', () => {
  jest.spyOn(Math, 'random').mockReturnValue(0.5);
  expect(doubling.withFullJitter().previewDelays(2)).toEqual([50, 100]);
});

describe('a backoff of your own', () => {
  class Squares extends Backoff {
    getDelay({ retryCount }) {
      return retryCount > 3 ? null : retryCount ** 2;
    }
  }

  test('stops retrying with null, through any modifier', async () => {
    const executor = five.withBackoff(new Squares()).withMinDelay(2);
    expect(await play(executor, alwaysThrows('x'))).toMatchObject({
      delays: [2, 4, 9],
      stopReason: 'exhausted',
    });
  });

  test('sees the last delay after modifiers and without hints, and the error', async () => {
    const getDelay = jest.fn(() => 10);
    const executor = new Executor().withRetries(2).withBackoff({ getDelay }).withFixedJitter(1);
    await play(executor, alwaysThrows(new lib.RetryableError('busy', { retryAfter: 500 })));
    expect(getDelay.mock.calls.flat()).toEqual([
      { retryCount: 1, lastDelay: 0, error: 'busy', random: expect.any(Function) },
      { retryCount: 2, lastDelay: 11, error: 'busy', random: expect.any(Function) },
    ]);
  });

  test('may overflow', () => {
    const executor = new Executor().withBackoff({ getDelay: () => Infinity });
    expect(executor.previewDelays()).toEqual([Number.MAX_SAFE_INTEGER]);
  });
});

describe('previewDelays', () => {
  test('stops at its limit, 100 by default', () => {
    expect(doubling.withRetries(Infinity).previewDelays()).toHaveLength(100);
    expect(doubling.previewDelays(0)).toEqual([]);
  });

  test('follows the time limits', () => {
    expect(doubling.withMaxDuration(700).previewDelays()).toEqual([100, 200, 400]);
    expect(doubling.withDeadline(700).previewDelays()).toEqual([100, 200]);
  });

  test('calls no filter, handler or listener', () => {
    const spy = jest.fn();
    const executor = doubling
      .withError('X')
      .withErrorComparator(spy)
      .withErrorHandler(spy)
      .onRetry(spy);
    expect(executor.previewDelays(2)).toEqual([100, 200]);
    expect(spy).not.toHaveBeenCalled();
  });
});

describe('growth', () => {
  const long = new Executor().withRetries(2000).withRandom(seeded(1));

  test.each(['exponentialDelayBackoff', 'fibonacciBackoff'])('saturates in %s', (strategy) => {
    expect(long.withBackoff(lib[strategy](100)).previewDelays(2000).at(-1)).toBe(
      Number.MAX_SAFE_INTEGER,
    );
  });

  test.each([
    ['withFixedJitter', [100], 30_100, 30_100],
    ['withRandomJitter', [100], 29_900, 30_100],
    ['withUniformJitter', [100], 29_900, 30_100],
    ['withProportionalJitter', [0.1], 27_000, 33_000],
    ['withFullJitter', [], 0, 29_999],
    ['withEqualJitter', [], 15_000, 30_000],
  ])('stays in range over 2,000 capped retries %s', (jitter, args, min, max) => {
    const growing = long.withBackoff(exponentialDelayBackoff(100));
    const capFirst = growing.withMaxDelay(30_000)[jitter](...args);
    const spread = capFirst.previewDelays(2000).slice(9);
    expect(spread.filter((delay) => delay >= min && delay <= max)).toHaveLength(1991);
    const capped = growing[jitter](...args)
      .withMaxDelay(30_000)
      .previewDelays(2000);
    expect(capped.filter((delay) => delay >= 0 && delay <= 30_000)).toHaveLength(2000);
  });
});

describe('over random chains', () => {
  const ms = fc.integer({ min: 1, max: 1e6 });
  const strategy = fc.oneof(
    ...['fixedDelay', 'exponentialDelay', 'fibonacci', 'linear', 'uniformRandom'].map((name) =>
      ms.map((delay) => lib[`${name}Backoff`](delay)),
    ),
    ...['boundedDelay', 'decorrelatedJitter'].map((name) =>
      fc.tuple(ms, ms).map(([min, more]) => lib[`${name}Backoff`](min, min + more)),
    ),
    fc.array(ms, { minLength: 1 }).map((delays) => lib.sequenceBackoff(delays)),
  );
  const modifier = fc.oneof(
    fc.tuple(
      fc.constantFrom('MinDelay', 'MaxDelay', 'FixedJitter', 'RandomJitter', 'UniformJitter'),
      ms,
    ),
    fc.tuple(fc.constant('ProportionalJitter'), fc.double({ min: 0, max: 1, noNaN: true })),
    fc.tuple(fc.constantFrom('FirstRetryNoDelay', 'FullJitter', 'EqualJitter')),
  );
  const chain = fc
    .tuple(strategy, fc.array(modifier, { maxLength: 5 }))
    .map(([backoff, modifiers]) =>
      modifiers.reduce(
        (executor, [name, value]) => executor[`with${name}`](value),
        new Executor().withBackoff(backoff),
      ),
    );

  test('delays are whole, safe, and inside a final floor and cap', () => {
    fc.assert(
      fc.property(chain, ms, ms, fc.integer(), (built, min, more, seed) => {
        const executor = built.withRetries(Infinity).withRandom(seeded(seed));
        const wrong = executor.previewDelays(100).filter((d) => !Number.isSafeInteger(d) || d < 0);
        const bounded = executor
          .withMinDelay(min)
          .withMaxDelay(min + more)
          .previewDelays(100);
        expect([...wrong, ...bounded.filter((d) => d < min || d > min + more)]).toEqual([]);
      }),
    );
  });

  test('attempts follow the count, and the waits are the previewed ones', async () => {
    await fc.assert(
      fc.asyncProperty(
        chain,
        fc.nat(6),
        fc.nat(8),
        fc.integer(),
        async (built, retries, failures, seed) => {
          const executor = () => built.withRetries(retries).withRandom(seeded(seed));
          const fn = ({ attempt }) =>
            attempt > failures ? 'done' : Promise.reject(new Error('no'));
          const { ok, attempts, delays, elapsed } = await play(executor(), fn);
          expect([ok, attempts]).toEqual([failures <= retries, Math.min(failures, retries) + 1]);
          expect(delays).toEqual(executor().previewDelays(attempts - 1));
          expect(elapsed).toBe(delays.reduce((sum, delay) => sum + delay, 0));
        },
      ),
      { numRuns: 100 },
    );
  });
});
