// How services state a limiter's figures in headers, and the ways in which those can mislead.

const seconds = (ms) => Math.ceil(ms / 1000);
const dated = (skew) => ({ date: new Date(Date.now() + skew).toUTCString() });

export const openAi = ({ unit = 'requests', limit, remaining, reset }) => ({
  [`x-ratelimit-limit-${unit}`]: String(limit),
  [`x-ratelimit-remaining-${unit}`]: String(remaining),
  [`x-ratelimit-reset-${unit}`]: `${(reset / 1000).toFixed(3)}s`,
});

/** `skew` is how far the server's clock is ahead. */
export const anthropic =
  (skew = 0) =>
  ({ unit = 'requests', limit, remaining, reset }) => ({
    ...dated(skew),
    [`anthropic-ratelimit-${unit}-limit`]: String(limit),
    [`anthropic-ratelimit-${unit}-remaining`]: String(
      unit === 'tokens' ? 1000 * Math.round(remaining / 1000) : remaining,
    ),
    [`anthropic-ratelimit-${unit}-reset`]: new Date(
      1000 * seconds(Date.now() + skew + reset),
    ).toISOString(),
  });

export const gitHub =
  (skew = 0) =>
  ({ limit, remaining, reset }, resource = 'core') => ({
    ...dated(skew),
    'x-ratelimit-limit': String(limit),
    'x-ratelimit-remaining': String(remaining),
    'x-ratelimit-reset': String(seconds(Date.now() + skew + reset)),
    'x-ratelimit-resource': resource,
  });

export const ietf = ({ limit, remaining, reset, window }, name = 'default') => ({
  ratelimit: `"${name}";r=${remaining};t=${seconds(reset)}`,
  'ratelimit-policy': `"${name}";q=${limit};w=${seconds(window)}`,
});

export const shopify = ({ limit, remaining }) => ({
  'x-shopify-shop-api-call-limit': `${limit - remaining}/${limit}`,
});

export const stating = (dialect, limiter) => ({ ...limiter, states: dialect });

/** Limits nothing, and states whatever `figures` gives. */
export const pretending = (dialect, figures) => ({
  waitAt: () => 0,
  take() {},
  stateAt: figures,
  states: dialect,
});
