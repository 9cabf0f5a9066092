import { checkFinite, checkOptions } from '../check';
import { field, quietly } from './links';

/** A registered symbol, so that the ESM and the CommonJS copy know each other's markers. */
const RETRY_MARK: unique symbol = /* @__PURE__ */ Symbol.for('retry-executor.mark');

/** `true` for a `RetryableError`, and `false` for a `PermanentError`. */
export function markOf(value: unknown): boolean | undefined {
  const mark = quietly(() => (value as { [RETRY_MARK]?: unknown } | undefined)?.[RETRY_MARK]);
  return typeof mark === 'boolean' ? mark : undefined;
}

export function isMarker(value: unknown): boolean {
  return markOf(value) !== undefined;
}

function mark(marker: Error, retryable: boolean): void {
  const message = field(marker.cause, 'message') ?? marker.cause;
  if (typeof message === 'string') marker.message = message;
  Object.defineProperty(marker, RETRY_MARK, { value: retryable });
}

/**
 * Throw it to stop retrying at once. Callers and observers get `cause`, not the marker.
 *
 * @example throw new PermanentError(error);
 */
export class PermanentError extends Error {
  override name = 'PermanentError';

  constructor(cause: unknown) {
    super('', { cause });
    mark(this, false);
  }
}

/**
 * Throw it to ask for a retry whatever the filters say; the limits still hold. Callers and
 * observers get `cause`, not the marker.
 *
 * @example throw new RetryableError(error, { retryAfter: 5000 });
 */
export class RetryableError extends Error {
  override name = 'RetryableError';
  /** The retry starts no sooner than this many milliseconds from now. */
  readonly retryAfter: number | undefined;

  constructor(cause: unknown, options: { retryAfter?: number | undefined } = {}) {
    super('', { cause });
    const { retryAfter } = checkOptions('RetryableError: options', options, ['retryAfter']);
    if (retryAfter !== undefined) checkFinite('RetryableError: retryAfter', retryAfter);
    this.retryAfter = retryAfter;
    mark(this, true);
  }
}
