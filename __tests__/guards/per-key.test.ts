import { CircuitBreaker, Hedge, perKey, RetryBudget, Throttle } from 'retry-executor';
import { fetchWith } from '../support/clients';
import { alwaysThrows, never, quick, rejection } from '../support/operations';
import { serve } from '../support/server';

const touchy = () => new CircuitBreaker({ window: 2, minimumCalls: 2 });

test('one host’s outage opens only its own breaker', async () => {
  const [breakers, dead, healthy] = [perKey(touchy), await serve(503), await serve(200)];
  const send = fetchWith({ executor: quick().withCircuitBreaker(breakers) });
  expect((await rejection(send(dead.url))).name).toBe('CircuitOpenError');
  expect((await send(healthy.url)).status).toBe(200);
  expect([breakers.get(dead.url).state, breakers.get(healthy.url).state]).toEqual([
    'open',
    'closed',
  ]);
});

test('past maxKeys, the least recently used one is dropped', async () => {
  const create = jest.fn(touchy);
  const executor = quick().withCircuitBreaker(perKey(create, { maxKeys: 2 }));
  for (const key of 'abacab') await executor.execute(() => 1, { key });
  expect(create.mock.calls.join('')).toBe('abcb');
});

test.each([
  ['withBudget', () => new RetryBudget({ ratio: 0, minRetries: 0 })],
  ['withThrottle', () => new Throttle({ rate: 9, per: 100 })],
  ['withHedge', () => new Hedge()],
])('%s drops one that has become idle', async (method, create) => {
  jest.useFakeTimers();
  const guards = perKey(create, { maxKeys: 1 });
  const [executor, first] = [quick()[method](guards), guards.get('a')];
  for (const key of 'ab') {
    await executor.execute(() => 1, { key });
    jest.advanceTimersByTime(100);
  }
  expect(guards.get('a')).not.toBe(first);
});

test.each([
  ['a breaker in use', 'withCircuitBreaker', touchy, never],
  ['an open breaker', 'withCircuitBreaker', touchy, alwaysThrows('x')],
  ['a budget in use', 'withBudget', () => new RetryBudget(), never],
  ['a spent budget', 'withBudget', () => new RetryBudget({ minRetries: 1 }), alwaysThrows('x')],
  ['a throttle in use', 'withThrottle', () => new Throttle(), never],
  ['a hedge in use', 'withHedge', () => new Hedge(), never],
])('it never drops %s', async (_, method, create, fn) => {
  jest.useFakeTimers();
  const guards = perKey(create, { maxKeys: 1 });
  const [executor, kept] = [quick()[method](guards), guards.get('busy')];
  void executor.executeSettled(fn, { key: 'busy' });
  await jest.advanceTimersByTimeAsync(1);
  for (const key of 'abc') await executor.execute(() => 1, { key });
  expect(guards.get('busy')).toBe(kept);
});

test('what a dropped throttle had started still counts', async () => {
  const create = () => new Throttle({ rate: 2, per: 60_000, maxQueue: 0 });
  const [guards, oks] = [perKey(create, { maxKeys: 1 }), []];
  const executor = quick().withThrottle(guards);
  for (const key of 'abcabcabc') oks.push((await executor.executeSettled(() => 1, { key })).ok);
  expect([oks.filter(Boolean).length, [...guards].length]).toEqual([6, 1]);
});

test('a throttle that has been configured is kept, unless that changed nothing', () => {
  function create() {
    const throttle = new Throttle();
    throttle.configure({ rate: 9 });
    return throttle;
  }
  const guards = perKey(create, { maxKeys: 10 });
  guards.get('changed').configure({ rate: 2 });
  for (let key = 0; key < 1000; key++) guards.get(`${key}`).configure({ rate: 9 });
  expect([guards.get('changed').snapshot().rate, [...guards].length]).toEqual([2, 10]);
});

test('mistakes are loud', () => {
  const keyed = quick().withThrottle(perKey(() => new Throttle()));
  expect(() => keyed.execute(never)).toThrow(
    'withThrottle: perKey: expected a call with a key, got undefined',
  );
  expect(() =>
    quick()
      .withHedge(perKey(() => new Hedge()))
      .execute(never),
  ).toThrow('a call with a key');
  expect(() => quick().withThrottle(perKey(touchy)).execute(never, { key: 'a' })).toThrow(
    'expected a Throttle, got "CircuitBreaker"',
  );
  expect(() => perKey(() => 5).get('a')).toThrow(/perKey: expected a RetryBudget.*got 5/);
  expect(() => perKey(touchy())).toThrow('perKey: expected a function');
  expect(() => perKey(touchy, { maxKeys: 0 })).toThrow(/perKey: maxKeys: .*got 0/);
  expect(() => perKey(touchy).get(1)).toThrow('perKey: key: expected a string, got 1');
});
