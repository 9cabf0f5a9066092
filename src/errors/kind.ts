import isNetworkError from 'is-network-error';
import { causeOf, causesOf, codeOf, field, nameOf, quietly, typeOf } from './links';
import { namesCategory, RUNTIME, TASK_FAILED, TIMEOUT } from './states';

export const CANCELLED = 'cancelled';

/** What `States` matchers go by. Every failure has one, whether or not a classifier knows it. */
export type Category = typeof TIMEOUT | typeof TASK_FAILED | typeof RUNTIME | typeof CANCELLED;

const DENO_BROKEN_BODY = 'error reading a body from connection';
const TIMEOUT_CODE = /^(E(SOCKET)?TIMEDOUT|ECONNABORTED|(UND_ERR|ERR_SOCKET)_\w+_TIMEOUT)$/;

/** Browsers and Deno tell a network failure from a bug by its message alone. */
export function readsAsNetwork(error: unknown): boolean {
  return quietly(() => isNetworkError(error)) || field(error, 'message') === DENO_BROKEN_BODY;
}

/** The category of one error, whatever it wraps. `instanceof` would be false across realms. */
export function ownCategoryOf(error: unknown): Category {
  const type = typeOf(error);
  if (namesCategory(type)) return type;

  const name = nameOf(error);
  const code = codeOf(error);
  const coded = typeof code === 'string';
  if (name === 'TimeoutError' || (coded && TIMEOUT_CODE.test(code))) return TIMEOUT;
  if (name === 'AbortError' || code === 'ERR_CANCELED') return CANCELLED;
  if (name !== 'TypeError' && name !== 'ReferenceError' && name !== 'RangeError') {
    return TASK_FAILED;
  }

  // Bun puts a system code on its network errors, while the runtimes' codes for bugs start ERR_.
  const fromNetwork =
    field(error, 'isAxiosError') || (coded && !code.startsWith('ERR_')) || readsAsNetwork(error);
  return fromNetwork ? TASK_FAILED : RUNTIME;
}

/** The category of a failure: the error's own, unless it was caused by a timeout. */
export function categoryOf(error: unknown): Category {
  const category = ownCategoryOf(error);
  const timedOut =
    causeOf(error) &&
    typeOf(error) !== category &&
    causesOf(error).some((link) => ownCategoryOf(link) === TIMEOUT);
  return timedOut ? TIMEOUT : category;
}

/** Whether `States.ALL` covers this category, and so whether predicates may see it. */
export function isOrdinary(category: Category): boolean {
  return category === TASK_FAILED || category === TIMEOUT;
}
