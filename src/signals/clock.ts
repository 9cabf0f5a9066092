// While a machine sleeps, its timers and `performance.now()` stand still, but the date goes on. So does
// a service's clock, which is why waits and guards count that time. Time limits do not.

/** Reading the date is not free, and a difference below this is no sleep. */
const CHECK_EVERY = 1000;

let checkedAt = Infinity;
/** How far the date was ahead of `performance.now()` at the last check. */
let dateLead = 0;
let timeAsleep = 0;

function checkForSleep(now: number): void {
  const lead = Date.now() - now;
  // A clock that goes back is another clock, as when a test installs fake timers.
  if (now < checkedAt) timeAsleep = 0;
  else if (now > checkedAt && lead - dateLead > CHECK_EVERY) {
    timeAsleep += Math.round(lead - dateLead);
  }
  checkedAt = now;
  dateLead = lead;
}

/** `performance.now()`, plus the time that the machine has slept. */
export function readClock(): number {
  const now = performance.now();
  if (now <= checkedAt || now >= checkedAt + CHECK_EVERY) checkForSleep(now);
  return now + timeAsleep;
}

/** A long wait is made of steps, so that it looks at the clock within a minute of the machine waking. */
const SHORTEST_STEP = 50_000;

/** Fake timers run every step, so a wait of weeks takes longer ones. */
const MOST_STEPS = 1000;

/** The longest timer to set for a wait of `ms`. */
export function stepOfWait(ms: number): number {
  return Math.max(SHORTEST_STEP, ms / MOST_STEPS);
}
