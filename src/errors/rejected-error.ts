import { checkFinite, checkOptions } from '../check';
import { field } from './links';

/** A registered symbol, since the name is a common one, and the ESM and CommonJS copies have two classes. */
const REJECTED_MARK: unique symbol = /* @__PURE__ */ Symbol.for('retry-executor.rejected');

/** The options of a `RejectedError`. */
export interface RejectedErrorOptions {
  /** Milliseconds until it is worth asking again. */
  readonly retryAfter?: number | undefined;
  /** The error that led to the rejection. */
  readonly cause?: unknown;
}

/**
 * Throw it from a custom guard's `acquire` to turn a call away. That is no failure of the service.
 *
 * @example throw new RejectedError('Down for maintenance', { retryAfter: 60_000 });
 */
export class RejectedError extends Error {
  override name = 'RejectedError';
  /** Milliseconds until it is worth asking again, where that is known. */
  readonly retryAfter: number | undefined;

  constructor(message = 'A guard rejected the call', options: RejectedErrorOptions = {}) {
    super(message, checkOptions('RejectedError: options', options, ['retryAfter', 'cause']));
    const { retryAfter } = options;
    if (retryAfter !== undefined) checkFinite('RejectedError: retryAfter', retryAfter);
    this.retryAfter = retryAfter;
    Object.defineProperty(this, REJECTED_MARK, { value: true });
  }
}

export function isRejectedError(error: unknown): error is RejectedError {
  return field(error, REJECTED_MARK) === true;
}
