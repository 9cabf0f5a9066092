/**
 * In Cloudflare Workers, requests share a module but nothing that does I/O, such as a timer or a signal.
 * A request may end at any moment, and takes its timers and its pending promises with it.
 */
export const isInWorkers = /* @__PURE__ */ (() =>
  globalThis.navigator?.userAgent === 'Cloudflare-Workers')();
