import { type Classification, type Classifier, classify } from './classifier';
import { isControlFlow } from './control-flow';
import { type FailureKind, kindOf } from './kind';
import { causeOf, causesOf, field, linksOf, nameOf } from './links';
import { isMarker, markOf } from './markers';
import { isRejectedError } from './rejected-error';

/** What made an attempt a failure: its own error, a response's status, a result to poll again, or a time limit. */
export type FailureSource = 'error' | 'response' | 'poll' | 'timeout' | 'deadline';

/** The least that the next delay may be. */
export interface Floors {
  /** What the server has asked for. Callers are spread above it. */
  readonly hint: number;
  /** What a `RetryableError` has asked for. */
  readonly markedDelay: number;
}

const UNKNOWN: Partial<Classification> = {};

/** Whether a guard of an inner executor made it. */
function isGuardsError(error: unknown): boolean {
  const name = nameOf(error);
  return (
    name === 'CircuitOpenError' ||
    name === 'ThrottledError' ||
    (name === 'RejectedError' && isRejectedError(error))
  );
}

/** One thrown value, unwrapped and classified once for all who must judge it. It never changes. */
export class Failure implements Floors {
  readonly type = 'failed';
  readonly error: unknown;
  readonly kind: FailureKind;
  /** What a classifier said. It is empty if none knew the error. */
  readonly classification: Partial<Classification>;
  /** What a marker said: `true` for retryable, `false` for permanent. */
  readonly marked: boolean | undefined;
  /** Whether a guard of an inner executor turned the call away, which says nothing of the service. */
  readonly isGuardsRejection: boolean;
  readonly hint: number;
  readonly markedDelay: number = 0;
  private knownLinks: unknown[] | undefined = undefined;

  constructor(
    thrown: unknown,
    classifiers: readonly Classifier[] = [],
    readonly source: FailureSource = 'error',
  ) {
    let error = thrown;
    this.marked = markOf(thrown);
    if (this.marked !== undefined) {
      for (error of causesOf(thrown)) {
        if (!isMarker(error)) break;
        this.markedDelay ||= (field(error, 'retryAfter') as number | undefined) ?? 0;
      }
      // A chain of causes ends before a falsy one, which can be thrown all the same.
      const cause = isMarker(error) ? causeOf(error) : undefined;
      if (cause !== undefined && !cause) error = cause;
    }
    this.error = error;
    const steers = isControlFlow(error);
    this.classification = (!steers && classify(classifiers, error)) || UNKNOWN;
    const { kind, retryAfter = 0 } = this.classification;
    this.kind = steers ? 'control-flow' : (kind ?? kindOf(error));
    const rejection = (causeOf(error) ? causesOf(error) : [error]).find(isGuardsError);
    this.isGuardsRejection = rejection !== undefined;
    this.hint = Math.max(retryAfter, Number(field(rejection, 'retryAfter')) || 0);
  }

  /** The error and all that it wraps. */
  get links(): unknown[] {
    return (this.knownLinks ??= linksOf(this.error));
  }

  /** Whether a classifier has ruled out a retry. A returned response is retried only if one asks for that. */
  get ruledOut(): boolean {
    const { kind } = this.classification;
    if (!kind) return this.source === 'response';
    return kind === 'permanent' || kind === 'cancelled';
  }
}
