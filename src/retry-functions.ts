import type { Backoff } from './backoff/backoff';
import { constant, exponentialDelayBackoff, fibonacciBackoff } from './backoff/strategies';
import { checkFunction, checkPositive } from './check';
import { type AttemptContext, type CallOptions, checkCallOptions } from './engine/doors/calls';
import { RetryableError } from './errors/markers';
import { Executor } from './executor';

/** Runs `fn` until it succeeds, is aborted, or throws anything but a `RetryableError`. */
export type RetryFunction = <T>(
  base: number,
  fn: (context: AttemptContext) => T,
  options?: CallOptions,
) => Promise<Awaited<T>>;

function retryFunction(name: string, strategy: (base: number) => Backoff): RetryFunction {
  const markedOnly = new Executor().withRetries(Infinity).withError(RetryableError);
  const [baseSetting, optionsSetting] = [`${name}: base`, `${name}: options`];
  return (base, fn, options) => {
    const executor = markedOnly.withBackoff(strategy(checkPositive(baseSetting, base)));
    return executor.execute(checkFunction(name, fn), checkCallOptions(optionsSetting, options));
  };
}

/** Retries `RetryableError` without limit, waiting `base` each time. */
export const retryConstant = /* @__PURE__ */ retryFunction('retryConstant', constant);

/** Retries `RetryableError` without limit, waiting `base`, then twice as long each time. */
export const retryExponential = /* @__PURE__ */ retryFunction(
  'retryExponential',
  exponentialDelayBackoff,
);

/** Retries `RetryableError` without limit, waiting `base` times 1, 1, 2, 3, 5 and so on. */
export const retryFibonacci = /* @__PURE__ */ retryFunction('retryFibonacci', fibonacciBackoff);
