// What RFC 9110 lets a client conclude from a response, and from the answer to its `Range`.

/** A run of bytes. `to` is one past the last, and `total` the length of the whole. Each may be `Infinity`. */
export interface Span {
  readonly from: number;
  readonly to: number;
  readonly total: number;
}

/** The bytes of one representation that a response's body stands for. */
export interface Wanted extends Span {
  /** The header that names the representation, and its value. */
  readonly validator: readonly [name: string, value: string];
  readonly path: string;
}

/** The runtime has decompressed such a body, so its bytes are not those that a range counts. */
const isEncoded = (headers: Headers): boolean =>
  !/^(identity)?$/i.test(headers.get('content-encoding') ?? '');

/** Across origins, a browser shows `Content-Length` but not `Content-Encoding`. */
const mayHideEncoding = ({ type, headers }: Response): boolean =>
  type === 'cors' && !headers.has('content-encoding');

/** A mirror has the same path on another host. */
const pathOf = ({ url }: Response): string => url && new URL(url).pathname;

/** A hash of the content names it under any path. Other tags, such as a date and a size, need not. */
const isHash = (validator: string): boolean => /[\da-f]{32}/i.test(validator);

function strongValidator(headers: Headers): Wanted['validator'] | undefined {
  const [tag, modified] = [headers.get('etag'), headers.get('last-modified') ?? ''];
  if (tag) return /^W\//i.test(tag) ? undefined : ['etag', tag];
  // A file that was changed in the second that it was sent may have changed again under the same date.
  const age = Date.parse(headers.get('date') ?? '') - Date.parse(modified);
  return age >= 1000 ? ['last-modified', modified] : undefined;
}

function spanOf({ status, headers }: Response): Span | undefined {
  if (isEncoded(headers)) return undefined;
  if (status === 200) {
    const total = Number(headers.get('content-length') ?? Infinity);
    return total >= 0 ? { from: 0, to: total, total } : undefined;
  }
  const range =
    status === 206 && /^bytes (\d+)-(\d+)\/(\d+|\*)$/i.exec(headers.get('content-range') ?? '');
  if (!range) return undefined;
  return { from: Number(range[1]), to: Number(range[2]) + 1, total: Number(range[3]) || Infinity };
}

/** How many bytes its reader will get, if that is certain. */
export function lengthOf(response: Response): number | undefined {
  const span = mayHideEncoding(response) ? undefined : spanOf(response);
  return span && span.to < Infinity ? span.to - span.from : undefined;
}

/** It gives nothing for a body that cannot be resumed. */
export function wantedBy(response: Response): Wanted | undefined {
  const [validator, span] = [strongValidator(response.headers), spanOf(response)];
  if (!validator || !span) return undefined;
  // A length that may count compressed bytes does not say where the body ends.
  const to = response.status === 200 && mayHideEncoding(response) ? Infinity : span.to;
  return { ...span, to, validator, path: pathOf(response) };
}

export function rangeHeaders(
  { validator, to, total }: Wanted,
  offset: number,
): Record<string, string> {
  const range = `bytes=${offset}-${to < total ? to - 1 : ''}`;
  return { range, 'if-range': validator[1], 'accept-encoding': 'identity' };
}

/** Whether a 416 says that there is nothing past `offset`. */
export function endsAt({ status, headers }: Response, offset: number): boolean {
  return status === 416 && headers.get('content-range') === `bytes */${offset}`;
}

/** The bytes that an answer holds, or else why they cannot follow those before `offset`. */
export function continuationOf(wanted: Wanted, offset: number, answer: Response): Span | string {
  const [name, value] = wanted.validator;
  const span = spanOf(answer);
  if (!span || span.from > offset) return 'the server did not send the range that is missing';
  // A 206 need not repeat a date, and a server that has checked `If-Range` sends one only for that date.
  const named =
    answer.headers.get(name) ?? (name !== 'etag' && answer.status === 206 ? value : undefined);
  if (named !== value) return `the server no longer gives the same ${name}`;
  if (pathOf(answer) !== wanted.path && !isHash(value)) {
    return 'the request now leads to another path, which may be another file';
  }
  const isSameLength =
    span.total === wanted.total || Math.max(span.total, wanted.total) === Infinity;
  return isSameLength ? span : 'the server now gives another length';
}
