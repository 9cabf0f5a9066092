import { Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { alwaysThrows, quick } from './operations';

export const limited = (seconds?) => ({
  status: 429,
  headers: seconds ? { 'retry-after': seconds } : {},
});

export const times = (count, start) => Array.from({ length: count }, (_, index) => start(index));

export function setUp(options?, base = quick(3)) {
  const throttle = new Throttle(options);
  const executor = base
    .withClassifier(httpErrors)
    .withRandom(() => 0)
    .withThrottle(throttle);
  return { throttle, executor };
}

export async function finish(calls) {
  const all = Promise.all(calls);
  await jest.runAllTimersAsync();
  return all;
}

/** Five refusals in a row are enough for a new throttle to believe in a limit. */
export async function meetLimit(executor, error, options?, count = 5) {
  const once = executor.withRetries(0);
  for (let call = 0; call < count; call++) await once.executeSettled(alwaysThrows(error), options);
}
