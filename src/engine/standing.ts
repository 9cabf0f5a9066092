import { TimeoutError } from '../errors/timeout-error';
import { reasonOf } from '../signals/abort-watch';
import { faultStop, type Stop, stop } from './outcome';

/** Each is `Infinity`, or unset, where there is none. */
export interface TimeLimits {
  readonly maxDuration: number;
  readonly timeout: number;
  readonly deadline: number;
  readonly shutdown: AbortSignal | undefined;
}

/** A call's free retries. They are part of its retry state, so a queue stores them too. */
export interface Excuses {
  /** Whether the coming retry is free: it is not counted, and spends no budget. */
  isFree?: boolean | undefined;
  /** How many a throttle has given it. */
  freeRetries?: number;
  /** How often in a row it has been refused while other calls passed. */
  strikes?: number;
}

/** How far an execution has got, and what its time limits and its signals still allow. */
export abstract class Standing {
  abstract readonly policy: TimeLimits;
  abstract readonly signal: AbortSignal | undefined;
  /** By `performance.now()`. A clock read costs as much as a whole success, so it may be unset. */
  abstract readonly beganAt: number | undefined;
  abstract readonly state: Excuses;
  abstract attempts: number;
  abstract lastError: unknown;
  /** Whether the gates have heard of it. */
  abstract gated: boolean;

  get shutdown(): AbortSignal | undefined {
    return this.policy.shutdown;
  }

  elapsed(): number {
    return this.beganAt === undefined ? 0 : Math.round(performance.now() - this.beganAt);
  }

  /** Milliseconds until the deadline. */
  timeLeft(): number {
    const { deadline } = this.policy;
    return deadline < Infinity ? Math.max(deadline - this.elapsed(), 0) : Infinity;
  }

  /** How long until `withMaxDuration` forbids a retry. */
  retryWindow(): number {
    const { maxDuration } = this.policy;
    return this.attempts && maxDuration < Infinity ? maxDuration + 1 - this.elapsed() : Infinity;
  }

  deadlineError(): TimeoutError {
    const message = `Deadline of ${this.policy.deadline} ms passed`;
    return new TimeoutError(message, { cause: this.lastError });
  }

  abortStop(): Stop | undefined {
    const { signal } = this;
    return signal?.aborted ? stop('aborted', reasonOf(signal)) : undefined;
  }

  /** For an execution that has failed before. */
  shutdownStop(): Stop | undefined {
    return this.shutdown?.aborted ? stop('shutdown', this.lastError) : undefined;
  }

  /** The caller's abort comes first, since it may be what broke the callback. */
  faultStop(fault: unknown): Stop {
    return this.abortStop() ?? faultStop(fault, this.lastError);
  }

  /** Why no attempt may start now. A wait that fitted can still end late, on a busy machine. */
  interruption(): Stop | undefined {
    const aborted = this.abortStop();
    if (aborted || !this.attempts) return aborted;
    if (!this.timeLeft()) return stop('out-of-time', this.deadlineError());
    return this.retryWindow() > 0 ? this.shutdownStop() : stop('out-of-time', this.lastError);
  }
}
