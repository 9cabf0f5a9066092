import { type Kind, kindOf } from './classify';
import { linksOf } from './links';
import { type Marker, RETRY_MARK } from './markers';

/** One thrown value, unwrapped and classified once for all who must judge it. */
export class Failure {
  readonly error: unknown;
  readonly kind: Kind;
  /** What a marker said: `true` for retryable, `false` for permanent. */
  marked: boolean | undefined = undefined;
  /** A floor under the next delay, from a marker or a server. */
  retryAfter = 0;
  /** Set when no retry may follow, however retryable the error is. */
  veto: 'not-retryable' | 'out-of-time' | undefined = undefined;
  /** The error and all that it wraps; `linksIn` fills it when a matcher first asks. */
  links: unknown[] | undefined = undefined;

  constructor(thrown: unknown) {
    let marker = thrown as Marker | undefined;
    while (marker?.[RETRY_MARK] !== undefined) {
      this.marked ??= marker[RETRY_MARK];
      this.retryAfter ||= marker.retryAfter ?? 0;
      if (marker.cause === undefined) break;
      marker = marker.cause as Marker;
    }
    this.error = marker;
    this.kind = kindOf(marker);
  }
}

export function linksIn(failure: Failure): unknown[] {
  return (failure.links ??= linksOf(failure.error));
}
