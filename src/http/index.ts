export { createRetryableFetch, type FetchRetryOptions } from './fetch';
export type { FetchRequest } from './fetch-call';
export type { ClientRetryOptions, HttpRetryOptions } from './options';
export type { HttpError } from './response';
export { parseRetryAfter } from './retry-after';
export { withRetry, type WithRetryOptions } from './with-retry';
