import { badInput, checkOptions } from '../check';

/** The option that ends a piece of work early. */
export interface SignalOption {
  /** Ends a wait at once, tells an attempt in flight, and allows no further attempt. */
  readonly signal?: AbortSignal | null | undefined;
}

/** What a call spends of a quota, by unit, such as `{ tokens: 1200 }`. */
export type Cost = Readonly<Record<string, number | undefined>>;

/** The options of one call. */
export interface CallOptions extends SignalOption {
  /** Names the service, host or tenant that is called, for `perKey` and for listeners. */
  readonly key?: string | undefined;
  /** Any value, which listeners and the error channel get in each event. */
  readonly meta?: unknown;
}

export const CALL_KEYS = ['key', 'meta', 'signal'];

export const NO_OPTIONS: CallOptions = {};

export function checkKey(setting: string, key: string): string {
  return typeof key === 'string' ? key : badInput(setting, 'a string', key);
}

function checkEach(setting: string, options: CallOptions, known: readonly string[]): CallOptions {
  const { signal, key } = checkOptions(setting, options, known);
  if (signal !== undefined && signal !== null && typeof signal.addEventListener !== 'function') {
    badInput(`${setting}.signal`, 'an AbortSignal', signal);
  }
  if (key !== undefined && typeof key !== 'string') checkKey(`${setting}.key`, key);
  return options;
}

/** Checks the options of a call, which may have no keys but the `known` ones. */
export function checkCallOptions(
  setting: string,
  options: CallOptions | undefined,
  known: readonly string[] = CALL_KEYS,
): CallOptions {
  if (options === undefined) return NO_OPTIONS;
  // `{ signal }` is by far the most common, and is settled here.
  let isJustSignal = typeof options?.signal?.addEventListener === 'function';
  for (const key in options) isJustSignal &&= key === 'signal';
  return isJustSignal ? options : checkEach(setting, options, known);
}
