/** `retryBatch` has stopped with items still to send. `cause` is the last error, or the abort's reason. */
export class UnfinishedBatchError<Item = unknown> extends Error {
  override name = 'UnfinishedBatchError';

  constructor(
    /** The items that are not known to have been processed. */
    readonly left: Item[],
    options?: ErrorOptions,
  ) {
    super(`The batch has ended with ${left.length} left to send`, options);
  }
}
