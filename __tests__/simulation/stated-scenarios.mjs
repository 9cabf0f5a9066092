// Services that state their quota.
import { anthropic, gitHub, ietf, openAi, pretending, shopify, stating } from './dialects.mjs';
import { fixedWindow, forResource, inFlight, tokenBucket } from './limiters.mjs';
import { dice, limitedService, titled, unlimitedService } from './random-scenarios.mjs';

export const TOKENS_A_MINUTE = 200_000;

export const tokens = {
  limits: () => [stating(openAi, tokenBucket(TOKENS_A_MINUTE / 60, TOKENS_A_MINUTE, 'tokens'))],
  latency: 1000,
  calls: 2000,
};

const windowed = (dialect, quota, length, options) => ({
  limits: () => [stating(dialect, fixedWindow(quota, length, options))],
  told: { quota, length },
  latency: 200,
  calls: 2000,
  mostRequests: 1.005,
});

export const STATED_LIMITS = [
  {
    ...tokens,
    title: 'OpenAI’s headers, with a `cost`',
    givesCost: true,
    target: 1.05,
    mostRequests: 1.005,
  },
  { ...tokens, title: 'The same, with no `cost`', target: 1.1, mostRequests: 1.02 },
  {
    ...tokens,
    title: 'With a `cost`, from 8 separate clients',
    givesCost: true,
    clients: 8,
    target: 1.15,
    mostRequests: 1.03,
  },
  { ...windowed(gitHub(), 300, 30_000), title: 'GitHub’s headers, 300 in each 30 s', target: 1.05 },
  {
    ...windowed(ietf, 250, 5000, { fromFirstHit: true }),
    title: 'IETF headers, 250 in each 5 s',
    target: 1.2,
  },
];

/** True figures that are easy to misread. */
export const TRICKY_FIGURES = [
  {
    title: 'A request on an open connection overtakes ten handshakes',
    limits: () => [stating(openAi, tokenBucket(1000, 60_000, 'tokens'))],
    ...{ latency: 300, handshake: 200, headStart: 1000, calls: 200, givesCost: true },
    target: 1.05,
    mostRequests: 1.02,
  },
  ...[0, 250, 500, 750].map((skew) => ({
    title: `A bucket that fills in a second, with dates in whole seconds, ${skew} ms ahead`,
    limits: () => [stating(anthropic(skew), tokenBucket(50, 50))],
    ...{ latency: 200, transit: 5, calls: 1000 },
    target: 1.05,
    mostRequests: 1.02,
  })),
];

/** Each gives a name, the limiters, and how many calls they take at once. */
const QUOTAS = [
  function bucket({ between, oneOf, chance }, rate, skew) {
    const [unit, size] = [chance(0.6) ? 'tokens' : undefined, Math.ceil(rate * between(5, 60))];
    // The mean document has 1,320 tokens, and the largest 50,000.
    const [perSecond, burst] = unit ? [1320 * rate, Math.max(1320 * size, 60_000)] : [rate, size];
    const dialect = oneOf(openAi, anthropic(skew), unit ? openAi : shopify);
    const name = `${dialect.name || 'anthropic'}, burst of ${burst} ${unit ?? 'requests'}`;
    return [name, () => [stating(dialect, tokenBucket(perSecond, burst, unit))], size];
  },
  function window({ whole, oneOf, chance }, rate, skew) {
    const [length, options] = [1000 * whole(1, 60), { fromFirstHit: chance(0.5) }];
    const [quota, dialect] = [Math.ceil((rate * length) / 1000), oneOf(ietf, gitHub(skew))];
    const name = `${dialect.name || 'gitHub'}, ${quota} in each ${length}`;
    return [name, () => [stating(dialect, fixedWindow(quota, length, options))], quota];
  },
  function twoResources({ whole }, rate, skew) {
    const length = 1000 * whole(2, 30);
    const quota = Math.ceil((rate * length) / 1000);
    const of = (resource, quota) =>
      forResource(resource, stating(gitHub(skew), fixedWindow(quota, length)));
    return [
      `core and search, ${quota} in each ${length}`,
      () => [of('core', quota), of('search', Math.ceil(quota / 4))],
      quota,
    ];
  },
];

/** A true quota, at times with a second limit that is not stated. */
export function statingService(seed) {
  const roll = dice(seed + 1);
  const { between, whole, chance, oneOf } = roll;
  const rate = between(1, 200);
  const skew = chance(0.3) ? oneOf(-1, 1) * whole(100, 600_000) : 0;
  const [name, stated, size] = oneOf(QUOTAS[0], QUOTAS[1], ...QUOTAS)(roll, rate, skew);
  const { latency, sigma, refusalLatency, noise, transit, lateBy } = limitedService(seed);
  const [burst, most] = [Math.ceil(2 * rate), Math.ceil((2 * rate * latency) / 1000)];
  const unstated = chance(0.25) ? oneOf('rate', 'in flight') : undefined;
  const second = () => (unstated === 'rate' ? tokenBucket(2 * rate, burst) : inFlight(most));
  return titled(`${rate.toPrecision(3)}/s, ${name}`, {
    ...{ latency, sigma, refusalLatency, noise, transit, lateBy, unstated, skew },
    limits: () => [...stated(), ...(unstated ? [second()] : [])],
    resources: (random) => (random() < 0.1 ? 'search' : 'core'),
    calls: Math.round(Math.max(200, 3 * size, size + rate * between(60, 120))),
    givesCost: chance(0.5),
    clients: chance(0.15) && rate > 10 ? whole(2, 8) : undefined,
  });
}

/** No limit at all, under headers that are frozen or random. */
export function pretendingService(seed) {
  const { whole, oneOf, chance } = dice(seed + 1);
  const [limit, reset] = [whole(10, 5000), 1000 * whole(1, 3600)];
  const frozenAt = chance(0.6) ? oneOf(0, 1, Math.floor(limit / 2), limit) : undefined;
  const figures = () => ({
    limit,
    reset,
    window: reset,
    remaining: frozenAt ?? Math.floor(Math.random() * limit),
  });
  const dialect = oneOf(openAi, ietf, gitHub());
  const scenario = unlimitedService(seed);
  const name = `${dialect.name || 'gitHub'}, ${frozenAt ?? 'random'} of ${limit}, reset ${reset}`;
  return {
    ...scenario,
    limits: () => [pretending(dialect, figures)],
    title: `${name}; ${scenario.title}`,
  };
}
