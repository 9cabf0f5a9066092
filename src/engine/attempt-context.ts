import type { Scope } from '../signals/scope';
import { isInWorkers } from '../signals/workers';
import { checkCost, type Cost } from './call-options';
import type { Permit } from './gate';

let idle: AbortSignal | undefined;

/**
 * The signal of attempts that nothing can abort. It is shared, since a new one costs microseconds,
 * so nothing may pile up on it: it keeps no listeners, and `AbortSignal.any` keeps no reference
 * from a signal that itself combines none.
 */
function idleSignal(): AbortSignal {
  if (!idle || isInWorkers) {
    idle = AbortSignal.any?.([]) ?? new AbortController().signal;
    idle.addEventListener = (): void => {};
    // Node's own `onabort` counts on the listener that it asked for.
    Object.defineProperty(idle, 'onabort', { value: null, writable: true });
  }
  return idle;
}

/** What each attempt is given. */
export class AttemptContext {
  /** The number of this attempt, from 1. */
  readonly attempt: number;
  /** What the attempt before threw; `undefined` on the first. */
  readonly lastError: unknown;
  /** Whether this is a second copy of a slow attempt. */
  readonly hedged: boolean;
  /** @internal */
  private readonly callersSignal: AbortSignal | undefined;
  /** @internal Only an attempt that can be cut short has one. */
  readonly scope: Scope | undefined;
  /** @internal */
  readonly permit: Permit | undefined;

  /** @internal */
  constructor(
    attempt: number,
    lastError: unknown,
    hedged: boolean,
    callersSignal: AbortSignal | undefined,
    scope?: Scope,
    permit?: Permit,
  ) {
    this.attempt = attempt;
    this.lastError = lastError;
    this.hedged = hedged;
    this.callersSignal = callersSignal;
    this.scope = scope;
    this.permit = permit;
  }

  /**
   * Aborts with the caller's signal, and when a time limit ends this attempt. It is made on demand:
   * read or destructure it, since spreading the context leaves it out.
   */
  get signal(): AbortSignal {
    return this.scope?.signal ?? this.callersSignal ?? idleSignal();
  }

  /** Milliseconds until this attempt's timeout or the deadline, and else `Infinity`. A getter too. */
  get timeLeft(): number {
    const endsAt = this.scope?.endsAt ?? Infinity;
    return Math.max(Math.round(endsAt - performance.now()), 0);
  }

  /**
   * Replaces this attempt's `cost` with what it has really spent, under a throttle's given limits. It may
   * be called after the attempt has ended.
   *
   * @example reportCost({ tokens: usage.total_tokens })
   */
  get reportCost(): (cost: Cost) => void {
    return (cost) => {
      const checked = checkCost('reportCost', cost);
      this.permit?.reportCost?.(checked);
    };
  }
}
