import { closeUnread } from '../close-unread';
import type { Failure, Floors } from '../errors/failure';
import type { Scope } from '../signals/scope';
import type { Permit } from './admission';
import { type Call, labelled } from './call';
import type { Cutoff } from './cutoff';
import { Judgement } from './judgement';
import type { GiveUp, Outcome } from './outcome';
import { responsesOf } from './policy';
import type { Run } from './run';

function release<T>(call: Call<T>, run: Run<T>, taken: boolean): void {
  const care = call.release ? call : responsesOf(call.policy);
  if (care) care.release?.(run, taken);
  else if (taken) run.scope?.closeAfter(run.value);
  else closeUnread(run.value);
}

/** One run of the function, and what it owns: its signal, its timer, its permit and its result. */
export class Attempt<T> implements Run<T> {
  /** Whether its call was under way before it. */
  readonly isUnderWay: boolean;
  serial = Infinity;
  value: T | undefined = undefined;
  thrown: unknown = undefined;
  outcome: Outcome<T> | undefined = undefined;
  /** Only an attempt that has failed has one. */
  judgement: Judgement<T> | undefined = undefined;
  /** What a runner has put in place of its failure's own floors, from what other runs were told. */
  floors: Floors | undefined = undefined;
  permit: Permit | undefined = undefined;
  cutoff: Cutoff | undefined = undefined;
  /** The run itself, once it has started. It may outlast the attempt. */
  work: Promise<T> | undefined = undefined;
  private isConcluded = false;

  constructor(
    readonly call: Call<T>,
    readonly number: number,
    readonly hedged = false,
  ) {
    this.isUnderWay = !!call.isUnderWay;
  }

  get scope(): Scope | undefined {
    return this.cutoff?.scope;
  }

  end(outcome: Outcome<T>, abandoned?: Promise<T>): this {
    const { call } = this;
    const { policy } = call;
    this.outcome = outcome;
    this.cutoff?.close();
    if (outcome.type === 'failed') {
      this.judgement = new Judgement(call, this, outcome);
      call.onFailure?.(outcome, this);
      responsesOf(policy)?.onFailure(outcome, this);
      if (outcome.kind !== 'control-flow') {
        policy.channel?.publish(outcome.error, labelled(call, { attempt: this.number }));
      }
    }
    this.permit?.onEnd?.(outcome, outcome.type === 'done' ? call.goesOn?.(this) : abandoned);
    // Unless a handler may have a say, the gates hear it all before the next in their queue starts.
    if (!policy.handlers.length) this.conclude();
    return this;
  }

  /** Ends it with what its run gave. Only a failure is held for the decision, so any other result is freed. */
  reject(outcome: Failure | GiveUp): this {
    if (outcome.type !== 'failed') release(this.call, this, false);
    return this.end(outcome);
  }

  /** Ends it whatever its run is doing, and frees what that gives. */
  abandon(outcome: Failure | GiveUp): this {
    const { call, number, serial, work } = this;
    const late = { number, serial, outcome, value: undefined, thrown: undefined, scope: undefined };
    this.value = undefined;
    this.cutoff?.abort(outcome.error);
    void work?.then(
      (value) => release(call, { ...late, value }, false),
      (thrown: unknown) => release(call, { ...late, thrown }, false),
    );
    return this.outcome ? this : this.end(outcome, work);
  }

  /** Tells its gates what the decision made of its failure, unless they have been told. */
  conclude(stoppedByHandler = false): void {
    const { permit, judgement, isConcluded } = this;
    this.isConcluded = true;
    if (judgement && !isConcluded) permit?.onVerdict?.(judgement.verdict(stoppedByHandler));
  }

  /** Every result ends here: it is freed, or else the caller's abort must still reach it. */
  release(taken: boolean): void {
    this.conclude();
    release(this.call, this, taken);
  }
}
