// The ways in which services limit their callers. `waitAt` gives 0 if a limiter would admit a call
// now, and else the milliseconds until it would. `take` and `refuse` tell it what was done, and
// `stateAt` gives what its headers could say. A call weighs 1, or its own amount of `unit`. A limiter
// that draws lots has one that a client could keep to `ideally`.

const weigher = (unit) => (call) => (unit ? call[unit] : 1);

/** `perSecond` is a number, or a function of the time. */
export function tokenBucket(perSecond, burst, unit) {
  const weigh = weigher(unit);
  const rateAt = (now) => (typeof perSecond === 'function' ? perSecond(now) : perSecond) / 1000;
  let [tokens, last] = [burst, 0];
  function fill(now) {
    tokens = Math.min(tokens + (now - last) * rateAt(now), burst);
    last = now;
    return tokens;
  }
  return {
    waitAt(now, call) {
      const short = weigh(call) - fill(now);
      return short > 1e-6 ? short / rateAt(now) : 0;
    },
    take: (now, call) => void (tokens = fill(now) - weigh(call)),
    stateAt: (now) => ({
      unit,
      limit: burst,
      remaining: Math.max(Math.floor(fill(now)), 0),
      reset: (burst - tokens) / rateAt(now),
    }),
  };
}

/** A window starts at a multiple of its length, or with `fromFirstHit` when it is first used. */
export function fixedWindow(quota, length, { fromFirstHit = false } = {}) {
  let [end, used] = [0, 0];
  function left(now) {
    if (now >= end) [end, used] = [now + length - (fromFirstHit ? 0 : now % length), 0];
    return quota - used;
  }
  return {
    waitAt: (now) => (left(now) > 0 ? 0 : end - now),
    take: () => void used++,
    stateAt: (now) => ({ limit: quota, remaining: left(now), reset: end - now, window: length }),
  };
}

/** At most `quota` in any `length`, by a log of the calls that were admitted. */
export function slidingLog(quota, length) {
  const log = [];
  return {
    waitAt: (now) => Math.max(Math.ceil((log[log.length - quota] ?? -Infinity) + length - now), 0),
    take: (now) => void log.push(now),
  };
}

/** The same, where refused calls are logged too. */
export function countingLog(quota, length) {
  const log = slidingLog(quota, length);
  return { ...log, refuse: log.take };
}

/** Flask-Limiter's elastic window: the count is cleared only after `length` with no call at all. */
export function elasticWindow(quota, length) {
  let [end, used] = [0, 0];
  const hit = (now) => void ([end, used] = [now + length, now < end ? used + 1 : 1]);
  return { waitAt: (now) => (now < end && used >= quota ? end - now : 0), take: hit, refuse: hit };
}

/** Refuses, at random, the share of the last `length` that was above `quota`. */
export function shedding(quota, length) {
  const offered = [];
  let [oldest, draw] = [0, 0];
  const offer = (now) => void (offered.push(now), (draw = Math.random()));
  return {
    waitAt(now) {
      while (offered[oldest] <= now - length) oldest++;
      return draw * (offered.length - oldest + 1) > quota ? length / quota : 0;
    },
    take: offer,
    refuse: offer,
    ideally: slidingLog(quota, length),
  };
}

/** HAProxy's estimate: this window, and what is left of the one before. Refusals count too. */
export function slidingEstimate(quota, length) {
  let [start, current, previous] = [0, 0, 0];
  function count(now) {
    for (; now >= start + length; start += length) [previous, current] = [current, 0];
    return current + Math.floor((previous * (start + length - now)) / length);
  }
  const add = () => void current++;
  return { waitAt: (now) => (count(now) < quota ? 0 : length / quota), take: add, refuse: add };
}

export function inFlight(most) {
  let ends = [];
  return {
    waitAt(now) {
      ends = ends.filter((end) => end > now);
      return ends.length < most ? 0 : Math.min(...ends) - now;
    },
    take: (now, call, latency) => void ends.push(now + latency),
  };
}

/** Never renewed. */
export function spentAfter(quota) {
  return { waitAt: () => (quota > 0 ? 0 : 1000), take: () => void quota-- };
}

/** The first refusal of `limiter` shuts the caller out for `length`. */
export function blocking(limiter, length) {
  let until = 0;
  return {
    ...limiter,
    waitAt: (now, call) => (now < until ? until - now : limiter.waitAt(now, call)),
    refuse: (now) => void (now >= until && (until = now + length)),
  };
}

/** Applies only to the calls for one resource. */
export function forResource(resource, limiter) {
  return { ...limiter, resource };
}
