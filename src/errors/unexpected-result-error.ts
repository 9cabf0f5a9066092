/** An attempt returned a value that `withResultComparator` does not accept. */
export class UnexpectedResultError<T = unknown> extends Error {
  override name = 'UnexpectedResultError';

  constructor(
    /** The value that was returned. */
    readonly result: T,
  ) {
    super('Unexpected result');
  }

  /** @internal Why polling ends is known only after the error has been made. */
  explain(attempts: number, stopReason: string): void {
    const why =
      stopReason === 'exhausted' ? 'no retry was left' : `the call stopped as '${stopReason}'`;
    const message = `Unexpected result after ${attempts} attempt${attempts === 1 ? '' : 's'}, and ${why}`;
    this.stack = this.stack?.replace(this.message, message);
    this.message = message;
  }
}
