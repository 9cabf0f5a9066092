import { field, quietly } from '../errors/links';

function asText(value: unknown): string | undefined {
  const readable = typeof value === 'string' || typeof value === 'number' || Array.isArray(value);
  return readable ? String(value).trim() : undefined;
}

/** Reads `Headers`, `AxiosHeaders` or a plain object. `name` must be in lower case. */
export function headerIn(headers: unknown, name: string): string | undefined {
  return quietly(() =>
    asText(
      typeof field(headers, 'get') === 'function'
        ? (headers as Headers).get(name)
        : Object.entries(headers ?? {}).find(([key]) => key.toLowerCase() === name)?.[1],
    ),
  );
}

/** The headers whose names match, with those names in lower case. */
export function headerEntries(headers: unknown, names: RegExp): [name: string, value: string][] {
  const found: [string, string][] = [];
  quietly(() => {
    const all = field(headers, Symbol.iterator)
      ? (headers as Headers)
      : Object.entries(headers ?? {});
    for (const [name, value] of all) {
      if (names.test(name)) found.push([name.toLowerCase(), asText(value) ?? '']);
    }
  });
  return found;
}
