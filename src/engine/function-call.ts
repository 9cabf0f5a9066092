import { Failure } from '../errors/failure';
import { findRoute } from '../errors/matcher';
import type { MaybeAsync } from '../maybe-async';
import type { AttemptContext } from './attempt-context';
import type { Call } from './call';
import type { CallOptions } from './call-options';
import type { Execution } from './execution';
import { faultStop, type GiveUp } from './outcome';
import type { Policy } from './policy';

export type Operation<T> = (context: AttemptContext) => MaybeAsync<T>;

/** A call of the user's own function, which a catch may give a result after all. */
export class FunctionCall<T> implements Call<T> {
  readonly signal: AbortSignal | undefined;
  readonly key: string | undefined;
  readonly meta: unknown;

  constructor(
    /** An executor puts its policy together only when that is first asked for. */
    private readonly owner: { readonly policy: Policy },
    private readonly operation: Operation<T>,
    { signal, key, meta }: CallOptions,
  ) {
    this.signal = signal ?? undefined;
    this.key = key;
    this.meta = meta;
  }

  get policy(): Policy {
    return this.owner.policy;
  }

  send(context: AttemptContext): MaybeAsync<T> {
    const { operation } = this;
    return operation(context);
  }

  giveUp(
    { reason: stopReason, error }: GiveUp,
    { attempts, held, policy }: Execution<T>,
  ): MaybeAsync<T> {
    const { catches } = policy;
    if (!catches.length || stopReason === 'aborted' || stopReason === 'fault') throw error;
    let handler;
    try {
      handler = findRoute(catches, (held?.outcome as Failure | undefined) ?? new Failure(error));
    } catch (fault) {
      throw faultStop(fault, error).error;
    }
    if (!handler) throw error;
    return handler({ attempts, error, stopReason, signal: this.signal }) as MaybeAsync<T>;
  }
}
