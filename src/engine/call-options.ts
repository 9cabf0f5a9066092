import { badInput, badNumber, checkFinite, checkHas, checkOptions } from '../check';

/** The option that ends a piece of work early. */
export interface SignalOption {
  /** Ends a wait at once, tells an attempt in flight, and allows no further attempt. */
  readonly signal?: AbortSignal | null | undefined;
}

/** What a call spends of a quota, by unit, such as `{ tokens: 1200 }`. */
export type Cost = Readonly<Record<string, number | undefined>>;

/** The options of one call. */
export interface CallOptions extends SignalOption {
  /** Names the service or host that is called, for `perKey` and for listeners. */
  readonly key?: string | undefined;
  /** Any value, which listeners and the error channel get in each event. */
  readonly meta?: unknown;
  /**
   * What each attempt spends of a throttle's limits, by unit. `requests` is 1 unless given.
   *
   * @example { tokens: 1200 }
   */
  readonly cost?: Cost | undefined;
  /** Whose call it is. A throttle gives each tenant that waits an equal share of what is scarce. */
  readonly tenant?: string | undefined;
  /**
   * Milliseconds that this call may take. It can shorten the executor's deadline, and never lengthens it.
   * With 0 or less, the function does not run. An attempt that it cuts short counts for nothing in a guard.
   */
  readonly deadline?: number | undefined;
}

export const CALL_KEYS = ['key', 'meta', 'cost', 'tenant', 'deadline', 'signal'];

/** A checked copy, which the caller can no longer change. */
export interface CheckedOptions extends CallOptions {
  readonly signal: AbortSignal | undefined;
}

export const NO_OPTIONS: CheckedOptions = {
  signal: undefined,
  key: undefined,
  meta: undefined,
  cost: undefined,
  tenant: undefined,
  deadline: undefined,
};

export function checkKey(setting: string, key: string): string {
  return typeof key === 'string' ? key : badInput(setting, 'a string', key);
}

export function checkSignal(setting: string, signal: AbortSignal): AbortSignal {
  return checkHas(setting, signal, 'addEventListener', 'an AbortSignal');
}

/** A caller's time may be spent already, so any number will do. */
export function checkDeadline(setting: string, deadline: number): number {
  const valid = typeof deadline === 'number' && !Number.isNaN(deadline);
  return valid ? deadline : badNumber(setting, 'a number', deadline);
}

/** Gives a copy, since the caller may change its own for the next call. */
export function checkCost(setting: string, cost: Cost): Cost {
  if (typeof cost !== 'object' || !cost) badInput(setting, 'amounts by unit', cost);
  for (const unit in cost) {
    const amount = cost[unit];
    if (amount !== undefined) checkFinite(`${setting}.${unit}`, amount);
  }
  return { ...cost };
}

function checkEach(setting: string, options: CallOptions, known: readonly string[]): void {
  const { signal, key, tenant, deadline } = checkOptions(setting, options, known);
  if (deadline !== undefined) checkDeadline(`${setting}.deadline`, deadline);
  if (signal !== undefined && signal !== null) checkSignal(`${setting}.signal`, signal);
  if (key !== undefined && typeof key !== 'string') checkKey(`${setting}.key`, key);
  if (tenant !== undefined && typeof tenant !== 'string') checkKey(`${setting}.tenant`, tenant);
}

/** Checks the options of a call, which may have no keys but the `known` ones. */
export function checkCallOptions(
  setting: string,
  options: CallOptions | undefined,
  known: readonly string[] = CALL_KEYS,
): CheckedOptions {
  if (options === undefined) return NO_OPTIONS;
  // `{ signal }` is by far the most common, and is settled here.
  let isJustSignal = typeof options?.signal?.addEventListener === 'function';
  for (const key in options) isJustSignal &&= key === 'signal';
  if (!isJustSignal) checkEach(setting, options, known);
  const { signal, key, meta, tenant, deadline } = options;
  const cost = options.cost === undefined ? undefined : checkCost(`${setting}.cost`, options.cost);
  return { signal: signal ?? undefined, key, meta, cost, tenant, deadline };
}
