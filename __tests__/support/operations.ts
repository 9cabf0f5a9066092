import { Executor } from 'retry-executor';

/** An executor that retries at once. */
export const quick = (retries = 2) => new Executor().withRetries(retries).withDelay(0);

export const named = (name, fields = {}) =>
  Object.assign(new Error(`${name} happened`), { name, ...fields });

export const alwaysThrows = (error) =>
  jest.fn(async () => {
    throw error;
  });

/** Throws the given values in turn, and then returns 'done'. */
export function throwsInTurn(...errors) {
  return jest.fn(async () => {
    if (errors.length) throw errors.shift();
    return 'done';
  });
}

export const never = () => new Promise(() => {});

export const sleep = (ms, value?) => new Promise((resolve) => setTimeout(resolve, ms, value));

/** The value that a promise rejects with. */
export const rejection = (promise) =>
  promise.then(
    (value) => {
      throw new Error(`Expected a rejection, got ${String(value)}`);
    },
    (error) => error,
  );

/** Runs one execution to its end on fake timers, and reports the delays it announced too. */
export async function play(executor, fn, options?) {
  if (!('clock' in setTimeout)) jest.useFakeTimers();
  const delays = [];
  const settled = executor.onRetry(({ delay }) => delays.push(delay)).executeSettled(fn, options);
  await jest.runAllTimersAsync();
  return { ...(await settled), delays };
}

export async function isRetried(executor, error) {
  return (await executor.withDelay(0).executeSettled(throwsInTurn(error))).attempts > 1;
}

export function abortAfter(ms, reason = new Error('shutting down')) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(reason), ms);
  return controller.signal;
}
