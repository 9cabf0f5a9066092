import isNetworkError from 'is-network-error';
import { causeOf, causesOf, codeOf, field, nameOf, quietly, typeOf } from './links';
import { RUNTIME, TASK_FAILED, TIMEOUT } from './states';

/**
 * What went wrong, in terms that hold for any client. `'conflict'` is a deadlock or the like: it is
 * retried, and shows that the service is up. `'permanent'` and `'cancelled'` are not retried.
 */
export type Kind = 'transient' | 'timeout' | 'throttled' | 'conflict' | 'permanent' | 'cancelled';

/** A failure that no classifier knows is a timeout, a cancellation, a bug, a framework's redirect or none of those. */
export type FailureKind = Kind | 'panic' | 'control-flow' | 'unknown';

const DENO_BROKEN_BODY = 'error reading a body from connection';
const TIMEOUT_CODE = /^(E(SOCKET)?TIMEDOUT|ECONNABORTED|(UND_ERR|ERR_SOCKET)_\w+_TIMEOUT)$/;

/** Browsers and Deno tell a network failure from a bug by its message alone. */
export function readsAsNetwork(error: unknown): boolean {
  return quietly(() => isNetworkError(error)) || field(error, 'message') === DENO_BROKEN_BODY;
}

/** The kind of an error that has one of `States` as its type, as a `WorkflowError` may. */
function declaredKindOf(error: unknown): FailureKind | undefined {
  const type = typeOf(error);
  if (type === TIMEOUT) return 'timeout';
  if (type === RUNTIME) return 'panic';
  return type === TASK_FAILED ? 'unknown' : undefined;
}

/** The kind of one error, whatever it wraps. `instanceof` would be false across realms. */
export function ownKindOf(error: unknown): FailureKind {
  const declared = declaredKindOf(error);
  if (declared) return declared;

  const name = nameOf(error);
  const code = codeOf(error);
  const coded = typeof code === 'string';
  if (name === 'TimeoutError' || (coded && TIMEOUT_CODE.test(code))) return 'timeout';
  if (name === 'AbortError' || code === 'ERR_CANCELED') return 'cancelled';
  if (name !== 'TypeError' && name !== 'ReferenceError' && name !== 'RangeError') return 'unknown';

  // Bun puts a system code on its network errors, while the runtimes' codes for bugs start ERR_.
  const fromNetwork =
    field(error, 'isAxiosError') || (coded && !code.startsWith('ERR_')) || readsAsNetwork(error);
  return fromNetwork ? 'unknown' : 'panic';
}

/** The kind of a failure that no classifier knows: the error's own, unless a timeout caused it. */
export function kindOf(error: unknown): FailureKind {
  const timedOut =
    causeOf(error) &&
    !declaredKindOf(error) &&
    causesOf(error).some((link) => ownKindOf(link) === 'timeout');
  return timedOut ? 'timeout' : ownKindOf(error);
}

/** Whether `States.ALL` covers this kind, and so whether predicates may see it. */
export function isOrdinary(kind: FailureKind): boolean {
  return kind !== 'panic' && kind !== 'cancelled' && kind !== 'control-flow';
}

/** The one of `States` that matches this kind. None matches a cancellation or control flow. */
export function stateOf(kind: FailureKind): string | undefined {
  if (kind === 'timeout') return TIMEOUT;
  if (kind === 'panic') return RUNTIME;
  return isOrdinary(kind) ? TASK_FAILED : undefined;
}
