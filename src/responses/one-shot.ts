import type { Run } from '../engine/doors/calls';
import { field, linksOf, quietly } from '../errors/links';

/** Only the platform's own `Blob` is known to give its bytes afresh each time. */
function isFileLike(value: unknown): boolean {
  const stream = field(value, 'stream');
  return typeof stream === 'function' && stream !== field(globalThis.Blob?.prototype, 'stream');
}

/** A stream, a generator or the `form-data` package: a second send would be empty, or would hang. */
export function isOneShot(body: unknown): boolean {
  if (typeof body !== 'object' || !body) return false;
  if (field(body, Symbol.toStringTag) === 'FormData') {
    const parts = quietly(() => [...(body as FormData).values()]);
    return parts?.some(isOneShot) ?? true;
  }
  const readers = [Symbol.asyncIterator, 'pipe', 'getReader', 'next'];
  return isFileLike(body) || readers.some((key) => typeof field(body, key) === 'function');
}

/** Where clients show the body that they sent, on an error or a response. fetch does not. */
const BODY_PATHS = [
  ['config', 'data'], // axios, gaxios
  ['config', 'body'], // gaxios
  ['options', 'body'], // got, ky, ofetch
  ['request', 'options', 'body'], // got's response
  ['request', 'body'], // Octokit, Azure
];

/** The bodies that a run's result or error shows it to have sent, and that cannot be sent again. */
export function oneShotBodiesIn({
  value,
  thrown,
}: Pick<Run<unknown>, 'value' | 'thrown'>): unknown[] {
  return [value, ...linksOf(thrown)].flatMap((link) =>
    BODY_PATHS.flatMap((path) => {
      const holder = path.slice(0, -1).reduce(field, link);
      // A `Request` shows every body as a stream, whatever it was made from.
      const body = field(holder, 'bodyUsed') === undefined && path.reduce(field, link);
      return isOneShot(body) ? [body] : [];
    }),
  );
}
