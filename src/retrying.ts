import { badInput, checkHas, checkOperation } from './check';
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

/** What reflect-metadata adds to `Reflect`, where a program has loaded it. */
interface MetadataApi {
  getOwnMetadataKeys?(target: object): unknown[];
  getOwnMetadata(key: unknown, target: object): unknown;
  defineMetadata(key: unknown, value: unknown, target: object): void;
}

/** Other decorators keep routes and guards on the method itself, as those of NestJS do. */
function copyAnnotations(method: object, wrapper: object): void {
  for (const key of Reflect.ownKeys(method)) {
    // This does not throw for what every function has and cannot change, such as `prototype`.
    Reflect.defineProperty(wrapper, key, Object.getOwnPropertyDescriptor(method, key) ?? {});
  }
  const reflect = Reflect as unknown as MetadataApi;
  for (const key of reflect.getOwnMetadataKeys?.(method) ?? []) {
    reflect.defineMetadata(key, reflect.getOwnMetadata(key, method), wrapper);
  }
}

/**
 * Makes an async method retry, with the same parameters, `this`, name, properties and metadata.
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
    if (typeof method !== 'function') {
      badInput('retrying', 'a method', isStandard ? context.name : context);
    }
    const value = executor.wrap(checkOperation('retrying', method as AsyncMethod));
    copyAnnotations(method, value);
    // Some who apply decorators, as NestJS's `applyDecorators`, drop a descriptor that is returned.
    return isStandard ? value : Object.assign(descriptor as PropertyDescriptor, { value });
  }) as RetryingDecorator;
}
