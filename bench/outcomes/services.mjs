// The simulated services behind a `fetch`, and steady traffic for scenarios with several of them.
import { latencyOf } from '../../__tests__/simulation/calls.mjs';
import { createService } from '../../__tests__/simulation/service.mjs';
import { sleep } from '../../__tests__/simulation/virtual-clock.mjs';

/** `callAt` gives the simulated call that a URL stands for. */
export function fetchOf(service, callAt) {
  return (input, init) =>
    new Promise((resolve, reject) => {
      const signal = init?.signal ?? input.signal;
      const abort = () => reject(signal.reason);
      signal?.addEventListener('abort', abort);
      service.request(callAt(input.url ?? input)).then((answer) => {
        signal?.removeEventListener('abort', abort);
        resolve(new Response(null, answer));
      });
    });
}

/** A service that takes each request for a new call. */
export function serviceWithFetch(scenario, onRequest) {
  const service = createService(scenario, onRequest);
  const luck = () => Math.random();
  const newCall = () => ({ luck, firstLatency: latencyOf(scenario, luck, performance.now()) });
  return Object.assign(service, { fetch: fetchOf(service, newCall) });
}

/** Makes calls at random, at the rate that `perSecondAt` gives, and reports on each. */
export async function traffic(seconds, perSecondAt, call) {
  const [calls, began] = [[], performance.now()];
  const now = () => performance.now() - began;
  for (let next = 0; next < seconds * 1000;) {
    if (next > now() + 0.5) await sleep(next - now());
    const start = now();
    calls.push(isServed(call(calls.length)).then((served) => ({ start, end: now(), served })));
    next += (-1000 * Math.log(Math.random())) / perSecondAt(next);
  }
  return Promise.all(calls);
}

export const isServed = (response) =>
  response.then(
    ({ ok }) => ok,
    () => false,
  );
