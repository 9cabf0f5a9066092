/** A plain object, from any realm. */
function isRecord(value: object): boolean {
  const prototype = Object.getPrototypeOf(value) as object | null;
  return !prototype || !Object.getPrototypeOf(prototype);
}

function copyRecord(value: object): object {
  return Object.setPrototypeOf(
    { ...value },
    Object.getPrototypeOf(value) as object | null,
  ) as object;
}

/**
 * Copies plain objects, arrays, maps, sets and dates, at any depth. `structuredClone` would refuse
 * functions and strip classes, while a state may well hold a client, which must stay itself.
 */
export function copyState<T extends object>(initial: T): T {
  const copies = new Map<unknown, object>([[initial, copyRecord(initial)]]);

  function shallowCopy(value: object): object | undefined {
    if (Array.isArray(value)) return value.slice() as unknown[];
    if (isRecord(value)) return copyRecord(value);
    const name = value.constructor?.name;
    if (name === 'Date') return new Date(value as Date);
    if (name === 'Map') return new Map(value as Map<unknown, unknown>);
    return name === 'Set' ? new Set(value as Set<unknown>) : undefined;
  }

  function copyOf(value: unknown): unknown {
    if (typeof value !== 'object' || !value) return value;
    const copy = copies.get(value) ?? shallowCopy(value);
    if (copy) copies.set(value, copy);
    return copy ?? value;
  }

  // The loop also reaches the copies that are added while it runs.
  for (const copy of copies.values()) {
    if (copy instanceof Map) {
      for (const [key, value] of copy) copy.set(key, copyOf(value));
    } else if (copy instanceof Set) {
      const members = [...(copy as Set<unknown>)];
      copy.clear();
      for (const member of members) copy.add(copyOf(member));
    } else {
      // Each key is the copy's own already, so not even `__proto__` reaches a prototype.
      const record = copy as Record<string, unknown>;
      for (const key of Array.isArray(copy) ? copy.keys() : Object.keys(copy)) {
        record[key] = copyOf(record[key]);
      }
    }
  }
  return copies.get(initial) as T;
}
