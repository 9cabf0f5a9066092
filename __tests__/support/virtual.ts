import { Executor } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { onVirtualClock, sleep } from '../simulation/virtual-clock.mjs';
import { times } from './throttled';

export { sleep };

/** Three retries, a second apart. */
export const api = new Executor().withRetries(3).withClassifier(httpErrors);

export const now = () => performance.now();

export const range = (count) => times(count, (index) => index);

export const failedOf = (ends) => ends.filter(({ ok }) => !ok);

/** Runs hours of waiting in a moment, and gives the same result each time. */
export const simulate = (scenario) => onVirtualClock(1, scenario);

/** Answers after 50 ms with the time, or else fails with `status`. */
export async function answer(status?, headers = {}) {
  await sleep(50);
  if (status) throw { status, headers };
  return now();
}

/** A service that takes `most` requests in each fixed window, and counts those that it turns away. */
export function windowed(most, length, hasRetryAfter = true) {
  let [window, count] = [0, 0];
  function send() {
    if (window < Math.floor(now() / length)) [window, count] = [Math.floor(now() / length), 0];
    if (++count <= most) return answer();
    send.limited++;
    const seconds = Math.ceil(((window + 1) * length - now()) / 1000);
    return answer(429, hasRetryAfter ? { 'retry-after': String(seconds) } : {});
  }
  return Object.assign(send, { limited: 0 });
}
