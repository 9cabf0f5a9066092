import { field, quietly } from '../errors/links';
import { reasonOf, unwatchAbort, watchAbort } from './abort-watch';
import { followWeakly } from './weak-follow';

/** A caller may keep one part of a result, such as its body, and drop the rest. */
export function partsOf(result: unknown): unknown[] {
  if (Object(result) !== result) return [];
  // A list may be huge, while a tuple is short.
  const keys = quietly(() =>
    'length' in (result as object) ? [0, 1, 2, 3] : ['body', ...Object.keys(result as object)],
  );
  return keys?.map((key) => field(result, key)) ?? [];
}

/**
 * A signal of its own for one piece of work, which follows the caller's until it is closed. An
 * `AbortController` costs microseconds, so none is made until somebody needs it.
 */
export class Scope {
  private controller: AbortController | undefined = undefined;
  private unlink: (() => void) | undefined = undefined;
  private closed = false;

  constructor(
    private readonly parent: AbortSignal | undefined,
    /** When a time limit will end the work, by `performance.now()`. */
    readonly endsAt = Infinity,
  ) {}

  get signal(): AbortSignal {
    const { parent } = this;
    if (!this.controller) {
      // Nothing but the caller can abort work that has ended, so the caller's signal will do.
      if (parent && this.closed) return parent;
      this.controller = new AbortController();
      const follow = (): void => this.abort(undefined);
      watchAbort(parent, follow);
      this.unlink = () => unwatchAbort(parent, follow);
    }
    return this.controller.signal;
  }

  /** The caller's reason comes before `reason`. */
  abort(reason: unknown): void {
    const { parent } = this;
    (this.controller ??= new AbortController()).abort(parent?.aborted ? reasonOf(parent) : reason);
  }

  close(): void {
    this.closed = true;
    this.unlink?.();
  }

  /** Closes the scope, but lets the caller's abort through for as long as `result` is in use. */
  closeAfter(result: unknown): void {
    const { parent, controller } = this;
    this.close();
    if (!parent || !controller || Object(result) !== result) return;
    this.unlink = followWeakly(parent, controller, [result, ...partsOf(result)]);
  }
}
