import { QuotaLimit } from '../../../src/guards/throttle/quotas/quota-limit';
import { sampling } from '../../support/samples';

const window = (remaining, reset) => ({
  headers: {
    'ratelimit-limit': '10',
    'ratelimit-remaining': `${remaining}`,
    'ratelimit-reset': `${reset}`,
  },
});

/** It refills a token each millisecond. */
const bucket = (remaining) => ({
  headers: {
    'x-ratelimit-limit-tokens': '10000',
    'x-ratelimit-remaining-tokens': `${remaining}`,
    'x-ratelimit-reset-tokens': `${10_000 - remaining}ms`,
  },
});

const HOST = { settings: { maxPause: 60_000 } };

const costing = (tokens) => ({ cost: { tokens } });

/** A law whose quota a refusal has borne out, at time 0. */
function proven({ headers }) {
  const samples = sampling(new QuotaLimit(HOST));
  samples.refuse(samples.send(0, costing(100)), 0, { error: { status: 429, headers }, hint: 1000 });
  return samples;
}

test('calls in flight count as spent, and a spent window holds calls until its reset', () => {
  const { law, send, accept, waitAt } = proven(window(0, 1));
  accept(send(1000), 1000, window(3, 30));
  accept(send(1000), 1000, window(2, 30));
  send(1000);
  expect([waitAt(1000), law.figures(1000).quotas]).toEqual([
    0,
    [['requests', { remaining: 1, changesIn: 30_000 }]],
  ]);
  send(1000);
  expect([waitAt(2000), waitAt(31_000)]).toEqual([29_000, 0]);
});

test('a bucket holds a call only until it has refilled by that call’s cost', () => {
  const { send, accept, waitAt } = proven(bucket(0));
  accept(send(5000, costing(4000)), 5000, bucket(1000));
  const waits = [1000, 3000].map((tokens) => Math.round(waitAt(5000, costing(tokens))));
  expect(waits).toEqual([0, 2000]);
});

test('a full bucket is taken to gain nothing while the first request is on its way', () => {
  const { law, send } = proven(bucket(0));
  send(20_000, costing(1000));
  expect(law.figures(20_200).quotas[0][1].remaining).toBe(9000);
});

test('with no costs, what a first figure lacks is shared among the calls that were in flight', () => {
  const { law, send, accept } = sampling(new QuotaLimit(HOST));
  const sent = Array.from({ length: 10 }, () => send(0));
  accept(sent[4], 0, bucket(9500));
  expect(law.figures(0).quotas[0][1].remaining).toBe(9000);
});

test('a higher figure is no news if its request may have arrived before the last one', () => {
  const { law, send, accept } = proven(bucket(0));
  const [first, second] = [send(5000, costing(2000)), send(5000, costing(2000))];
  accept(first, 5000 + 10, bucket(1000));
  accept(second, 5000 + 10, bucket(3000));
  expect(law.figures(5000).quotas[0][1].remaining).toBe(0);
});

test('a retry waits for its own cost, and not for a hint that is rounded up', () => {
  const { waitAt } = proven(bucket(0));
  expect(Math.round(waitAt(0, { ...costing(100), isRetry: true }))).toBe(100);
});

test('a later reset shows that a window has been renewed, though its figure is no higher', () => {
  const { law, send, accept } = sampling(new QuotaLimit(HOST));
  accept(send(0), 10, window(9, 1));
  for (let count = 0; count < 9; count++) send(20);
  accept(send(50), 60, window(9, 60));
  for (let count = 0; count < 4; count++) send(60);
  expect(law.figures(60).quotas).toEqual([['requests', { remaining: 5, changesIn: 60_000 }]]);
});

test('a window that calls outlast gives as much as their late answers show', () => {
  const { law, send, accept, refuse } = proven(window(0, 1));
  refuse(send(1000), 1000, { error: { status: 429, ...window(0, 1) }, hint: 1000 });
  const slow = send(2000);
  send(3000);
  accept(slow, 3500, window(9, 1));
  expect(law.figures(4000).quotas[0][1].remaining).toBe(10);
});

describe('a quota that seems spent', () => {
  function spent(reset = 30) {
    const samples = sampling(new QuotaLimit(HOST));
    samples.accept(samples.send(0), 0, window(0, reset));
    const sendAll = (now) => {
      const sent = [];
      while (!samples.waitAt(now) && sent.length < 1000) sent.push(samples.send(now));
      return sent;
    };
    const refuseWith = (sent, at, hint, { headers }) =>
      samples.refuse(sent, at, { hint, error: { status: 429, headers } });
    return { ...samples, sendAll, refuseWith };
  }

  test('lets one call check it, and ever more if that is not refused in a second', () => {
    const { sendAll } = spent();
    const times = [0, 999, 1000, 1200, 1400, 1600];
    expect(times.map((now) => sendAll(now).length)).toEqual([1, 0, 1, 2, 4, 8]);
  });

  test('saves up no checks while nobody wants them', () => {
    const { sendAll } = spent();
    expect([0, 5000, 5200].map((now) => sendAll(now).length)).toEqual([1, 3, 4]);
  });

  test('is doubted as soon as the check is accepted', () => {
    const { sendAll, accept } = spent();
    accept(sendAll(0)[0], 50, window(0, 30));
    expect([50, 250].map((now) => sendAll(now).length)).toEqual([1, 2]);
  });

  test('is believed once the check is refused, which is free and no other law’s affair', () => {
    const { sendAll, refuseWith, waitAt } = spent();
    expect(refuseWith(sendAll(0)[0], 0, 30_000, window(0, 30))).toMatchObject({
      isFree: true,
      isExplained: true,
    });
    expect(waitAt(0)).toBe(30_000);
  });

  test.each([5000, 50_000])('waits for a hint of %i ms, and not for its reset', (hint) => {
    const { sendAll, refuseWith, waitAt } = spent();
    refuseWith(sendAll(0)[0], 0, hint, window(0, 30));
    expect([waitAt(0), waitAt(hint)]).toEqual([hint, 0]);
  });

  test('is checked again and again through a long wait, ever less often', () => {
    const { sendAll, refuseWith, waitAt } = spent(3600);
    const checks = [];
    for (let now = 0; now < 3_000_000; now += waitAt(now)) {
      const left = 3_600_000 - now;
      for (const sent of sendAll(now)) refuseWith(sent, now, left, window(0, left / 1000));
      checks.push(now / 1000);
    }
    expect(checks).toEqual([0, 1, 3, 9, 27, 81, 243, 729, 1329, 1929, 2529]);
  });

  test('needs several refusals to outweigh many checks that have passed', () => {
    const { sendAll, accept, refuseWith, send, waitAt } = spent();
    accept(sendAll(0)[0], 0, window(0, 30));
    for (let now = 0; now < 1500; now += 200) {
      for (const sent of sendAll(now)) accept(sent, now, window(0, 30));
    }
    const holds = () => (refuseWith(send(3000), 3000, 30_000, window(0, 30)), waitAt(3000) > 0);
    expect([holds(), holds(), holds(), holds()]).toEqual([false, false, false, true]);
  });

  test('is not doubted for a check that was paid from it', () => {
    const { send, accept, waitAt } = sampling(new QuotaLimit(HOST));
    accept(send(0), 0, window(2, 30));
    const [, , check] = [send(0), send(0), send(0)];
    accept(check, 50, window(1, 30));
    send(5000);
    send(5000);
    expect(waitAt(5000)).toBeGreaterThan(0);
  });

  test('is doubted for any check that passes, if its figures jump about', () => {
    const { send, accept, waitAt } = sampling(new QuotaLimit(HOST));
    for (const left of [9000, 6000, 9000, 6000]) accept(send(0, costing(100)), 0, bucket(left));
    const check = send(0, costing(7000));
    accept(check, 0, bucket(100));
    send(50, costing(1000));
    expect(waitAt(400, costing(1000))).toBe(0);
  });

  test('is not doubted for a check whose figure has risen by the refill', () => {
    const { send, accept, waitAt } = sampling(new QuotaLimit(HOST));
    accept(send(0, costing(100)), 0, bucket(0));
    accept(send(0, costing(100)), 50, bucket(20));
    send(50, costing(1000));
    expect(waitAt(400, costing(1000))).toBeGreaterThan(0);
  });

  test('is not doubted because a request has overtaken others', () => {
    const { send, accept, waitAt } = sampling(new QuotaLimit(HOST));
    accept(send(0, costing(1000)), 0, bucket(9000));
    const burst = Array.from({ length: 8 }, () => send(0, costing(1000)));
    accept(burst.pop(), 10, bucket(8000));
    burst.forEach((sent, index) => accept(sent, 20, bucket(7000 - 1000 * index)));
    accept(send(20, costing(900)), 30, bucket(100));
    send(30, costing(1000));
    expect(waitAt(400, costing(1000))).toBeGreaterThan(0);
  });

  test('lets a check go, however many calls the figures have allowed since the last', () => {
    const { send, accept, waitAt } = sampling(new QuotaLimit(HOST));
    accept(send(0, costing(1)), 0, bucket(0));
    accept(send(0, costing(1)), 0, bucket(0));
    for (let count = 0; count < 20; count++) send(100, costing(1));
    expect(waitAt(100, costing(1000))).toBe(0);
  });

  test('is not doubted for a check that has met an outage', () => {
    const { sendAll, refuse } = spent();
    refuse(sendAll(0)[0], 50, { sign: 'fault', error: { status: 500 } });
    expect(sendAll(5000)).toHaveLength(1);
  });

  test('is not doubted for a lucky check, once much is left again', () => {
    const { send, accept, waitAt } = sampling(new QuotaLimit(HOST));
    accept(send(0, costing(100)), 0, bucket(0));
    accept(send(0, costing(100)), 0, bucket(0));
    accept(send(9000, costing(100)), 9000, bucket(8900));
    for (const tokens of [8000, 2000]) send(9000, costing(tokens));
    expect(waitAt(9000, costing(2000))).toBeGreaterThan(0);
  });

  test('takes for checks only the calls that went past it', () => {
    const { send, accept, refuse, waitAt } = sampling(new QuotaLimit(HOST));
    accept(send(0, costing(100)), 0, bucket(0));
    accept(send(0, costing(100)), 0, bucket(0));
    for (let now = 1000; now < 3000; now += 100) accept(send(now, costing(100)), now, bucket(900));
    refuse(send(3000, costing(2000)), 3000, {
      hint: 1000,
      error: { status: 429, ...bucket(1000) },
    });
    expect(waitAt(3000, costing(2000))).toBeGreaterThan(0);
  });

  test('is not doubted for a check that has met a new window', () => {
    const { sendAll, accept } = spent(1);
    accept(sendAll(0)[0], 50, window(9, 30));
    expect(sendAll(5000)).toHaveLength(10);
  });
});
