import { Failure } from '../errors/failure';
import { andThen, type MaybeAsync } from '../maybe-async';
import type { Call, Operation } from './call';
import type { CheckedOptions } from './call-options';
import { faultStop, type GiveUp } from './outcome';
import { type Policy, responsesOf, type Schedule } from './policy';
import type { Run } from './run';

/** A call of the user's own function, which a catch may give a result after all. */
export class FunctionCall<T> implements Call<T> {
  constructor(
    readonly policy: Policy,
    readonly schedule: Schedule,
    readonly send: Operation<T>,
    public options: CheckedOptions,
  ) {}

  giveUp(end: GiveUp, attempts: number, lastFailed: Run<T> | undefined): MaybeAsync<T> {
    const { reason: stopReason, stoppedBy, error } = end;
    if (stopReason === 'aborted' || stopReason === 'fault') throw error;
    let failure = lastFailed?.outcome as Failure | undefined;
    for (const { find, handle } of this.policy.catches) {
      let found;
      try {
        found = find((failure ??= new Failure(error)));
      } catch (fault) {
        throw faultStop(fault, error).error;
      }
      const { key, meta, signal } = this.options;
      const context = { attempts, error, stopReason, stoppedBy, key, meta, signal };
      if (found) return this.replace(lastFailed, handle(found[0], context) as MaybeAsync<T>);
    }
    return this.uncaught(end, attempts, lastFailed);
  }

  /** The caller gets a failing response as it would with no retries. */
  protected uncaught(end: GiveUp, attempts: number, lastFailed: Run<T> | undefined): T {
    const responses = responsesOf(this.policy);
    if (!responses) throw end.error;
    return responses.giveUp(end, attempts, lastFailed) as T;
  }

  private replace(lastFailed: Run<T> | undefined, fallback: MaybeAsync<T>): MaybeAsync<T> {
    const responses = responsesOf(this.policy);
    if (!responses || !lastFailed) return fallback;
    return andThen(fallback, (result) => (responses.replace(lastFailed, result), result));
  }
}
