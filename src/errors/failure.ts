import type { MaybeAsync } from '../maybe-async';
import { type Category, categoryOf } from './kind';
import { categoryFor, type Classifier, classify, type Kind } from './classifier';
import { causeOf, causesOf, field, linksOf, nameOf } from './links';
import { isMarker, RETRY_MARK } from './markers';

/** The wait that the breaker or throttle of an inner executor has asked for. */
function guardsHint(error: unknown): number {
  for (const link of causesOf(error)) {
    const name = nameOf(link);
    if (name !== 'CircuitOpenError' && name !== 'ThrottledError') continue;
    return Math.max(Number(field(link, 'retryAfter')) || 0, 0);
  }
  return 0;
}

/** One thrown value, unwrapped and classified once for all who must judge it. */
export class Failure {
  readonly type = 'failed';
  readonly error: unknown;
  readonly category: Category;
  /** What a classifier said, if any knew the error. */
  readonly kind: Kind | undefined;
  readonly notApplied: boolean;
  readonly serviceFailing: boolean;
  readonly tryElsewhere: boolean;
  /** The server's floor under the next delay. */
  hint: number;
  /** What a marker said: `true` for retryable, `false` for permanent. */
  marked: boolean | undefined = undefined;
  /** A marker's floor under the next delay. Unlike a hint, it is not spread. */
  markedDelay = 0;
  /** Whether it is a result that a comparator wants polled again. */
  polling = false;
  /** Whether the deadline cut its attempt short. */
  pastDeadline = false;
  /** Whether a handler has answered `'stop'`. */
  stoppedByHandler = false;

  // Answers that are worked out when first asked for, and then kept.
  /** The error and all that it wraps. */
  links: unknown[] | undefined = undefined;
  /** The number of the first rule that matches it, or 0. */
  rule: number | undefined = undefined;
  /** Whether the call's own test would retry it. */
  accepted: MaybeAsync<unknown> = undefined;
  /** Whether it was judged retryable, where no handler had the say. */
  retryable: boolean | undefined = undefined;

  constructor(thrown: unknown, classifiers: readonly Classifier[] = []) {
    let error = thrown;
    if (isMarker(thrown)) {
      this.marked = field(thrown, RETRY_MARK) as boolean;
      for (error of causesOf(thrown)) {
        if (!isMarker(error)) break;
        this.markedDelay ||= (field(error, 'retryAfter') as number | undefined) ?? 0;
      }
      // A chain of causes ends before a falsy one, which can be thrown all the same.
      const cause = isMarker(error) ? causeOf(error) : undefined;
      if (cause !== undefined && !cause) error = cause;
    }
    const classification = classify(classifiers, error);
    this.error = error;
    this.kind = classification?.kind;
    this.category = this.kind ? categoryFor(this.kind) : categoryOf(error);
    this.notApplied = !!classification?.notApplied;
    this.serviceFailing = !!classification?.serviceFailing;
    this.tryElsewhere = !!classification?.tryElsewhere;
    this.hint = Math.max(classification?.retryAfter ?? 0, guardsHint(error));
  }
}

export function linksIn(failure: Failure): unknown[] {
  return (failure.links ??= linksOf(failure.error));
}

/** Whether a classifier has ruled out a retry, and the call's own test has not overruled it. */
export function isFinal({ kind, accepted }: Failure): boolean {
  return (kind === 'permanent' || kind === 'cancelled') && !accepted;
}
