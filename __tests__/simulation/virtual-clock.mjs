import { seeded } from '../../examples/support/seeded.mjs';

const LONGEST_RUN = 48 * 3_600_000;

const turn = () => new Promise(setImmediate);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Runs `scenario` with the timers, both clocks and `Math.random` replaced, so that it repeats.
 * Every timer fires `lateBy` milliseconds after it is due.
 */
export async function onVirtualClock(seed, scenario, lateBy = 0) {
  const real = [setTimeout, clearTimeout, performance.now, Date.now, Math.random];
  const install = (parts) =>
    ([globalThis.setTimeout, globalThis.clearTimeout, performance.now, Date.now, Math.random] =
      parts);

  /** Timers by the millisecond at which they are due, as Node rounds them. */
  const due = new Map();
  let [now, pending] = [0, 0];
  const set = (callback, ms, ...args) => {
    const at = now + Math.max(Math.round(ms) || 0, 1) + lateBy;
    const timer = { run: () => callback(...args), unref() {} };
    if (!due.get(at)?.push(timer)) due.set(at, [timer]);
    pending++;
    return timer;
  };
  const clear = (timer) => {
    if (!timer?.run) return;
    timer.run = undefined;
    pending--;
  };
  install([set, clear, () => now, () => Date.UTC(2027, 0) + now, seeded(seed)]);

  try {
    let ended = false;
    const result = scenario().finally(() => (ended = true));
    for (await turn(); !ended; await turn()) {
      if (!pending) throw new Error('The scenario is stuck: it waits for no timer');
      while (!due.has(now) && now < LONGEST_RUN) now++;
      if (now >= LONGEST_RUN) throw new Error('The scenario has not ended in two days');
      for (const timer of due.get(now)) {
        const { run } = timer;
        clear(timer);
        run?.();
      }
      due.delete(now);
    }
    return await result;
  } finally {
    install(real);
  }
}
