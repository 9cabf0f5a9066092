import { Scope } from './scope';

const IDLE_SIGNAL_USES = 1000;

let idle: AbortSignal | undefined;
let idleUses = 0;

/**
 * A signal for attempts that nothing can abort. It is shared, since a new one costs microseconds.
 * It keeps no listeners, and is replaced now and then, so nothing that users tie to it piles up.
 */
function idleSignal(): AbortSignal {
  if (!idle || ++idleUses % IDLE_SIGNAL_USES === 0) {
    idle = new AbortController().signal;
    idle.addEventListener = (): void => {};
  }
  return idle;
}

/** What each attempt is given. */
export class AttemptContext {
  /** The number of this attempt, from 1. */
  readonly attempt: number;
  /** What the attempt before threw; `undefined` on the first. */
  readonly lastError: unknown;
  /** @internal */
  private readonly source: Scope | AbortSignal | undefined;

  /** @internal */
  constructor(attempt: number, lastError: unknown, source: Scope | AbortSignal | undefined) {
    this.attempt = attempt;
    this.lastError = lastError;
    this.source = source;
  }

  /**
   * Aborts with the caller's signal, and when a time limit ends this attempt. It is made on demand:
   * read or destructure it, since spreading the context leaves it out.
   */
  get signal(): AbortSignal {
    return this.source instanceof Scope ? this.source.signal : (this.source ?? idleSignal());
  }
}
