import {
  type AttemptContext,
  type CheckedOptions,
  type GiveUp,
  type Run,
  type Settled,
  SettledCall,
} from '../engine/doors/calls';
import type { Plan, Schedule } from '../engine/doors/plans';
import { closeUnread } from '../close-unread';
import type { Scope } from '../signals/scope';
import { field } from '../errors/links';
import type { MaybeAsync } from '../maybe-async';

/** How one item of `retryEach` ended. `index` is its place in the source, from 0. */
export type ItemEnd<Item, T> = Settled<T> & { readonly item: Item; readonly index: number };

/** What the calls of one batch share. */
export interface ItemOwner<Item, T> {
  /** It must give each attempt a scope. */
  readonly plan: Plan;
  readonly schedule: Schedule;
  readonly fn: (item: Item, context: AttemptContext) => MaybeAsync<T>;
  onFirstAttempt(): void;
}

/** The call for one item. It can be aborted alone, without the cost of a signal of its own. */
export class ItemCall<Item, T> extends SettledCall<T> {
  /** Those of the latest attempt, of which a hedge makes two. */
  private scopes: readonly Scope[] | undefined = undefined;
  private isDropped = false;

  constructor(owner: ItemOwner<Item, T>, item: Item, options: CheckedOptions) {
    const send = (context: AttemptContext): MaybeAsync<T> => {
      const { scopes } = this;
      const scope = context.scope as Scope;
      this.scopes = context.hedged ? [...(scopes ?? []), scope] : [scope];
      if (!scopes) owner.onFirstAttempt();
      if (this.isDropped) scope.abort(undefined);
      const { fn } = owner;
      return fn(item, context);
    };
    super(owner.plan, owner.schedule, send, options);
  }

  get hasStarted(): boolean {
    return !!this.scopes;
  }

  /** Nobody will read its result. */
  drop(end: Settled<T> | undefined): void {
    this.isDropped = true;
    this.scopes?.forEach((scope) => scope.abort(undefined));
    if (end) closeUnread(end.ok ? end.value : field(end.error, 'response'));
  }

  override giveUp(end: GiveUp, attempts: number, lastFailed: Run<T> | undefined): MaybeAsync<T> {
    // As after any abort, no catch runs.
    if (this.isDropped) throw end.error;
    return super.giveUp(end, attempts, lastFailed);
  }
}
