import { badInput, checkBoolean, checkCap, show } from '../check';
import type { Kind } from './kind';

/** What a classifier makes of an error. */
export interface Classification {
  readonly kind: Kind;
  /** The server's hint: no retry starts sooner than this many milliseconds from now. */
  readonly retryAfter?: number | undefined;
  /** The error proves that the call had no effect, so even a write is safe to repeat. */
  readonly notApplied?: boolean | undefined;
  /** Beside `'permanent'`: do not retry, but count it as a failure of the service in a breaker. */
  readonly serviceFailing?: boolean | undefined;
  /** Beside `'permanent'`: the key or account is at fault, so `failover` tries its next key. */
  readonly tryElsewhere?: boolean | undefined;
}

/** Tells the kind of the errors that it knows, and gives `undefined` for any other. */
export type Classifier = (error: unknown) => Classification | undefined;

const KINDS = ['transient', 'timeout', 'throttled', 'conflict', 'permanent', 'cancelled'];

/** The first answer, which is refused unless it is a classification. */
export function classify(
  classifiers: readonly Classifier[],
  error: unknown,
): Classification | undefined {
  for (const classifier of classifiers) {
    const answer = classifier(error);
    if (!answer) continue;
    if (!KINDS.includes(answer.kind)) badInput('withClassifier: kind', show(KINDS), answer.kind);
    checkCap('withClassifier: retryAfter', answer.retryAfter ?? 0);
    checkBoolean('withClassifier: notApplied', answer.notApplied ?? false);
    return answer;
  }
  return undefined;
}
