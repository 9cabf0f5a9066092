export { Executor, type ErrorHandler, type RulesOptions } from './executor';
export type { CatchContext, HandlerAnswer, HandlerContext, Rule } from './engine/doors/plans';
export type { MaybeAsync } from './maybe-async';
export { failover, type FailoverOptions } from './failover/failover';
export { retrying, type RetryingDecorator } from './retrying';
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

export type {
  AttemptContext,
  CallOptions,
  Cost,
  Settled,
  SignalOption,
} from './engine/doors/calls';

export { CircuitOpenError } from './errors/circuit-open-error';
export type { Classification, Classifier } from './errors/classifier';
export type { Kind } from './errors/kind';
export { type ErrorOutput, toErrorOutput } from './errors/error-output';
export { PermanentError, RetryableError } from './errors/markers';
export { errorWhere, type Matcher, type Thrown } from './errors/matcher';
export { RejectedError, type RejectedErrorOptions } from './errors/rejected-error';
export { States } from './errors/states';
export { ThrottledError } from './errors/throttled-error';
export { TimeoutError } from './errors/timeout-error';
export { UnexpectedResultError } from './errors/unexpected-result-error';
export { UnfinishedBatchError } from './errors/unfinished-batch-error';

export type { ErrorChannel, ErrorEvent } from './observe/error-channel';
export type {
  GiveUpEvent,
  HedgeEvent,
  HeldBy,
  HoldEvent,
  Observer,
  RetryEvent,
  StoppedBy,
  StopReason,
  SuccessEvent,
} from './observe/events';
export { RetryStats, type RetryCounts } from './observe/retry-stats';

export type { CircuitOverride, CircuitState } from './guards/breaker/circuit';
export { CircuitBreaker, type CircuitBreakerSnapshot } from './guards/breaker/circuit-breaker';
export type { CircuitBreakerOptions } from './guards/breaker/settings';
export type { CustomGuard, GuardContext, GuardPermit } from './guards/custom-guard';
export type { GuardResult } from './engine/doors/gates';
export { Hedge, type HedgeOptions } from './guards/hedge';
export { type PerKey, perKey, type PerKeyOptions } from './guards/per-key';
export type { QuotaSnapshot } from './guards/throttle/limit';
export type { RateLimit, ThrottleOptions } from './guards/throttle/settings';
export type { ThrottleStore } from './guards/throttle/store';
export { Throttle, type ThrottleSnapshot } from './guards/throttle/throttle';
export {
  RetryBudget,
  type RetryBudgetOptions,
  type RetryBudgetSnapshot,
} from './guards/retry-budget';

export type { ItemEnd } from './batch/item-call';
export type { RunningBatch } from './batch/batch';
export type { BatchSnapshot } from './batch/progress';
export { retryBatch } from './batch/retry-batch';
export { type EachOptions, retryEach } from './batch/retry-each';
export type { StreamSource } from './stream/cursor';
export type { StreamContext } from './stream/connection';
export { retryStream, type StreamOptions } from './stream/retry-stream';
