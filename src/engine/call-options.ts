import { checkOptions, refuse } from '../check';

/** The options of one call. */
export interface CallOptions {
  /** Ends a wait at once, tells an attempt in flight, and allows no further attempt. */
  readonly signal?: AbortSignal | null | undefined;
}

const CALL_KEYS = ['signal'];

export function checkSignal(
  setting: string,
  signal: CallOptions['signal'],
): AbortSignal | undefined {
  if (signal === undefined || signal === null) return undefined;
  return typeof signal.addEventListener === 'function'
    ? signal
    : refuse(`${setting}.signal`, 'an AbortSignal', signal);
}

export function signalIn(
  setting: string,
  options: CallOptions | undefined,
): AbortSignal | undefined {
  if (options === undefined) return undefined;
  return checkSignal(setting, checkOptions(setting, options, CALL_KEYS).signal);
}
