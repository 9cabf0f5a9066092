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

/** The error and all that it wraps, outermost first and each once, so cycles end. */
export function linksOf(error: unknown, withAggregated: boolean): unknown[] {
  const { cause, errors } = fieldsOf(error);
  if (!cause && !errors) return [error];

  const links = new Set([error]);
  for (const link of links) {
    const { cause, errors } = fieldsOf(link);
    if (cause) links.add(cause);
    if (withAggregated && Array.isArray(errors)) errors.forEach((inner) => links.add(inner));
  }
  return [...links];
}
