/** An attempt passed `withTimeout`, or an execution passed `withDeadline`. */
export class TimeoutError extends Error {
  override name = 'TimeoutError';
}
