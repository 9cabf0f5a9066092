import type { Failure } from '../errors/failure';
import type { StopReason } from '../observe/events';
import { Execution } from './execution';
import type { Stop } from './stop';

/** How an execution ended, as `executeSettled` reports it. */
export type Settled<T> = (
  | { readonly ok: true; readonly value: T }
  | { readonly ok: false; readonly error: unknown; readonly stopReason: StopReason }
) & {
  readonly attempts: number;
  /** Milliseconds from start to end. */
  readonly elapsed: number;
  /** The errors of the last 100 failed attempts, oldest first. */
  readonly errors: unknown[];
};

const ERRORS_KEPT = 100;

export class SettledExecution<T> extends Execution<T, Settled<T>> {
  private readonly errors: unknown[] = [];
  protected override startedAt = performance.now();

  protected override succeed(value: T): Settled<T> {
    super.succeed(value);
    return this.resolved(value);
  }

  protected override fail(thrown: unknown): Failure {
    const failure = super.fail(thrown);
    if (this.errors.push(failure.error) > ERRORS_KEPT) this.errors.shift();
    return failure;
  }

  protected override async giveUp(stop: Stop): Promise<Settled<T>> {
    try {
      return this.resolved((await super.giveUp(stop)) as T);
    } catch (error) {
      const { attempts, errors } = this;
      const stopReason = stop.reason;
      return { ok: false, error, stopReason, attempts, elapsed: this.elapsed(), errors };
    }
  }

  private resolved(value: T): Settled<T> {
    const { attempts, errors } = this;
    return { ok: true, value, attempts, elapsed: this.elapsed(), errors };
  }
}
