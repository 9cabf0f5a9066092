import { field, linksOf, quietly } from '../errors/links';

/** A server's answer, whichever client reported it. */
export interface Reply {
  readonly status: number;
  /** Missing where a client does not pass them on, or has made the status up. */
  readonly headers: unknown;
  /** The client's own object, which may hold a body. */
  readonly response: unknown;
}

/** Where clients' errors keep the answer: the property that holds it, its status and its headers. */
const SHAPES: readonly (readonly [holder: string | null, status: string, headers: string])[] = [
  ['response', 'status', 'headers'], // axios, ky, gaxios, Octokit, ofetch, superagent
  ['response', 'statusCode', 'headers'], // got, Azure
  ['$response', 'statusCode', 'headers'], // AWS
  ['$metadata', 'httpStatusCode', 'headers'], // AWS, without the response
  [null, 'statusCode', 'responseHeaders'], // Vercel's ai
  [null, 'status', 'headers'], // OpenAI, Anthropic
  [null, 'statusCode', 'headers'], // Stripe, undici
];

/** The answer that one error carries, by the first shape that has headers, or else any. */
export function replyIn(error: unknown): Reply | undefined {
  let bare: Reply | undefined;
  for (const [holder, statusKey, headersKey] of SHAPES) {
    const response = holder ? field(error, holder) : error;
    const status = field(response, statusKey);
    if (typeof status !== 'number' || !(status >= 100 && status <= 599)) continue;
    const reply = { status, headers: field(response, headersKey), response };
    if (reply.headers) return reply;
    bare ??= reply;
  }
  return bare;
}

/** The outermost answer in an error and all that it wraps. */
export function replyOf(error: unknown): Reply | undefined {
  let reply;
  for (const link of linksOf(error)) reply ??= replyIn(link);
  return reply;
}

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
