export { Executor, type ErrorHandler, type RulesOptions } from './executor';
export type { CatchContext, HandlerAnswer, HandlerContext } from './policy';
export type { Rule } from './rules';
export type { MaybeAsync } from './maybe-async';
export { retryConstant, retryExponential, retryFibonacci } from './retry-functions';

export { Backoff, type BackoffContext } from './backoff/backoff';
export {
  boundedDelayBackoff,
  decorrelatedJitterBackoff,
  exponentialDelayBackoff,
  fibonacciBackoff,
  fixedDelayBackoff,
  linearBackoff,
  sequenceBackoff,
  uniformRandomBackoff,
} from './backoff/strategies';

export type { AttemptContext } from './engine/attempt-context';
export type { CallOptions } from './engine/call-options';
export type { Settled } from './engine/settled-execution';

export { CircuitOpenError } from './errors/circuit-open-error';
export { type ErrorOutput, toErrorOutput } from './errors/error-output';
export { PermanentError, RetryableError } from './errors/markers';
export { errorWhere, type Matcher, type Thrown } from './errors/matcher';
export { States } from './errors/states';
export { TimeoutError } from './errors/timeout-error';
export { UnexpectedResultError } from './errors/unexpected-result-error';

export type { ErrorChannel, ErrorEvent } from './observe/error-channel';
export type { GiveUpEvent, Observer, RetryEvent, StopReason, SuccessEvent } from './observe/events';
export { RetryStats, type RetryCounts } from './observe/retry-stats';

export {
  CircuitBreaker,
  type CircuitBreakerOptions,
  type CircuitState,
} from './overload/circuit-breaker';
export { RetryBudget, type RetryBudgetOptions } from './overload/retry-budget';

export { retryStream, type StreamSource } from './stream/retry-stream';
