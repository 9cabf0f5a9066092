import { node } from '../support/run';

const ok = (count) => Array(count).fill('ok');

test('in workerd, concurrent requests share guards, and one that ends early leaves nothing held', async () => {
  expect(JSON.parse(await node(['__tests__/integration/runtimes/in-workerd.mjs']))).toEqual({
    retried: ok(2),
    capped: [ok(10), 2],
    deserted: ok(3),
    paced: ok(5),
    patient: ok(8),
    downloads: ['abcd', 'abcd'],
    breaker: ['CircuitOpenError', 'ok'],
    budget: ['500', 'ok'],
    stored: ok(2),
    hedge: ok(3),
  });
});
