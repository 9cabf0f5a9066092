import { LatencyLimit } from '../../../src/guards/throttle/latency/latency-limit';
import { sampling } from '../../support/samples';

function setUp() {
  const samples = sampling(new LatencyLimit(() => true));
  samples.law.welcome(10, 0);
  const burst = (count, at) =>
    Array.from({ length: count }, () => samples.send(at, { timeout: 1000 }));
  return { ...samples, burst, limit: () => samples.law.figures().concurrency };
}

test('ten start at once, and the limit about doubles in 200 ms while calls wait', () => {
  const { send, waitAt, load } = setUp();
  const loadAt = (end) => {
    for (; now + waitAt(now) <= end; send(now)) now += waitAt(now);
    return load.awaited;
  };
  let now = 0;
  expect([loadAt(0), loadAt(200), loadAt(400)]).toEqual([10, 19, 38]);
});

test('timeouts in a row lower it, but one that others have overtaken does not', () => {
  const [stalled, overtaken] = [setUp(), setUp()];
  for (const sent of stalled.burst(10, 0)) stalled.timeOut(sent, 1000);
  const turns = overtaken.burst(10, 0);
  overtaken.accept(turns.pop(), 10);
  for (const sent of turns) overtaken.timeOut(sent, 1000);
  expect([stalled.limit(), overtaken.limit()]).toEqual([2, 10]);
});

test('it reports a stall while every attempt times out, and none after an answer', () => {
  const { law, burst, timeOut, accept } = setUp();
  for (const sent of burst(10, 0)) timeOut(sent, 1000);
  expect(law.blockage(1500)).toMatchObject({ stalledSince: 1000, lastError: 'late' });
  accept(burst(1, 1500)[0], 1510);
  expect(law.blockage(1510)).toBeUndefined();
});

test('a latency that is as long for one call as for many is the service’s own', () => {
  const { burst, accept, limit } = setUp();
  for (const sent of burst(10, 0)) accept(sent, 50);
  for (const sent of burst(10, 100)) accept(sent, 1000);
  const lowered = limit();
  accept(burst(1, 1100)[0], 2000);
  expect([lowered < 10, limit()]).toEqual([true, 10]);
});

test('the time that an attempt needs follows the latency', () => {
  const { law, burst, accept } = setUp();
  for (const sent of burst(10, 0)) accept(sent, 100);
  expect(law.figures().timeNeeded).toBe(125);
});
