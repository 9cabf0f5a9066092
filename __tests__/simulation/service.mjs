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
//   badRows         `{ from, to, status }`: a run of calls that always fail, once the limiters admit them
//   outage          `{ from, to, status }`. With a `share`, it is a brownout in which only that share of
//                   requests fails. With `flap: { down, up }`, the service comes and goes.
import { latencyOf } from './calls.mjs';
import { inFlight } from './limiters.mjs';
import { sleep } from './virtual-clock.mjs';

const NEVER = new Promise(() => {});

const appliesTo = (call) => (limiter) => !limiter.resource || limiter.resource === call.resource;

function inOutage({ outage }, now) {
  if (!outage || now < outage.from || now >= outage.to) return false;
  const { from, flap } = outage;
  return !flap || (now - from) % (flap.down + flap.up) < flap.down;
}

const meetsOutage = (scenario, call, now) =>
  inOutage(scenario, now) && (!scenario.outage.share || call.luck() < scenario.outage.share);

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
    if (meetsOutage(scenario, call, now)) return fail(scenario.outage);
    if (call.doomed && !call.isBadRow) return doomed.status ? fail(doomed) : [200, {}, Infinity];
    if (noise && call.luck() < noise.share) {
      call.noiseMet = (call.noiseMet ?? 0) + 1;
      return fail(noise);
    }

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
    if (call.isBadRow) return fail(scenario.badRows);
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
  const { transit = 0, lateBy = 0, callers, retries = 3, refusalLatency = 20 } = scenario;
  const limits = scenario.workers ? [inFlight(scenario.workers)] : (scenario.limits?.() ?? []);
  const loops = callers ? [inFlight(callers)] : [];
  const all = [...loops, ...limits.map((limiter) => limiter.ideally ?? limiter)];
  let [now, end] = [0, 0];
  for (const call of calls) {
    // A doomed call keeps its caller busy, and each attempt at a bad row spends of the limits.
    const limiters = call.doomed && !call.isBadRow ? loops : all.filter(appliesTo(call));
    const roundTrip = call.firstLatency + (transit && transit / 2 + lateBy) + lateBy;
    for (let attempt = 0; attempt <= (call.doomed ? retries : 0); attempt++) {
      const length = call.doomed ? refusalLatency + (attempt < retries ? 1000 : 0) : roundTrip;
      for (let wait = 1; wait; now += Math.min(wait, 100)) {
        if (inOutage(scenario, now)) now = scenario.outage.to;
        wait = Math.max(0, ...limiters.map((limiter) => limiter.waitAt(now, call)));
      }
      for (const limiter of limiters) {
        limiter.take(now, call, loops.includes(limiter) ? length : roundTrip);
      }
    }
    if (!call.doomed) end = Math.max(end, now + roundTrip);
  }
  return end;
}
