import type { Failure } from '../errors/failure';
import type { MaybeAsync } from '../maybe-async';
import type { StoppedBy, StopReason } from '../observe/events';
import { Execution } from './execution';
import { FunctionCall } from './function-call';
import { starterFor, unlessMistaken } from './loop';
import type { GiveUp } from './outcome';
import type { Run } from './run';
import type { Runner } from './runner';

/** How an execution ended, as `executeSettled` reports it. */
export type Settled<T> = (
  | { readonly ok: true; readonly value: T }
  | {
      readonly ok: false;
      readonly error: unknown;
      readonly stopReason: StopReason;
      /** What said no to a retry, if something did. */
      readonly stoppedBy?: StoppedBy | undefined;
    }
) & {
  readonly attempts: number;
  /** Milliseconds from start to end. */
  readonly elapsed: number;
  /** How much of that it has waited for guards. */
  readonly queued: number;
  /** The errors of the last 100 failed attempts, oldest first. */
  readonly errors: unknown[];
};

const ERRORS_KEPT = 100;

/** A call that notes what `executeSettled` reports. */
export class SettledCall<T> extends FunctionCall<T> {
  private readonly errors: unknown[] = [];
  private ending: GiveUp | undefined = undefined;

  onFailure({ error }: Failure): void {
    if (this.errors.push(error) > ERRORS_KEPT) this.errors.shift();
  }

  override giveUp(end: GiveUp, attempts: number, lastFailed: Run<T> | undefined): MaybeAsync<T> {
    this.ending = end;
    return super.giveUp(end, attempts, lastFailed);
  }

  /** A failing response is reported as its error, which holds it. */
  protected override uncaught({ error }: GiveUp): never {
    throw error;
  }

  /** `next` is never called at once. */
  settle<R>(runner: Runner, next: (settled: Settled<T>) => R): Promise<R> {
    const { errors } = this;
    const execution = new Execution<T>(this, { beganAt: performance.now() });
    const resolved = (value: T): R =>
      next({
        ok: true,
        value,
        attempts: execution.attempts,
        elapsed: execution.elapsed(),
        queued: Math.round(execution.queued),
        errors,
      });
    const rejected = (error: unknown): R => {
      const { reason: stopReason = 'fault', stoppedBy } = this.ending ?? {};
      return next({
        ok: false,
        error,
        stopReason,
        stoppedBy,
        attempts: execution.attempts,
        elapsed: execution.elapsed(),
        queued: Math.round(execution.queued),
        errors,
      });
    };
    return unlessMistaken(execution, starterFor(runner)(execution, runner)).then(
      resolved,
      rejected,
    );
  }
}
