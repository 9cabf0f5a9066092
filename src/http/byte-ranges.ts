// What RFC 9110 lets a client conclude from a response, and from the answer to its `Range`.

/** The bytes of one representation that a response's body stands for. */
export interface Wanted {
  /** The header that names the representation, and its value. */
  readonly validator: readonly [name: string, value: string];
  readonly from: number;
  /** One past the last byte, and the length of the whole. Each is `Infinity` if it is not known. */
  readonly to: number;
  readonly total: number;
  readonly path: string;
}

type Span = Pick<Wanted, 'from' | 'to' | 'total'>;

/** The runtime has decompressed such a body, so its bytes are not those that a range counts. */
const isEncoded = (headers: Headers): boolean =>
  !/^(identity)?$/i.test(headers.get('content-encoding') ?? '');

/** A mirror has the same path on another host. */
const pathOf = ({ url }: Response): string => url && new URL(url).pathname;

function strongValidator(headers: Headers): Wanted['validator'] | undefined {
  const [tag, modified] = [headers.get('etag'), headers.get('last-modified') ?? ''];
  if (tag !== null) return tag.startsWith('"') ? ['etag', tag] : undefined;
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

/** It gives nothing for a body that cannot be resumed. */
export function wantedBy(response: Response): Wanted | undefined {
  const [validator, span] = [strongValidator(response.headers), spanOf(response)];
  return validator && span && { ...span, validator, path: pathOf(response) };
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

/** The bytes that an answer holds, unless they may be another representation's, or leave a gap. */
export function continuationOf(wanted: Wanted, offset: number, answer: Response): Span | undefined {
  const [name, value] = wanted.validator;
  const span = spanOf(answer);
  // A 206 need not repeat a date, and a server that has checked `If-Range` sends one only for that date.
  const named =
    answer.headers.get(name) ?? (name !== 'etag' && answer.status === 206 ? value : undefined);
  const isSame = named === value && pathOf(answer) === wanted.path;
  if (!span || !isSame || span.from > offset) return undefined;
  return span.total === wanted.total || Math.max(span.total, wanted.total) === Infinity
    ? span
    : undefined;
}
