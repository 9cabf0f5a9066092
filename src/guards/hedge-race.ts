import { type Outcome, stop } from '../engine/outcome';
import type { Next, Runnable } from '../engine/runner';
import type { Floors } from '../errors/failure';
import { andThen, type MaybeAsync } from '../maybe-async';

/** Two copies of one attempt, of which one outcome stands. */
export class HedgeRace<A extends Runnable<A>> {
  /** Resolves with the copy whose outcome stands, once the other has been dealt with. */
  private readonly result: Promise<A>;
  private resolve!: (standing: A) => void;
  private decided = false;
  private secondStarted = false;

  /** Starts `second`, unless the gates refuse it. */
  constructor(
    private readonly first: A,
    private readonly second: A,
    onRefused: () => void,
  ) {
    this.result = new Promise((resolve) => (this.resolve = resolve));
    const onEnd = (): void => {
      if (this.secondStarted) this.hear(second, first);
      else onRefused();
    };
    void second.start(second.admit(), onEnd, () => (this.secondStarted = true));
  }

  /** The first copy has ended. */
  finish<R>(next: Next<A, R>): MaybeAsync<R> {
    this.hear(this.first, this.second);
    return this.result.then((standing) => next(standing, this.floors()));
  }

  private hear(ended: A, other: A): void {
    const outcome = ended.outcome as Outcome<unknown>;
    if (this.decided) return;
    const isAlone = other.outcome || !this.secondStarted;
    if (outcome.type !== 'failed' || isAlone) return this.decide(ended, other);

    void andThen(ended.objection(), (end) => {
      // After the caller's abort the other is still awaited, as any attempt is.
      if (this.decided || end?.reason === 'aborted') return;
      // What a backup objects to, or what is wrong with one key, may not hold for the other.
      const onlyThisKey =
        ended.key !== other.key && (ended === this.second || outcome.classification.tryElsewhere);
      if (end && !onlyThisKey) this.decide(ended, other);
      else ended.dismiss();
    });
  }

  private decide(standing: A, other: A): void {
    this.decided = true;
    if (!other.outcome) {
      const reason = new Error('The other copy of this attempt has ended first');
      other.abandon(stop('aborted', Object.assign(reason, { name: 'AbortError' })));
    }
    // Where two keys have failed, the first one's failure decides what follows, unless it was about that key.
    const { first, second } = this;
    const firstCounts =
      first.outcome?.type === 'failed' && !first.outcome.classification.tryElsewhere;
    const backupFailed = second.outcome?.type === 'failed' && second.key !== first.key;
    this.resolve(firstCounts && backupFailed ? first : standing);
  }

  /** What a server asked of one copy holds for the retry, whichever failed last. */
  private floors(): Floors | undefined {
    const [a, b] = [this.first.outcome, this.second.outcome];
    if (a?.type !== 'failed' || b?.type !== 'failed' || this.first.key !== this.second.key) {
      return undefined;
    }
    return { hint: Math.max(a.hint, b.hint), markedDelay: Math.max(a.markedDelay, b.markedDelay) };
  }
}
