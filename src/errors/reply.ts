import { field, linksOf } from './links';

/** A server's answer, whichever client reported it. */
export interface Reply {
  readonly status: number;
  /** Missing where a client does not pass them on, or has made the status up. */
  readonly headers: unknown;
  /** The client's own object, which may hold a body. */
  readonly response: unknown;
}

interface HasHeaders {
  readonly headers?: unknown;
}

/** Where clients' errors keep the answer. The rest, as OpenAI's and Stripe's, are the answer. */
const HOLDERS = ['response', '$response', '$metadata']; // most clients; AWS; AWS without the response

const STATUS_KEYS = ['status', 'statusCode', 'httpStatusCode'];

const isHttpStatus = (status: unknown): boolean =>
  typeof status === 'number' && status >= 100 && status <= 599;

/** The answer that one error carries, from the first place that has headers, or else any. */
export function replyIn(error: unknown, accepts = isHttpStatus): Reply | undefined {
  let bare: Reply | undefined;
  for (const response of [...HOLDERS.map((key) => field(error, key)), error]) {
    const status = response && STATUS_KEYS.map((key) => field(response, key)).find(accepts);
    if (!status) continue;
    const headers = field(response, 'responseHeaders') ?? field(response, 'headers'); // Vercel's ai
    const reply = { status: status as number, headers, response };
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

/** Where results and errors keep the headers of their answer, if they do. */
export function headersOn(value: unknown): unknown {
  if (typeof value !== 'object' || !value) return undefined;
  try {
    const holder = value as Partial<Record<'response' | 'lastResponse', HasHeaders>> & HasHeaders;
    // Reading `response` on a streaming result of Vercel's `ai` would use up its stream.
    if ('consumeStream' in holder) return undefined;
    return holder.headers ?? holder.response?.headers ?? holder.lastResponse?.headers;
  } catch {
    return undefined;
  }
}
