// A service made of parts. A scenario may give:
//   limits          a function that makes its limiters; one with `states` writes its headers
//   status, hints   how a limiter refuses: by default a 429 with `Retry-After`
//   refusalLatency  how long any failure takes to arrive
//   latency, sigma  how long a success takes: a median, or a function of `random` and the time
//   workers         how many requests it works on at once; the rest queue, even if abandoned
//   transit         the most that a request takes to reach the limiters
//   handshake       how long a request that finds no idle connection takes to open one
//   noise           `{ share, status, hint }`: requests that fail whatever the load
//   doomed          `{ is, status, hint }`: calls that always fail, or with no status always hang
//   outage          `{ from, to, status }`
import { latencyOf } from './calls.mjs';
import { inFlight } from './limiters.mjs';
import { sleep } from './virtual-clock.mjs';

const NEVER = new Promise(() => {});

const appliesTo = (call) => (limiter) => !limiter.resource || limiter.resource === call.resource;

const inOutage = ({ outage }, now) => outage && now >= outage.from && now < outage.to;

const hinting = (seconds) => (seconds ? { 'retry-after': String(seconds) } : {});

function statedBy(limiters, now) {
  const headers = limiters.map(({ states, stateAt, resource }) => states?.(stateAt(now), resource));
  return Object.assign({}, ...headers);
}

export function createService(scenario, onRequest) {
  const { status = 429, hints = true, refusalLatency = 20, noise, doomed, transit } = scenario;
  const all = scenario.limits?.() ?? [];
  const admitted = new Set();
  let idleConnections = 0;
  const freeAt = Array(scenario.workers ?? 0).fill(0);

  function afterQueue(work, now) {
    if (!freeAt.length) return work;
    const worker = freeAt.indexOf(Math.min(...freeAt));
    freeAt[worker] = Math.max(freeAt[worker], now) + work;
    return freeAt[worker] - now;
  }

  function answer(call, now) {
    const fail = ({ status, hint }, headers) => [status, { ...headers, ...hinting(hint) }];
    if (inOutage(scenario, now)) return fail(scenario.outage);
    if (call.doomed) return doomed.status ? fail(doomed) : [200, {}, Infinity];
    if (noise && call.luck() < noise.share) return fail(noise);

    const limiters = all.filter(appliesTo(call));
    const refusing = limiters.filter((limiter) => limiter.waitAt(now, call));
    if (refusing.length) {
      for (const limiter of refusing) limiter.refuse?.(now);
      const wait = Math.max(...refusing.map((limiter) => limiter.waitAt(now, call)));
      return fail({ status, hint: hints && Math.ceil(wait / 1000) }, statedBy(limiters, now));
    }
    const again = admitted.has(call) || typeof scenario.latency === 'function';
    const latency = again ? latencyOf(scenario, call.luck, now) : call.firstLatency;
    admitted.add(call);
    for (const limiter of limiters) limiter.take(now, call, Math.round(latency));
    return [200, statedBy(limiters, now), afterQueue(latency, now)];
  }

  const service = {
    requests: 0,
    async request(call) {
      service.requests++;
      if (idleConnections) idleConnections--;
      else if (scenario.handshake) await sleep(scenario.handshake);
      if (transit) await sleep(transit * Math.random());
      const [status, headers, latency = refusalLatency] = answer(call, performance.now());
      onRequest?.(status, call);
      await (latency < Infinity ? sleep(latency) : NEVER);
      idleConnections++;
      return { status, headers };
    },
  };
  return service;
}

/** When a client that knew every limit, and met no noise, would have its last answer. */
export function idealTime(scenario, calls) {
  const all = scenario.workers ? [inFlight(scenario.workers)] : (scenario.limits?.() ?? []);
  const { transit = 0, lateBy = 0 } = scenario;
  let [now, end] = [0, 0];
  for (const call of calls.filter(({ doomed }) => !doomed)) {
    const limiters = all.filter(appliesTo(call));
    const roundTrip = call.firstLatency + (transit && transit / 2 + lateBy) + lateBy;
    for (let wait = 1; wait; now += Math.min(wait, 100)) {
      if (inOutage(scenario, now)) now = scenario.outage.to;
      wait = Math.max(0, ...limiters.map((limiter) => limiter.waitAt(now, call)));
    }
    for (const limiter of limiters) limiter.take(now, call, roundTrip);
    end = Math.max(end, now + roundTrip);
  }
  return end;
}
