/** An attempt returned a value that `withResultComparator` does not accept. */
export class UnexpectedResultError<T = unknown> extends Error {
  override name = 'UnexpectedResultError';

  constructor(
    /** The value that was returned. */
    readonly result: T,
  ) {
    super('Unexpected result');
  }
}
