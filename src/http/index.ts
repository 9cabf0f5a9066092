export {
  createRetryableFetch,
  type FetchRetryOptions,
  type RetryableFetch,
  type RetryableRequestInit,
} from './fetch';
export type { RequestMeta } from './client-call';
export type { FetchRequest } from './fetch-call';
export type { ClientRetryOptions, HttpRetryOptions } from './options';
export type { HttpError } from '../responses/response';
export { parseRetryAfter } from '../classifiers/retry-after';
export { withRetry, type WithRetryOptions } from './with-retry';
