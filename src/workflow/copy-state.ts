type Properties = Record<PropertyKey, unknown>;

/** How many prototypes a value has: 1 for a plain object, 2 for an instance of a base class. */
function depthOf(value: object): number {
  const prototype = Object.getPrototypeOf(value) as object | null;
  return prototype ? 1 + depthOf(prototype) : 0;
}

/** A built-in method throws on any other receiver, whatever its class is called and in any realm. */
function worksOn(value: object, method: (this: never, key: never) => unknown): boolean {
  try {
    Reflect.apply(method, value, []);
    return true;
  } catch {
    return false;
  }
}

function emptyLike(value: object): object {
  return Object.create(Object.getPrototypeOf(value) as object | null) as object;
}

/** An empty counterpart of plain data, and nothing for an instance of any other class. */
function blankFor(value: object): object | undefined {
  const depth = depthOf(value);
  if (depth > 2) return undefined;
  if (Array.isArray(value)) return new Array<unknown>(value.length);
  if (depth < 2) return emptyLike(value);
  /* eslint-disable @typescript-eslint/unbound-method -- worksOn supplies the receiver */
  if (worksOn(value, Map.prototype.has)) return new Map();
  if (worksOn(value, Set.prototype.has)) return new Set();
  return worksOn(value, Date.prototype.getTime) ? new Date(value as Date) : undefined;
  /* eslint-enable @typescript-eslint/unbound-method */
}

/** Getters stay getters, and hidden keys stay hidden. The copy of a frozen value can be changed. */
function copyProperties(from: object, to: object, copyOf: (value: unknown) => unknown): void {
  for (const key of Reflect.ownKeys(from)) {
    if (Object.hasOwn(to, key)) continue; // an array's length
    const property = Object.getOwnPropertyDescriptor(from, key) as PropertyDescriptor;
    const isData = 'value' in property;
    if (isData && property.enumerable && !(key in to)) {
      (to as Properties)[key] = copyOf(property.value); // the same result, many times faster
    } else {
      const data = isData && { value: copyOf(property.value), writable: true };
      Object.defineProperty(to, key, { ...property, ...data, configurable: true });
    }
  }
}

/**
 * Copies plain objects, arrays, maps, sets and dates, at any depth. `structuredClone` would refuse
 * functions and strip classes, while a state may well hold a client, which must stay itself.
 */
export function copyState<T extends object>(initial: T): T {
  const copies = new Map<object, object>([[initial, blankFor(initial) ?? emptyLike(initial)]]);

  function copyOf(value: unknown): unknown {
    if (typeof value !== 'object' || !value) return value;
    const copy = copies.get(value) ?? blankFor(value);
    if (copy) copies.set(value, copy);
    return copy ?? value;
  }

  // The loop also reaches the copies that are added while it runs.
  for (const [original, copy] of copies) {
    if (copy instanceof Map) {
      for (const [key, value] of original as typeof copy) copy.set(copyOf(key), copyOf(value));
    } else if (copy instanceof Set) {
      for (const member of original as typeof copy) copy.add(copyOf(member));
    }
    copyProperties(original, copy, copyOf);
  }
  return copies.get(initial) as T;
}
