import { closeUnread } from '../close-unread';
import type { Failure, Floors } from '../errors/failure';
import { quietly } from '../errors/links';
import { isPending, type MaybeAsync } from '../maybe-async';
import type { Scope } from '../signals/scope';
import { type Call, labelled } from './call';
import type { Cutoff } from './cutoff';
import type { Advice, GuardResult, Patience, Permit, Report } from './gate';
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
  /** What its call or its runner has put in place of its failure's own floors. */
  floors: Floors | undefined = undefined;
  permit: Permit | undefined = undefined;
  /** What its gates have answered as the permit was released. */
  advice: Advice | undefined = undefined;
  cutoff: Cutoff | undefined = undefined;
  /** The run itself, once it has started. It may outlast the attempt. */
  work: Promise<T> | undefined = undefined;
  /** Set while the gates wait to hear whether a handler stops it. */
  private onHandled: ((isStopped: boolean) => void) | undefined = undefined;

  constructor(
    readonly call: Call<T>,
    readonly number: number,
    readonly patience?: Patience,
    readonly hedged = false,
  ) {
    this.isUnderWay = !!call.isUnderWay;
  }

  get scope(): Scope | undefined {
    return this.cutoff?.scope;
  }

  get result(): GuardResult {
    return this.resultSoFar(this.judgement?.guardResult());
  }

  end(outcome: Outcome<T>, abandoned?: Promise<T>): this {
    const { call } = this;
    const { policy } = call;
    this.outcome = outcome;
    this.cutoff?.close();
    if (outcome.type === 'failed') {
      this.judgement = new Judgement(call, this, outcome);
      const leastDelay = call.onFailure?.(outcome, this);
      if (leastDelay) {
        this.floors = {
          hint: outcome.hint,
          markedDelay: Math.max(outcome.markedDelay, leastDelay),
        };
      }
      responsesOf(policy)?.onFailure(outcome, this);
      if (outcome.kind !== 'control-flow') {
        policy.channel?.publish(outcome.error, labelled(call, { attempt: this.number }));
      }
    }
    this.advice = this.permit?.release(this.report(outcome, abandoned)) ?? undefined;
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
    const late = {
      number,
      serial,
      outcome,
      value: undefined,
      thrown: undefined,
      scope: undefined,
      result: 'ignored' as const,
    };
    this.value = undefined;
    this.cutoff?.abort(outcome.error);
    void work?.then(
      (value) => release(call, { ...late, value }, false),
      (thrown: unknown) => release(call, { ...late, thrown }, false),
    );
    return this.outcome ? this : this.end(outcome, work);
  }

  /** No handler is asked about its failure after this. */
  conclude(isStoppedByHandler = false): void {
    this.onHandled?.(isStoppedByHandler);
  }

  /** Every result ends here: it is freed, or else the caller's abort must still reach it. */
  release(taken: boolean): void {
    this.conclude();
    release(this.call, this, taken);
  }

  /** Gates hear it before any handler runs, since a handler may need the slot that they free. */
  private report(outcome: Outcome<T>, abandoned: Promise<T> | undefined): Report {
    const judged = this.judgement?.guardResult();
    const result = this.resultSoFar(judged);
    const ended = abandoned && ((): GuardResult => result);
    const goesOn =
      outcome.type === 'done' ? this.call.goesOn?.(this) : abandoned?.then(ended, ended);
    return { result, outcome, finalResult: judged && this.finalResult(judged), goesOn };
  }

  /** Until an async filter has answered, only a failure that a classifier knows is taken for one. */
  private resultSoFar(judged: MaybeAsync<GuardResult> | undefined): GuardResult {
    if (!judged) return this.outcome?.type === 'done' ? 'success' : 'ignored';
    if (!isPending(judged)) return judged;
    return this.judgement?.failure.kind === 'unknown' ? 'ignored' : 'failure';
  }

  /** A handler's `'stop'` says that the failure was an answer. */
  private finalResult(judged: MaybeAsync<GuardResult>): Promise<GuardResult> | undefined {
    const mayBeStopped =
      judged !== 'success' && judged !== 'ignored' && quietly(() => this.judgement?.handler);
    if (!mayBeStopped) return isPending(judged) ? Promise.resolve(judged) : undefined;
    return new Promise((resolve) => {
      this.onHandled = (isStopped) => resolve(isStopped ? 'success' : judged);
    });
  }
}
