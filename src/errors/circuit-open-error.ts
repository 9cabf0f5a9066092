/** A circuit breaker refused to let an attempt run. `cause` is the last error, if there was one. */
export class CircuitOpenError extends Error {
  override name = 'CircuitOpenError';

  constructor(
    /** Milliseconds until it is worth asking again. */
    readonly retryAfter: number,
    options?: ErrorOptions,
  ) {
    super('The circuit breaker is open', options);
  }
}
