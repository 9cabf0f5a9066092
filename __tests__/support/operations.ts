import { Executor, States } from 'retry-executor';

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

function withListener(executor, fn, options) {
  const delays = [];
  const settled = executor.onRetry(({ delay }) => delays.push(delay)).executeSettled(fn, options);
  return settled.then((report) => ({ ...report, delays }));
}

/** The same report from a plain `execute`, by means that leave the first attempt unwatched. */
function withoutListener(executor, fn, options) {
  const [began, errors, delays] = [Date.now(), [], []];
  let [attempts, failedAt, stopReason] = [0, 0, undefined];
  const observed = executor
    .withErrorChannel()
    .withCatch([States.ALL, States.Runtime, 'AbortError'], (_, context) => {
      stopReason = context.stopReason;
      throw context.error;
    });
  observed.errorChannel.subscribe((error) => errors.push(error) && (failedAt = Date.now()));
  const counted = (context) => {
    if (attempts++) delays.push(Date.now() - failedAt);
    return fn(context);
  };
  const report = (fields) => ({ ...fields, attempts, elapsed: Date.now() - began, errors, delays });
  return observed.execute(counted, options).then(
    (value) => report({ ok: true, value, queued: 0 }),
    (error) => {
      stopReason ??= options?.signal?.aborted ? 'aborted' : 'fault';
      return report({ ok: false, error, stopReason, queued: 0 });
    },
  );
}

/**
 * Runs one execution to its end on fake timers, and reports its delays too. jest runs each file that
 * uses this twice, so that its tests take the fast path as well as the watched one.
 */
export async function play(executor, fn, options?) {
  if (!('clock' in setTimeout)) jest.useFakeTimers();
  const report = (globalThis.UNWATCHED ? withoutListener : withListener)(executor, fn, options);
  await jest.runAllTimersAsync();
  return report;
}

export async function isRetried(executor, error) {
  return (await executor.withDelay(0).executeSettled(throwsInTurn(error))).attempts > 1;
}

export function abortAfter(ms, reason = new Error('shutting down')) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(reason), ms);
  return controller.signal;
}
