/** A value, or a promise of it. */
export type MaybeAsync<T> = T | PromiseLike<T>;

export function isThenable<T>(value: MaybeAsync<T>): value is PromiseLike<T> {
  return typeof (value as PromiseLike<T> | undefined)?.then === 'function';
}

/** The same for a value of our own making, where this test is quicker. */
export function isPending<T>(value: MaybeAsync<T>): value is PromiseLike<T> {
  return value instanceof Promise;
}

/** Continues at once with a plain value, so that synchronous callbacks cost no promise. */
export function andThen<T, U>(
  value: MaybeAsync<T>,
  next: (value: T) => MaybeAsync<U>,
): MaybeAsync<U> {
  return isThenable(value) ? Promise.resolve(value).then(next) : next(value);
}

/** Returns something truthy or falsy, now or later. */
export type Predicate<T> = (value: T) => unknown;

/** Asks the predicates in order until one agrees. */
export function anyAgrees<T>(
  predicates: readonly Predicate<T>[],
  value: T,
  from = 0,
): MaybeAsync<boolean> {
  const predicate = predicates[from];
  if (!predicate) return false;
  return andThen(predicate(value), (agrees) => !!agrees || anyAgrees(predicates, value, from + 1));
}
