import {
  type AttemptContext,
  type CheckedOptions,
  type GiveUp,
  type Run,
  type Settled,
  SettledCall,
} from '../engine/doors/calls';
import type { Gate } from '../engine/doors/gates';
import type { Plan, Schedule } from '../engine/doors/plans';
import { closeUnread } from '../close-unread';
import type { Scope } from '../signals/scope';
import type { Failure } from '../errors/failure';
import { field } from '../errors/links';
import type { MaybeAsync } from '../maybe-async';
import type { Place } from '../queue';
import type { Lane, LaneItem } from './lane';
import type { PatientGates } from './patient-gates';
import type { Progress } from './progress';

/** How one item of `retryEach` ended. `index` is its place in the source, from 0. */
export type ItemEnd<Item, T> = Settled<T> & { readonly item: Item; readonly index: number };

/** One item, from when it is pulled until it is handed over. */
export interface Entry<Item, T> extends LaneItem {
  readonly item: Item;
  readonly options: CheckedOptions;
  readonly lane: Lane<Entry<Item, T>>;
  isScout: boolean;
  /** Among the items that have been pulled. */
  place: Place<Entry<Item, T>> | undefined;
  call: ItemCall<Item, T> | undefined;
  end: ItemEnd<Item, T> | undefined;
}

/** What the calls of one batch share. */
export interface ItemOwner<Item, T> {
  /** It must give each attempt a scope. */
  readonly plan: Plan;
  readonly schedule: Schedule;
  readonly fn: (item: Item, context: AttemptContext) => MaybeAsync<T>;
  readonly progress: Progress;
  readonly gates: PatientGates | undefined;
  onFirstAttempt(entry: Entry<Item, T>): void;
}

/** The call for one item. It can be aborted alone, without the cost of a signal of its own. */
export class ItemCall<Item, T> extends SettledCall<T> {
  /** Those of the latest attempt, of which a hedge makes two. */
  private scopes: readonly Scope[] | undefined = undefined;
  readonly gate: Gate | undefined;
  private isDropped = false;
  private isRunning = false;

  constructor(
    private readonly owner: ItemOwner<Item, T>,
    readonly entry: Entry<Item, T>,
  ) {
    const send = (context: AttemptContext): MaybeAsync<T> => {
      const { scopes } = this;
      const scope = context.scope as Scope;
      this.scopes = context.hedged ? [...(scopes ?? []), scope] : [scope];
      // A gate may have let it through just before the reader left.
      if (this.isDropped) throw (scope.abort(undefined), scope.signal.reason);
      if (!scopes) owner.onFirstAttempt(entry);
      this.setRunning(true);
      const { fn } = owner;
      return fn(entry.item, context);
    };
    super(owner.plan, owner.schedule, send, entry.options);
    this.gate = owner.gates?.gateFor(entry);
  }

  get hasStarted(): boolean {
    return !!this.scopes;
  }

  setRunning(isRunning: boolean): void {
    this.owner.progress.running += Number(isRunning) - Number(this.isRunning);
    this.isRunning = isRunning;
  }

  /** Nobody will read its result. */
  drop(end: Settled<T> | undefined): void {
    this.isDropped = true;
    this.scopes?.forEach((scope) => scope.abort(undefined));
    if (end) closeUnread(end.ok ? end.value : field(end.error, 'response'));
  }

  override onFailure(failure: Failure): void {
    this.setRunning(false);
    super.onFailure(failure);
  }

  override giveUp(end: GiveUp, attempts: number, lastFailed: Run<T> | undefined): MaybeAsync<T> {
    // As after any abort, no catch runs.
    if (this.isDropped) throw end.error;
    return super.giveUp(end, attempts, lastFailed);
  }
}
