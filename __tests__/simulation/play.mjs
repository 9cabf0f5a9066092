// Runs a scenario. Beside the service's parts, it gives the caller's:
//   calls or steady    a batch's size, or `{ rate, seconds }`
//   headStart          how long a batch's first call goes before the rest
//   clients            how many separate clients share the calls
//   callers            how many loops make the calls, each one after another
//   given              the throttle's options
//   retries, timeout, deadline, breaker, givesCost, lateBy
//   measure            a function that gives more figures from how each call ended
import { httpErrors } from '../../dist/classifiers.mjs';
import * as built from '../../dist/index.mjs';
import { callsOf } from './calls.mjs';
import { createService, idealTime } from './service.mjs';
import { onVirtualClock, sleep } from './virtual-clock.mjs';

const OURS = { ...built, httpErrors };

export function executorFor(scenario, { CircuitBreaker, Executor, httpErrors } = OURS) {
  const { retries = 3, timeout = Infinity, deadline = Infinity, breaker } = scenario;
  const executor = new Executor()
    .withRetries(retries)
    .withClassifier(httpErrors)
    .withTimeout(timeout)
    .withDeadline(deadline);
  return breaker ? executor.withCircuitBreaker(new CircuitBreaker()) : executor;
}

export async function okOrThrow(answering) {
  const answer = await answering;
  if (answer.status === 200) return answer;
  throw answer;
}

/** A client is a function from a service to one that makes a call, and rejects if it is not served. */
export function through(executor, service, { givesCost }) {
  return (call) =>
    executor.execute(
      () => okOrThrow(service.request(call)),
      givesCost ? { cost: { tokens: call.tokens } } : undefined,
    );
}

/** `library` has the exports of this package, or of an earlier release. */
export const throttledBy = (library) => (service, scenario) => {
  const throttle = new library.Throttle(scenario.given);
  return through(executorFor(scenario, library).withThrottle(throttle), service, scenario);
};

export const throttled = throttledBy(OURS);

export const unthrottled = (service, scenario) => through(executorFor(scenario), service, scenario);

function make(call, senders) {
  const start = performance.now();
  const end = (served) => () => ({ call, served, start, end: performance.now() });
  return senders[call.index % senders.length](call).then(end(true), end(false));
}

async function makeOnTime(calls, senders) {
  const ends = [];
  for (const call of calls) {
    if (call.at > performance.now() + 0.5) await sleep(call.at - performance.now());
    ends.push(make(call, senders));
  }
  return Promise.all(ends);
}

async function makeInLoops(calls, senders, callers) {
  const [left, ends] = [calls.values(), []];
  async function loop() {
    for (const call of left) ends.push(await make(call, senders));
  }
  await Promise.all(Array.from({ length: callers }, loop));
  return ends;
}

function summarize(ends, requests, ideal, retries = 3) {
  const servable = ends.filter(({ call }) => !call.doomed);
  const served = servable.filter(({ served }) => served);
  const waits = served.map(({ start, end }) => end - start).sort((a, b) => a - b);
  const lastOf = (ends) => ends.reduce((last, { end }) => Math.max(last, end), 0);
  // A doomed call that uses up its retries is no waste of the throttle's making.
  const doomedRequests = (retries + 1) * (ends.length - servable.length);
  return {
    served: served.length / servable.length,
    // Noise alone can use up a call's retries, and then no client would have served it.
    lost:
      servable.filter(({ served, call }) => !served && !(call.noiseMet > retries)).length /
      servable.length,
    requests: (requests - doomedRequests) / servable.length,
    seconds: lastOf(ends) / 1000,
    time: lastOf(servable) / ideal,
    ideal,
    median: waits[waits.length >> 1],
    p99: waits[Math.floor(0.99 * waits.length)],
  };
}

export function play(scenario, seed, client = throttled, onRequest = undefined) {
  const calls = callsOf(scenario, seed);
  async function run() {
    const service = createService(scenario, onRequest);
    const senders = Array.from({ length: scenario.clients ?? 1 }, () => client(service, scenario));
    const { callers } = scenario;
    const ends = await (callers ? makeInLoops : makeOnTime)(calls, senders, callers);
    const ideal = scenario.endless || scenario.steady ? NaN : idealTime(scenario, calls);
    return {
      ...summarize(ends, service.requests, ideal, scenario.retries),
      ...scenario.measure?.(ends),
    };
  }
  return onVirtualClock(seed, run, scenario.lateBy);
}

export function keepsBounds(scenario, { time, ideal, requests, served }) {
  const { target = 2, slack = 0, mostRequests = Infinity, leastServed = 0.995 } = scenario;
  return time <= target + slack / ideal && requests <= mostRequests && served >= leastServed;
}

/** How far past each bound on harm the throttle is: above 1, it has broken that bound. */
export async function harmIn(scenario, seed, client = throttled) {
  const [ours, plain] = [
    await play(scenario, seed, client),
    await play(scenario, seed, unthrottled),
  ];
  const slowness = scenario.steady
    ? Math.max(ours.median / (1.2 * plain.median + 100), ours.p99 / (plain.p99 + 10_000))
    : ours.seconds / (scenario.mostSeconds ?? 2 * plain.seconds + 10);
  return { ours, plain, harm: Math.max((plain.served - ours.served) / 0.01, slowness) };
}
