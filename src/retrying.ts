import { checkHas, refuse } from './check';
import type { Executor } from './executor';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- any method fits, and keeps its type
type AsyncMethod = (this: any, ...args: any[]) => PromiseLike<unknown>;

/** What `retrying` gives: a decorator under the standard, and under `experimentalDecorators`. */
export interface RetryingDecorator {
  <M extends AsyncMethod>(method: M, context: ClassMethodDecoratorContext): M;
  <M extends AsyncMethod>(
    target: object,
    key: string | symbol,
    descriptor: TypedPropertyDescriptor<M>,
  ): TypedPropertyDescriptor<M>;
}

/**
 * Makes an async method retry, with the same parameters, `this` and name.
 *
 * @example
 * class Users {
 *   \@retrying(executor)
 *   async load(id: string) {}
 * }
 */
export function retrying(executor: Executor): RetryingDecorator {
  checkHas('retrying', executor, 'wrap', 'an Executor');
  return ((
    target: unknown,
    context: DecoratorContext | string | symbol,
    descriptor?: PropertyDescriptor,
  ) => {
    const isStandard = typeof context === 'object';
    const method: unknown = isStandard ? context.kind === 'method' && target : descriptor?.value;
    if (typeof method !== 'function')
      refuse('retrying', 'a method', isStandard ? context.name : context);
    const value = executor.wrap(method as AsyncMethod);
    return isStandard ? value : { ...descriptor, value };
  }) as RetryingDecorator;
}
