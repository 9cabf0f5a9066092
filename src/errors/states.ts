export const ALL = 'States.ALL';
export const TASK_FAILED = 'States.TaskFailed';
export const TIMEOUT = 'States.Timeout';
export const RUNTIME = 'States.Runtime';

/** Whether `value` is the `States` string of one kind of failure. */
export function isStateOfKind(value: unknown): boolean {
  return value === TASK_FAILED || value === TIMEOUT || value === RUNTIME;
}

/** Matchers for whole kinds of failure. They are plain strings, so they can live in JSON. */
export const States = {
  /** Timeouts and task failures: everything but panics and cancellations. */
  ALL,
  /** Any failure that is not a timeout, a cancellation or a panic. */
  TaskFailed: TASK_FAILED,
  /** A timeout, anywhere in the `cause` chain. */
  Timeout: TIMEOUT,
  /** A panic: a `TypeError`, `ReferenceError` or `RangeError` that is no network failure. */
  Runtime: RUNTIME,
} as const;
