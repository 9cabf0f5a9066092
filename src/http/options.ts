import { exponential } from '../backoff/strategies';
import {
  badInput,
  badNumber,
  checkArray,
  checkBoolean,
  checkCap,
  checkCount,
  checkFinite,
  checkFunction,
  checkOptions,
} from '../check';
import { checkDeadline, type Cost } from '../engine/doors/calls';
import {
  DEFAULT_PLAN,
  DEFAULT_SCHEDULE,
  type Plan,
  planOf,
  type Schedule,
  withCallDeadline,
} from '../engine/doors/plans';
import type { Classifier } from '../errors/classifier';
import type { Thrown } from '../errors/matcher';
import type { Executor } from '../executor';
import { trackClones } from '../responses/response';

/** How often and how soon to retry: by these three options, or by an executor, but not by both. */
type ScheduleOptions =
  | {
      /** Default 3. */
      readonly maxRetries?: number | undefined;
      /** The delay before a retry, in milliseconds. Default 1000. */
      readonly retryDelay?: number | undefined;
      /** Doubles the delay for each retry. Default `false`. */
      readonly exponentialBackoff?: boolean | undefined;
      readonly executor?: undefined;
    }
  | {
      /** Its limits, guards and observers apply. Its filters and handlers can only narrow. */
      readonly executor?: Executor | undefined;
      readonly maxRetries?: undefined;
      readonly retryDelay?: undefined;
      readonly exponentialBackoff?: undefined;
    };

/** The options of every HTTP interface. `E` is the error that callbacks are shown. */
export type HttpRetryOptions<E> = ScheduleOptions & FailureOptions<E>;

interface FailureOptions<E> {
  /**
   * In place of 408, 429, 500, 502 to 504, 521 to 524, 529 and whatever else a server marks as a
   * rate limit. Transient network errors are retried too.
   */
  readonly retryableStatusCodes?: readonly number[] | undefined;
  /**
   * Replaces the test of status and network error, but not the safety rules. `attempt` is the one
   * that failed, from 1. May be async.
   */
  readonly shouldRetry?: ((error: E, attempt: number) => unknown) | undefined;
  /** A listener, called before each delay. `attempt` is 1 for the first retry. */
  readonly onRetry?: ((attempt: number, error: E, delay: number) => unknown) | undefined;
  /** A server that asks for a longer wait than this ends retrying at once. Default 60,000. */
  readonly maxRetryAfter?: number | undefined;
  /** Milliseconds that a call may take, which can only shorten the executor's deadline. */
  readonly deadline?: number | undefined;
}

/** The options of the fetch and axios clients. `R` is the request that `beforeRetry` may change. */
export type ClientRetryOptions<E, R> = HttpRetryOptions<E> & RequestOptions<E, R>;

interface RequestOptions<E, R> {
  /** The methods that are always safe to re-send. Default: all the idempotent ones. */
  readonly methods?: readonly string[] | undefined;
  /**
   * Makes a request as safe as a GET, so that it is re-sent and hedged: a GraphQL query, or a search
   * by POST. It must be synchronous.
   *
   * @example ({ url }) => url.endsWith('/_search')
   */
  readonly safeToRepeat?: ((request: R) => unknown) | undefined;
  /** Awaited after the delay. It may change the next attempt's `headers` or `url`. */
  readonly beforeRetry?: ((request: R, error: E) => unknown) | undefined;
  /** Names the service that a request goes to, for `perKey` and listeners. Default: its origin. */
  readonly key?: ((request: R) => string) | undefined;
  /**
   * What a request spends of a throttle's limits.
   *
   * @example ({ body }) => ({ tokens: String(body).length / 4 })
   */
  readonly cost?: ((request: R) => Cost | undefined) | undefined;
  /** Whose request it is, so that a throttle can be fair. */
  readonly tenant?: ((request: R) => string | undefined) | undefined;
}

type AnyOptions = ClientRetryOptions<Thrown, Thrown>;

/** Checked options, with the defaults filled in. */
export interface HttpSettings extends Pick<
  AnyOptions,
  'shouldRetry' | 'onRetry' | 'safeToRepeat' | 'beforeRetry' | 'key' | 'cost' | 'tenant'
> {
  readonly policy: Plan;
  readonly schedule: Schedule;
  /** The interface's own, which comes after those of an executor. */
  readonly classifier: Classifier;
  readonly retryDelay: number;
  readonly exponentialBackoff: boolean;
  /** Unset, the classifiers alone say which statuses are retried. */
  readonly statusCodes: readonly number[] | undefined;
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
  'deadline',
];

export const CLIENT_KEYS = [
  ...HTTP_KEYS,
  'methods',
  'safeToRepeat',
  'beforeRetry',
  'key',
  'cost',
  'tenant',
];

export function defaultSettings(classifier: Classifier): HttpSettings {
  return {
    policy: { ...DEFAULT_PLAN, classifiers: [classifier], maxHint: 60_000 },
    schedule: { ...DEFAULT_SCHEDULE, retries: 3 },
    classifier,
    retryDelay: 1000,
    exponentialBackoff: false,
    statusCodes: undefined,
    methods: ['GET', 'HEAD', 'OPTIONS', 'TRACE', 'PUT', 'DELETE', 'QUERY'],
    shouldRetry: undefined,
    onRetry: undefined,
    safeToRepeat: undefined,
    beforeRetry: undefined,
    key: undefined,
    cost: undefined,
    tenant: undefined,
  };
}

function checkStatusCodes(setting: string, codes: readonly number[]): number[] {
  return checkArray(setting, codes, (setting, code) =>
    Number.isInteger(code) && code >= 100 && code <= 599
      ? code
      : badNumber(setting, 'a status from 100 to 599', code),
  );
}

function checkMethods(setting: string, methods: readonly string[]): string[] {
  return checkArray(setting, methods, (setting, method) =>
    typeof method === 'string' && /^[\w-]+$/.test(method)
      ? method.toUpperCase()
      : badInput(setting, 'an HTTP method', method),
  );
}

/** An executor with no count gets the client's, unless it has rules: then no count means that only those retry. */
function scheduleOf(
  { plan, schedule }: Executor,
  { policy, schedule: own }: HttpSettings,
): Schedule {
  const clients = plan.rules ? undefined : (policy.retriesOverride ?? own.retries);
  return { retries: schedule.retries ?? clients, backoff: schedule.backoff };
}

function checkExecutor(setting: string, executor: Executor, base: HttpSettings): Plan {
  const policy = planOf(setting, executor);
  const { classifiers, poll } = policy;
  return {
    ...policy,
    classifiers: [...classifiers, base.classifier],
    // An HTTP call looks after its own responses.
    responses: undefined,
    knowsEveryFailure: false,
    // A result comparator may clone the response.
    poll: poll && ((response) => (trackClones(response), poll(response))),
  };
}

/** Checks the values of the options that every interface has, and lays them over `base`. */
export function settingsFrom(
  place: string,
  options: HttpRetryOptions<Thrown>,
  base: HttpSettings,
): HttpSettings {
  const retries = read(place, 'maxRetries', options.maxRetries, checkCount);
  const delay = read(place, 'retryDelay', options.retryDelay, checkFinite);
  const doubles = read(place, 'exponentialBackoff', options.exponentialBackoff, checkBoolean);
  const retryDelay = delay ?? base.retryDelay;
  const exponentialBackoff = doubles ?? base.exponentialBackoff;
  const clash = options.executor && SCHEDULE_KEYS.find((key) => options[key] !== undefined);
  if (clash) badInput(`${place}.${clash}`, 'nothing beside executor', options[clash]);

  const { executor } = options;
  const given =
    executor === undefined ? base.policy : checkExecutor(`${place}.executor`, executor, base);
  const policy = {
    ...withCallDeadline(given, read(place, 'deadline', options.deadline, checkDeadline)),
  };
  let schedule = executor === undefined ? base.schedule : scheduleOf(executor, base);
  policy.retriesOverride = retries ?? given.retriesOverride;
  policy.maxHint =
    read(place, 'maxRetryAfter', options.maxRetryAfter, checkCap) ?? base.policy.maxHint;
  if ((delay ?? doubles) !== undefined) {
    const backoff = exponential(retryDelay, exponentialBackoff ? 2 : 1);
    schedule = { ...schedule, backoff };
    policy.rules = given.rules?.map((rule) => ({ ...rule, backoff }));
  }

  return {
    ...base,
    policy,
    schedule,
    retryDelay,
    exponentialBackoff,
    statusCodes:
      read(place, 'retryableStatusCodes', options.retryableStatusCodes, checkStatusCodes) ??
      base.statusCodes,
    shouldRetry: read(place, 'shouldRetry', options.shouldRetry, checkFunction) ?? base.shouldRetry,
    onRetry: read(place, 'onRetry', options.onRetry, checkFunction) ?? base.onRetry,
  };
}

/** The same for a client, which may have keys of its `own`. `base` may be that client's settings. */
export function clientSettings(
  place: string,
  options: AnyOptions,
  base: HttpSettings,
  own: readonly string[] = [],
): HttpSettings {
  checkOptions(place, options, [...CLIENT_KEYS, ...own]);
  return {
    ...settingsFrom(place, options, base),
    methods: read(place, 'methods', options.methods, checkMethods) ?? base.methods,
    safeToRepeat:
      read(place, 'safeToRepeat', options.safeToRepeat, checkFunction) ?? base.safeToRepeat,
    beforeRetry: read(place, 'beforeRetry', options.beforeRetry, checkFunction) ?? base.beforeRetry,
    key: read(place, 'key', options.key, checkFunction) ?? base.key,
    cost: read(place, 'cost', options.cost, checkFunction) ?? base.cost,
    tenant: read(place, 'tenant', options.tenant, checkFunction) ?? base.tenant,
  };
}

/** The settings for a request that has this `retry` key. */
export function settingsForRequest(
  place: string,
  retry: AnyOptions | false | undefined,
  base: HttpSettings,
): HttpSettings {
  if (retry === undefined) return base;
  return clientSettings(place, retry === false ? { maxRetries: 0 } : retry, base);
}

function read<T, U>(
  place: string,
  key: keyof AnyOptions,
  value: T | undefined,
  check: (setting: string, value: T) => U,
): U | undefined {
  return value === undefined ? undefined : check(`${place}.${key}`, value);
}
