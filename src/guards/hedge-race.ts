import type { Attempt } from '../engine/attempt';
import { type Outcome, stop } from '../engine/outcome';
import { ifRetryable } from '../engine/step';
import type { Failure } from '../errors/failure';
import { andThen } from '../maybe-async';

/** Two copies of one attempt, of which one outcome stands. */
export class HedgeRace<T> {
  /** Resolves with the copy whose outcome stands, once the other has been dealt with. */
  readonly result: Promise<Attempt<T>>;
  private resolve!: (standing: Attempt<T>) => void;
  private decided = false;

  constructor(
    private readonly first: Attempt<T>,
    private readonly second: Attempt<T>,
  ) {
    this.result = new Promise((resolve) => (this.resolve = resolve));
  }

  /** One of the two has ended. */
  hear(ended: Attempt<T>): void {
    const other = ended === this.first ? this.second : this.first;
    const outcome = ended.outcome as Outcome<T>;
    if (this.decided) return;
    if (outcome.type !== 'failed' || other.outcome) return this.decide(ended, other);
    // After the caller's abort the other is still awaited, as any attempt is.
    if (ended.call.signal?.aborted) return;

    void andThen(
      ifRetryable(ended, outcome, () => undefined),
      (end) => {
        if (this.decided || end?.reason === 'aborted') return;
        const onlyThisKey = ended.call !== other.call && (ended.hedged || outcome.tryElsewhere);
        if (end && !onlyThisKey) this.decide(ended, other);
        else dismiss(ended);
      },
    );
  }

  private decide(standing: Attempt<T>, other: Attempt<T>): void {
    this.decided = true;
    if (other.outcome) {
      dismiss(other);
      inheritHint(standing, other);
    } else {
      const reason = new Error('The other copy of this attempt has ended first');
      other.abandon(stop('aborted', Object.assign(reason, { name: 'AbortError' })));
    }
    this.resolve(standing);
  }
}

/** Closes the books on a failure that will be put to no decision. */
function dismiss<T>(failed: Attempt<T>): void {
  failed.reportDecided();
  if (failed.execution.held === failed) failed.execution.discardHeld();
}

/** What a server asked of one copy holds for the retry, whichever failed last. */
function inheritHint<T>({ outcome, call }: Attempt<T>, other: Attempt<T>): void {
  if (outcome?.type !== 'failed' || call !== other.call) return;
  const { hint, markedDelay } = other.outcome as Failure;
  outcome.hint = Math.max(outcome.hint, hint);
  outcome.markedDelay = Math.max(outcome.markedDelay, markedDelay);
}
