// Node's timers are cheaper while another of the same length exists, and opossum keeps one of 1000.
export const TIMEOUT = 5000;

export const succeed = async () => 1;

/** Fails twice and then succeeds, over and over. */
export function failTwice(makeError) {
  let calls = 0;
  return async () => {
    if (++calls % 3) throw makeError();
    return 1;
  };
}

/** The retry loop that one would write by hand. */
export async function tryThrice(fn) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await fn();
    } catch (error) {
      if (attempt === 3) throw error;
    }
  }
}

/** The least that any timeout must do. */
export async function withOneTimer(fn) {
  const timer = setTimeout(() => {}, TIMEOUT);
  try {
    return await fn();
  } finally {
    clearTimeout(timer);
  }
}

/** Builds a contender from a shared object and the call that is timed. */
export const shared = (build, call) => () => {
  const built = build();
  return () => call(built);
};
