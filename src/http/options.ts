import { exponential } from '../backoff/strategies';
import {
  checkArray,
  checkCap,
  checkFinite,
  checkFunction,
  checkOptions,
  checkRetries,
  refuse,
  refuseNumber,
} from '../check';
import type { Thrown } from '../errors/matcher';
import type { Executor } from '../executor';
import { DEFAULT_POLICY, type Policy, policyOf } from '../policy';

/** The options of every HTTP interface. `E` is the error that callbacks are shown. */
export interface HttpRetryOptions<E> {
  /** Default 3. */
  readonly maxRetries?: number | undefined;
  /** The delay before a retry, in milliseconds. Default 1000. */
  readonly retryDelay?: number | undefined;
  /** Doubles the delay for each retry. Default `false`. */
  readonly exponentialBackoff?: boolean | undefined;
  /** In place of the three above. Its filters and handlers can only narrow what is retried. */
  readonly executor?: Executor | undefined;
  /** Default 408, 429, 500, 502, 503 and 504. Transient network errors are retried too. */
  readonly retryableStatusCodes?: readonly number[] | undefined;
  /** Replaces the test of status and network error, but not the safety rules. May be async. */
  readonly shouldRetry?: ((error: E) => unknown) | undefined;
  /** A listener, called before each delay. `attempt` is 1 for the first retry. */
  readonly onRetry?: ((attempt: number, error: E, delay: number) => unknown) | undefined;
  /** A server that asks for a longer wait than this ends retrying at once. Default 60,000. */
  readonly maxRetryAfter?: number | undefined;
}

/** The options of the fetch and axios clients. `R` is the request that `beforeRetry` may change. */
export interface ClientRetryOptions<E, R> extends HttpRetryOptions<E> {
  /** The methods that are always safe to re-send. Default: all the idempotent ones. */
  readonly methods?: readonly string[] | undefined;
  /** Awaited after the delay. It may change the next attempt's `headers` or `url`. */
  readonly beforeRetry?: ((request: R, error: E) => unknown) | undefined;
}

type AnyOptions = ClientRetryOptions<Thrown, Thrown>;

/** Checked options, with the defaults filled in. */
export interface HttpSettings extends Pick<AnyOptions, 'shouldRetry' | 'onRetry' | 'beforeRetry'> {
  readonly policy: Policy;
  readonly retryDelay: number;
  readonly exponentialBackoff: boolean;
  readonly statusCodes: readonly number[];
  readonly maxRetryAfter: number;
  readonly methods: readonly string[];
}

const SCHEDULE_KEYS = ['maxRetries', 'retryDelay', 'exponentialBackoff'] as const;

export const HTTP_KEYS = [
  ...SCHEDULE_KEYS,
  'executor',
  'retryableStatusCodes',
  'shouldRetry',
  'onRetry',
  'maxRetryAfter',
];

export const CLIENT_KEYS = [...HTTP_KEYS, 'methods', 'beforeRetry'];

export const DEFAULT_SETTINGS: HttpSettings = {
  policy: { ...DEFAULT_POLICY, retries: 3 },
  retryDelay: 1000,
  exponentialBackoff: false,
  statusCodes: [408, 429, 500, 502, 503, 504],
  maxRetryAfter: 60_000,
  methods: ['GET', 'HEAD', 'OPTIONS', 'TRACE', 'PUT', 'DELETE', 'QUERY'],
  shouldRetry: undefined,
  onRetry: undefined,
  beforeRetry: undefined,
};

function checkStatusCodes(setting: string, codes: readonly number[]): number[] {
  return checkArray(setting, codes, (setting, code) =>
    Number.isInteger(code) && code >= 100 && code <= 599
      ? code
      : refuseNumber(setting, 'a status from 100 to 599', code),
  );
}

function checkMethods(setting: string, methods: readonly string[]): string[] {
  return checkArray(setting, methods, (setting, method) =>
    typeof method === 'string' && /^[\w-]+$/.test(method)
      ? method.toUpperCase()
      : refuse(setting, 'an HTTP method', method),
  );
}

function checkBoolean(setting: string, value: boolean): boolean {
  return typeof value === 'boolean' ? value : refuse(setting, 'true or false', value);
}

/** Checks `options`, and lays them over `base`: the defaults, or a client's own settings. */
export function settingsFrom(
  place: string,
  options: AnyOptions,
  known: readonly string[],
  base: HttpSettings = DEFAULT_SETTINGS,
): HttpSettings {
  checkOptions(place, options, known);
  const read = <T, U>(
    key: keyof AnyOptions,
    value: T | undefined,
    check: (setting: string, value: T) => U,
  ): U | undefined => (value === undefined ? undefined : check(`${place}.${key}`, value));

  const retries = read('maxRetries', options.maxRetries, checkRetries);
  const delay = read('retryDelay', options.retryDelay, checkFinite);
  const doubles = read('exponentialBackoff', options.exponentialBackoff, checkBoolean);
  const retryDelay = delay ?? base.retryDelay;
  const exponentialBackoff = doubles ?? base.exponentialBackoff;

  let policy = read('executor', options.executor, policyOf) ?? base.policy;
  if ((retries ?? delay ?? doubles) !== undefined) {
    const clash = options.executor && SCHEDULE_KEYS.find((key) => options[key] !== undefined);
    if (clash) refuse(`${place}.${clash}`, 'nothing beside executor', options[clash]);
    const keepsBackoff = (delay ?? doubles) === undefined;
    policy = {
      ...policy,
      retries: retries ?? policy.retries,
      backoff: keepsBackoff ? policy.backoff : exponential(retryDelay, exponentialBackoff ? 2 : 1),
      // A request's own count must hold over the rules of its client's executor too.
      rules: policy.rules?.map((rule) => ({
        ...rule,
        retries: rule.retries && (retries ?? rule.retries),
      })),
    };
  }

  return {
    policy,
    retryDelay,
    exponentialBackoff,
    statusCodes:
      read('retryableStatusCodes', options.retryableStatusCodes, checkStatusCodes) ??
      base.statusCodes,
    maxRetryAfter: read('maxRetryAfter', options.maxRetryAfter, checkCap) ?? base.maxRetryAfter,
    methods: read('methods', options.methods, checkMethods) ?? base.methods,
    shouldRetry: read('shouldRetry', options.shouldRetry, checkFunction) ?? base.shouldRetry,
    onRetry: read('onRetry', options.onRetry, checkFunction) ?? base.onRetry,
    beforeRetry: read('beforeRetry', options.beforeRetry, checkFunction) ?? base.beforeRetry,
  };
}
