import isNetworkError from 'is-network-error';
import { causesOf, fieldsOf } from './links';
import { namesKind, RUNTIME, TASK_FAILED, TIMEOUT } from './states';

export const CANCELLED = 'cancelled';

export type Kind = typeof TIMEOUT | typeof TASK_FAILED | typeof RUNTIME | typeof CANCELLED;

const DENO_BROKEN_BODY = 'error reading a body from connection';
const TIMEOUT_CODE = /^(E(SOCKET)?TIMEDOUT|ECONNABORTED|(UND_ERR|ERR_SOCKET)_\w+_TIMEOUT)$/;

/** Browsers and Deno tell a network failure from a bug by its message alone. */
export function readsAsNetwork(error: unknown): boolean {
  return isNetworkError(error) || fieldsOf(error).message === DENO_BROKEN_BODY;
}

/** The kind of one error, whatever it wraps. */
export function ownKindOf(error: unknown): Kind {
  const { name, code, type } = fieldsOf(error);
  if (namesKind(type)) return type;

  const coded = typeof code === 'string';
  if (name === 'TimeoutError' || (coded && TIMEOUT_CODE.test(code))) return TIMEOUT;
  if (name === 'AbortError' || code === 'ERR_CANCELED') return CANCELLED;
  if (name !== 'TypeError' && name !== 'ReferenceError' && name !== 'RangeError') {
    return TASK_FAILED;
  }

  // Bun puts a system code on its network errors, while the runtimes' codes for bugs start ERR_.
  const fromNetwork =
    fieldsOf(error).isAxiosError || (coded && !code.startsWith('ERR_')) || readsAsNetwork(error);
  return fromNetwork ? TASK_FAILED : RUNTIME;
}

/** The kind of a failure: the error's own, unless it was caused by a timeout. */
export function kindOf(error: unknown): Kind {
  const kind = ownKindOf(error);
  const { cause, type } = fieldsOf(error);
  const timedOut =
    cause && type !== kind && causesOf(cause).some((link) => ownKindOf(link) === TIMEOUT);
  return timedOut ? TIMEOUT : kind;
}

/** Whether `States.ALL` covers this kind, and so whether predicates may see it. */
export function isOrdinary(kind: Kind): boolean {
  return kind === TASK_FAILED || kind === TIMEOUT;
}
