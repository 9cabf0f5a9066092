import { Failure } from '../errors/failure';
import { TimeoutError } from '../errors/timeout-error';
import { Scope } from '../signals/scope';
import { TimeLimit } from '../signals/time-limit';

/** What a race gives for an attempt that is cut short. */
export const CUT_SHORT: unique symbol = /* @__PURE__ */ Symbol();

/** Lets one attempt be cut short, by its time limit or by whoever abandons it. */
export class Cutoff {
  /** The attempt's own signal. */
  readonly scope: Scope;
  private readonly limit: TimeLimit | undefined;
  private wake: ((cutShort: typeof CUT_SHORT) => void) | undefined = undefined;

  /** Its timer is set here, before the run, so that the run's synchronous part counts too. */
  constructor(
    signal: AbortSignal | undefined,
    private readonly timeout: number,
    private readonly timeLeft: number,
  ) {
    const ms = Math.min(timeout, timeLeft);
    this.limit = ms < Infinity ? new TimeLimit(ms, () => this.wake?.(CUT_SHORT)) : undefined;
    this.scope = new Scope(signal, this.limit?.endsAt);
  }

  /** Settles as `promise` does, or resolves with `CUT_SHORT` if the attempt is cut short first. */
  race<V>(promise: Promise<V>): Promise<V | typeof CUT_SHORT> {
    return new Promise((resolve, reject) => {
      this.wake = resolve;
      promise.then(resolve, reject);
    });
  }

  /** The failure of an attempt that has reached its limit. */
  expiry(deadlineError: () => TimeoutError): Failure {
    return this.timeLeft <= this.timeout
      ? new Failure(deadlineError(), [], 'deadline')
      : new Failure(new TimeoutError(`Attempt timed out after ${this.timeout} ms`), [], 'timeout');
  }

  abort(reason: unknown): void {
    this.scope.abort(reason);
    this.wake?.(CUT_SHORT);
  }

  close(): void {
    this.limit?.stop();
    this.scope.close();
  }
}
