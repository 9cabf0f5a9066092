/** A throttle refused to let an attempt run. `cause` is the last error, if there was one. */
export class ThrottledError extends Error {
  override name = 'ThrottledError';

  constructor(
    message: string,
    /** Milliseconds until it is worth asking again, where that is known. */
    readonly retryAfter?: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
