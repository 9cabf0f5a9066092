/** The properties that errors are told by. `instanceof` is false across realms. */
export interface ErrorFields {
  readonly name?: unknown;
  readonly message?: unknown;
  readonly stack?: unknown;
  readonly code?: unknown;
  readonly type?: unknown;
  readonly cause?: unknown;
  readonly errors?: unknown;
  readonly isAxiosError?: unknown;
}

/** Makes any thrown value safe to read properties from. */
export function fieldsOf(error: unknown): ErrorFields {
  return error ?? {};
}

/** The error and its `cause` chain, outermost first. */
export function causesOf(error: unknown): unknown[] {
  const chain = [error];
  // A cycle must sooner or later meet the link half-way back, and a `Set` costs far more.
  for (let link = error; (link = fieldsOf(link).cause) && link !== chain[chain.length >> 1];) {
    chain.push(link);
  }
  return chain;
}

/** The error and all that it wraps, through `cause` and `AggregateError.errors`. */
export function linksOf(error: unknown): unknown[] {
  const chain = causesOf(error);
  if (!chain.some((link) => fieldsOf(link).errors)) return chain;

  const links = new Set(chain);
  for (const link of links) {
    const { cause, errors } = fieldsOf(link);
    if (cause) links.add(cause);
    if (Array.isArray(errors)) errors.forEach((inner) => links.add(inner));
  }
  return [...links];
}
