// What a breaker counts over days and many keys, and how an operator steers it.
import { CircuitBreaker, perKey, RetryBudget, Throttle } from 'retry-executor';
import { alwaysThrows, play, quick } from '../support/operations';
import { times } from '../support/throttled';
import { answer, api, failedOf, now, simulate, sleep } from '../support/virtual';

const DAY = 86_400_000;
const [fail, succeed] = [alwaysThrows('down'), () => 'ok'];

function setUp(options?, base = quick(0)) {
  const breaker = new CircuitBreaker(options);
  const executor = base.withCircuitBreaker(breaker);
  /** 'f' is a call that fails, and 's' one that succeeds. */
  async function calls(pattern) {
    for (const letter of pattern) await executor.executeSettled(letter === 'f' ? fail : succeed);
    return breaker.snapshot();
  }
  return { breaker, executor, calls };
}

describe('on fake timers', () => {
  beforeEach(() => void jest.useFakeTimers());

  test('failures that are days old are forgotten', async () => {
    const { calls } = setUp({}, quick(3));
    expect(await calls('ff')).toMatchObject({ calls: 8, failures: 8 });
    jest.advanceTimersByTime(3 * DAY);
    expect(await calls('ssf')).toEqual({
      state: 'closed',
      override: undefined,
      calls: 6,
      failures: 4,
      retryAfter: 0,
    });
  });

  test('and so are successes, which would hide an outage', async () => {
    const { calls } = setUp({ maxAge: 1000 });
    await calls('s'.repeat(100));
    jest.advanceTimersByTime(1001);
    expect(await calls('f'.repeat(10))).toMatchObject({
      state: 'open',
      failures: 10,
      retryAfter: 10_000,
    });
  });

  test('one bad record is one failure, and a retry that passes is no success', async () => {
    const { breaker, executor } = setUp({}, quick(3).withDelay(10));
    const ends = [fail, ({ attempt }) => attempt > 1 || fail(), succeed].map((fn) =>
      executor.executeSettled(fn),
    );
    await jest.runAllTimersAsync();
    await Promise.all(ends);
    expect(breaker.snapshot()).toMatchObject({ calls: 3, failures: 2 });
  });

  test('a call’s own polls do not excuse its failures', async () => {
    const { breaker, executor } = setUp(
      {},
      quick(4).withResultComparator(() => true),
    );
    await play(executor, ({ attempt }) => attempt < 3 || fail());
    expect(breaker.snapshot()).toMatchObject({ calls: 5, failures: 3 });
  });

  test('configure keeps the state, and a smaller window keeps the latest results', async () => {
    const { breaker, calls } = setUp();
    await calls('fffsssf');
    breaker.configure({ window: 4, minimumCalls: 4 });
    expect(breaker.snapshot()).toMatchObject({ state: 'closed', calls: 4, failures: 1 });
    await calls('f');
    breaker.configure({ resetAfter: 500, probes: undefined });
    expect(breaker.snapshot()).toMatchObject({ state: 'open', retryAfter: 500 });
  });

  test.each([
    [{ minimumCalls: 1, maxAge: 0 }, /configure: maxAge: .*got 0/],
    [{ failureRate: 0.1, window: 5 }, /configure: minimumCalls: expected at most window \(5\)/],
    [{ minimumCalls: 1, threshold: 1 }, /configure: options\.threshold/],
  ])('configure(%j) throws, and changes nothing', async (options, message) => {
    const { breaker, calls } = setUp();
    expect(() => breaker.configure(options)).toThrow(message);
    expect(await calls('f'.repeat(9))).toMatchObject({ state: 'closed', calls: 9 });
  });

  test('disable lets everything through until reset, as isolate rejects everything', async () => {
    const { breaker, calls } = setUp();
    breaker.isolate();
    expect(await calls('s')).toMatchObject({ state: 'open', override: 'isolated', calls: 0 });
    breaker.disable();
    expect(await calls('f'.repeat(50))).toMatchObject({ state: 'closed', override: 'disabled' });
    breaker.reset();
    expect(await calls('f'.repeat(10))).toMatchObject({ state: 'open', override: undefined });
  });

  test('among 3,000 keys in rotation, a dead one’s breaker opens, and is dropped once it has forgotten', async () => {
    const breakers = perKey(() => new CircuitBreaker());
    const executor = quick(0).withCircuitBreaker(breakers);
    const round = async () => {
      for (let key = 0; key < 3000; key++) {
        await executor.executeSettled(key ? succeed : fail, { key: `${key}` });
      }
    };
    for (let count = 0; count < 10; count++) await round();
    expect([breakers.get('0').state, [...breakers].length]).toEqual(['open', 1000]);
    jest.advanceTimersByTime(DAY);
    for (let key = 1; key < 3000; key++) breakers.get(`${key}`);
    expect([...breakers].map(([key]) => key)).not.toContain('0');
  });

  test('perKey keeps a breaker that has been disabled or configured', () => {
    const breakers = perKey(() => new CircuitBreaker(), { maxKeys: 1 });
    breakers.get('disabled').disable();
    breakers.get('configured').configure({ probes: 2 });
    for (const key of 'abc') breakers.get(key).configure({ probes: 1 });
    expect([...breakers].map(([key]) => key).sort()).toEqual(['c', 'configured', 'disabled']);
  });

  test('Stripe’s 429 is a rate limit, which a breaker leaves to the throttle', async () => {
    const { breaker, executor } = setUp({}, api.withThrottle(new Throttle()));
    const limited = alwaysThrows({ rawType: 'rate_limit_error', statusCode: 429, headers: {} });
    for (let call = 0; call < 12; call++) await play(executor, limited);
    expect([limited.mock.calls.length, breaker.snapshot().failures]).toEqual([12, 0]);
  });

  test('a budget can be reset', async () => {
    const budget = new RetryBudget({ minRetries: 2 });
    await quick(5).withBudget(budget).executeSettled(fail);
    budget.reset();
    expect(budget.snapshot()).toEqual({ executions: 0, retries: 0, retriesLeft: 2 });
  });
});

test('beside a throttle, the retries of a few bad calls do not open it as they bunch at the end', async () => {
  const { executor } = setUp({}, api.withThrottle(new Throttle()));
  const ends = await simulate(() =>
    Promise.all(
      times(2000, (index) => executor.executeSettled(() => answer(index % 50 === 7 && 500))),
    ),
  );
  expect(failedOf(ends).map(({ stopReason }) => stopReason)).toEqual(Array(40).fill('exhausted'));
});

test('at 100 calls a second, it stays closed though 30% always fail', async () => {
  const { breaker, executor } = setUp({}, api);
  const changes = [];
  breaker.onStateChange((state) => changes.push([state, now()]));
  const call = (index) =>
    sleep(10 * index).then(() => executor.executeSettled(() => answer(index % 10 >= 7 && 500)));
  await simulate(() => Promise.all(times(6000, call)));
  expect(changes).toEqual([]);
});
