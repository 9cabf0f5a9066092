// Simulated services. Each has a `fetch`, and counts the requests that reach it.
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Log-normal around `median`, with σ 0.3. */
export function latencyAround(median) {
  const normal = Math.sqrt(-2 * Math.log(Math.random())) * Math.cos(2 * Math.PI * Math.random());
  return median * Math.exp(0.3 * normal);
}

/** A limit gives 0 if it admits a request at `now`, and else the milliseconds until it would. */
export function tokenBucket(perSecondAt, burst) {
  let [tokens, last] = [burst, 0];
  return (now) => {
    const rate = perSecondAt(now) / 1000;
    tokens = Math.min(tokens + (now - last) * rate, burst);
    last = now;
    if (tokens < 1 - 1e-9) return (1 - tokens) / rate;
    tokens--;
    return 0;
  };
}

export function fixedWindow(quota, length) {
  let [window, used] = [0, 0];
  return (now) => {
    if (Math.floor(now / length) > window) [window, used] = [Math.floor(now / length), 0];
    return used++ < quota ? 0 : (window + 1) * length - now;
  };
}

/** When a client that knew the limit would have its last answer. */
export function idealTime({ limit, calls, latency }) {
  const admit = limit();
  let now = 0;
  for (let left = calls; left;) {
    const wait = admit(now);
    if (wait) now += Math.min(wait, 100);
    else left--;
  }
  return now + latency;
}

/** `answer` gives a status, its headers, and a promise of the moment at which they arrive. */
export function service(answer) {
  const counted = {
    requests: 0,
    fetch(input, init) {
      const signal = init?.signal ?? input.signal;
      counted.requests++;
      const [status, headers, ready] = answer(input.url ?? input);
      return new Promise((resolve, reject) => {
        const abort = () => reject(signal.reason);
        signal?.addEventListener('abort', abort);
        ready.then(() => {
          signal?.removeEventListener('abort', abort);
          resolve(new Response(null, { status, headers }));
        });
      });
    },
  };
  return counted;
}

export function limitedService({ limit, latency, hints = true, failing = 0 }, onRequest) {
  const admit = limit();
  return service(() => {
    const wait = admit(performance.now());
    onRequest?.(!wait);
    if (wait) return [429, hints ? { 'retry-after': Math.ceil(wait / 1000) } : {}, sleep(20)];
    return [Math.random() < failing ? 503 : 200, {}, sleep(latencyAround(latency))];
  });
}

/** Workers behind an endless queue, who go on with requests that their callers have abandoned. */
export function workerPool(workers, latency) {
  const freeAt = Array(workers).fill(0);
  const mean = latency / Math.exp(0.3 ** 2 / 2);
  return service(() => {
    const now = performance.now();
    const worker = freeAt.indexOf(Math.min(...freeAt));
    freeAt[worker] = Math.max(freeAt[worker], now) + latencyAround(mean);
    return [200, {}, sleep(freeAt[worker] - now)];
  });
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

export const shareServed = (calls) => calls.filter(({ served }) => served).length / calls.length;
