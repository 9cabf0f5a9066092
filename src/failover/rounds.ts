import { type CheckedOptions, type Stop, stop } from '../engine/doors/calls';
import type { Plan } from '../engine/doors/plans';
import {
  askHandler,
  Attempt,
  type Execution,
  fitInTime,
  obstacleTo,
  type Outcome,
  rulingOn,
} from '../engine/doors/runners';
import { isPending, type MaybeAsync } from '../maybe-async';
import { firstWithRoom } from './first-room';
import type { KeyCall } from './key-call';

function least<E>(items: E[], measure: (item: E) => number): E | undefined {
  const measures = items.map(measure);
  return items[measures.indexOf(Math.min(...measures))];
}

/** Makes each attempt of a call a round of its keys. */
export class Rounds<T> {
  constructor(
    private readonly plan: Plan,
    private keys: KeyCall<T>[],
    /** Its options are kept to those of the key that the next round will start at. */
    private readonly call: { options: CheckedOptions },
  ) {}

  /** The call's runner. */
  readonly round = async (execution: Execution<T>, round: Attempt<T>): Promise<Attempt<T>> => {
    for (const key of this.keys) key.tried = false;
    let key =
      this.keys.find(({ isUnderWay }) => isUnderWay) ??
      this.nextKey(execution) ??
      this.soonest(execution);
    const hint = key.isUnderWay ? 0 : key.hintLeft();
    // The key that the delay was chosen for has closed since.
    if (hint) {
      const wait = fitInTime(this.plan, hint, { hint: 0, markedDelay: 0 }, execution.elapsed());
      if (wait === null) return round.end(stop('out-of-time', execution.lastError, 'hint'));
      await execution.sleep(wait);
    }

    const copyTo = (): KeyCall<T> | undefined => this.nextKey(execution);
    /** The failure that the round would end with so far. */
    let standing: Attempt<T> | undefined;
    for (;;) {
      let ended = this.attemptAt(key, execution, round.number);
      if (isPending(ended)) ended = await ended;
      (ended.call as KeyCall<T>).tried = true;
      if (!ended.outcome) ended = await this.plan.runner(execution, ended, { copyTo });
      const { type } = ended.outcome as Outcome<T>;
      if (type === 'done' || type === 'stop') return ended;
      const hasFailed = type === 'failed';
      // One key's "no access" must not end a call that another key could still serve.
      if (hasFailed && !(standing && (ended.call as KeyCall<T>).rejected)) standing = ended;

      const following = this.nextKey(execution);
      // The failure that a round ends with is put to the decision, and any other is passed over here.
      const isPassedOver = hasFailed && (following || standing !== ended);
      const end = isPassedOver && (await objectionToMovingOn(execution, ended));
      if (end) return round.end(end);
      if (!following) return standing ? this.endRound(execution, standing) : ended;
      key = following;
    }
  };

  /** A call that has to queue for its key goes to whichever key has room first. */
  private attemptAt(
    key: KeyCall<T>,
    execution: Execution<T>,
    number: number,
  ): MaybeAsync<Attempt<T>> {
    const isOther = (other: KeyCall<T>): boolean => other !== key && !other.tried;
    if (
      !this.plan.gate ||
      key.isUnderWay ||
      !this.keys.some(isOther) ||
      !key.outlook(execution).wouldQueue
    ) {
      return new Attempt(key, number);
    }
    const others = (): KeyCall<T>[] =>
      this.keys.filter((other) => isOther(other) && !other.hintLeft());
    return firstWithRoom(execution, number, key, others);
  }

  /** The retry waits for the key that is free soonest, and not for the one that failed last. */
  private endRound(execution: Execution<T>, failed: Attempt<T>): Attempt<T> {
    const usable = this.keys.filter(({ rejected }) => !rejected);
    if (usable.length) this.keys = usable;
    const soonest = this.soonest(execution);
    this.call.options = soonest.options;
    failed.floors = { hint: soonest.hintLeft(), markedDelay: 0 };
    return failed;
  }

  /** The first key that is free and has not had its turn, or else the one with the least backlog. */
  private nextKey(execution: Execution<T>): KeyCall<T> | undefined {
    const open: [KeyCall<T>, number][] = [];
    for (const key of this.keys) {
      if (key.tried) continue;
      const { closedFor, backlog } = key.outlook(execution);
      if (!closedFor && !backlog) return key;
      if (!closedFor) open.push([key, backlog]);
    }
    return least(open, ([, backlog]) => backlog)?.[0];
  }

  private soonest(execution: Execution<T>): KeyCall<T> {
    return least(this.keys, (key) => key.outlook(execution).closedFor) as KeyCall<T>;
  }
}

/** Gives a `Stop` unless the failure could be retried. A handler's `retryAfter` holds its key back. */
async function objectionToMovingOn<T>(
  execution: Execution<T>,
  failed: Attempt<T>,
): Promise<Stop | void> {
  const key = failed.call as KeyCall<T>;
  if (key.rejected) return obstacleTo(execution, failed);
  const ruling = await rulingOn(execution, failed);
  if (ruling === true) return;
  const answer =
    typeof ruling === 'function' ? await askHandler(execution, failed, ruling, 0) : ruling;
  return typeof answer === 'number' ? key.holdFor(answer) : answer;
}
