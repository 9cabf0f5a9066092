import { unwatchAbort, watchAbort } from './abort-watch';

/**
 * A signal of its own for one piece of work, which follows the caller's until it is closed. An
 * `AbortController` costs microseconds, so none is made until somebody needs it.
 */
export class Scope {
  private controller: AbortController | undefined = undefined;
  private follow: (() => void) | undefined = undefined;

  constructor(private parent: AbortSignal | undefined) {}

  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      watchAbort(this.parent, (this.follow = () => this.abort(this.parent?.reason)));
    }
    return this.controller.signal;
  }

  abort(reason: unknown): void {
    (this.controller ??= new AbortController()).abort(reason);
  }

  close(): void {
    if (this.follow) unwatchAbort(this.parent, this.follow);
    // An aborted parent is kept, so that a signal first read after this still reports the abort.
    if (!this.parent?.aborted) this.parent = undefined;
  }
}
