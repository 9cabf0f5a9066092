import { headerIn } from '../classifiers/headers';
import { quietly } from '../errors/links';

/** What the safety rules need to know of a request. */
export interface SentRequest {
  /** In upper case. */
  readonly method: string;
  readonly headers: object;
  /** Whether its body can be sent only once. */
  readonly oneShot: boolean;
}

/** What a missing or mistaken value turns into as a header. */
const NO_KEY = /^(|""|undefined|null|NaN|true|false|\[object .*\])$/;

/** Whether a response is known to be from the URL that was asked. A polyfill's does not say. */
export function isDirect({ redirected, type, url }: Response, asked: string): boolean {
  // One that a wrapper has rebuilt always denies a redirect, but may have kept its URL.
  const rebuilt = type === 'default' && !!url;
  return (
    redirected === false &&
    !(rebuilt && quietly(() => new URL(asked, url).href.split('#')[0]) !== url)
  );
}

export function hasIdempotencyKey({ headers }: SentRequest): boolean {
  return !NO_KEY.test(headerIn(headers, 'idempotency-key') ?? '');
}
