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

const costing = (tokens) => ({ cost: { tokens } });

test('calls in flight count as spent, and a spent window holds calls until its reset', () => {
  const { law, send, accept, waitAt } = sampling(new QuotaLimit());
  accept(send(0), 0, window(3, 30));
  accept(send(0), 0, window(2, 30));
  send(0);
  expect([waitAt(0), law.figures(0).quotas]).toEqual([
    0,
    [['requests', { remaining: 1, changesIn: 30_000 }]],
  ]);
  send(0);
  expect([waitAt(1000), waitAt(30_000)]).toEqual([29_000, 0]);
});

test('a bucket holds a call only until it has refilled by that call’s cost', () => {
  const { send, accept, waitAt } = sampling(new QuotaLimit());
  accept(send(0, costing(5000)), 0, bucket(5000));
  accept(send(0, costing(4000)), 0, bucket(1000));
  expect([waitAt(0, costing(1000)), waitAt(0, costing(3000))]).toEqual([0, 2000]);
});

test('a figure that stays at 0 while calls are accepted holds nobody back', () => {
  const { send, accept, waitAt } = sampling(new QuotaLimit());
  for (let call = 0; call < 3; call++) accept(send(0), 0, window(0, 30));
  expect(waitAt(0)).toBe(0);
});
