/** Reads a property of anything that was thrown. A getter or a revoked proxy may throw in turn. */
export function field(value: unknown, key: PropertyKey): unknown {
  try {
    return (value as Record<PropertyKey, unknown> | undefined)?.[key];
  } catch {
    return undefined;
  }
}

/** Every path is a literal, and splitting one costs far more than reading it. */
const keysByPath: Record<string, string[]> = {};

/** Reads a nested property, such as `response.data`. */
export function fieldAt(value: unknown, path: string): unknown {
  return (keysByPath[path] ??= path.split('.')).reduce(field, value);
}

/** Gives `undefined` if `action` throws: for looking into, or closing, what is not ours. */
export function quietly<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

// These are read for each link of each failure, where `field`'s varying key is far slower.
type Fields = Partial<Record<'name' | 'code' | 'type' | 'errors', unknown>> | undefined;
export const nameOf = (error: unknown): unknown => quietly(() => (error as Fields)?.name);
export const codeOf = (error: unknown): unknown => quietly(() => (error as Fields)?.code);
export const typeOf = (error: unknown): unknown => quietly(() => (error as Fields)?.type);
const errorsOf = (error: unknown): unknown => quietly(() => (error as Fields)?.errors);

/** Where Effect 3's `runPromise` keeps what failed. */
const FIBER_CAUSE = /* @__PURE__ */ Symbol.for('effect/Runtime/FiberFailure/Cause');

interface Wrapper {
  readonly cause?: unknown;
  readonly [FIBER_CAUSE]?: { readonly error?: unknown; readonly defect?: unknown };
}

export function causeOf(error: unknown): unknown {
  return quietly(() => {
    const wrapper = error as Wrapper | undefined;
    const fiber = wrapper?.[FIBER_CAUSE];
    return fiber ? (fiber.error ?? fiber.defect) : wrapper?.cause;
  });
}

/** A `cause` getter can make up a new error each time, which no test for a cycle would notice. */
const MOST_LINKS = 100_000;

/** The error and its `cause` chain, outermost first. */
export function causesOf(error: unknown): unknown[] {
  const chain = [error];
  for (let link = causeOf(error); link; link = causeOf(link)) {
    // A cycle must sooner or later meet the link half-way back, and a `Set` costs far more.
    if (link === chain[chain.length >> 1] || chain.push(link) > MOST_LINKS) break;
  }
  return chain;
}

/** The members of an `AggregateError`. */
export function membersOf(error: unknown): unknown[] {
  const errors = errorsOf(error);
  return quietly(() => Array.isArray(errors) && [...(errors as unknown[])]) || [];
}

/** The error and all that it wraps, through `cause` and `AggregateError.errors`. */
export function linksOf(error: unknown): unknown[] {
  const chain = causesOf(error);
  if (!chain.some(errorsOf)) return chain;

  const links = new Set(chain);
  for (const link of links) {
    if (links.size > MOST_LINKS) break;
    for (const inner of [causeOf(link), ...membersOf(link)]) if (inner) links.add(inner);
  }
  return [...links];
}
