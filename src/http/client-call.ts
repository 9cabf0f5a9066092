import { badInput } from '../check';
import { plainHttpErrors } from '../classifiers/plain-http-errors';
import { adviceIn } from '../classifiers/server-advice';
import {
  checkCost,
  type CheckedOptions,
  checkKey,
  type Cost,
  type Run,
} from '../engine/doors/calls';
import { type Runner, runOnce } from '../engine/doors/runners';
import type { Failure } from '../errors/failure';
import { quietly } from '../errors/links';
import type { Reply } from '../errors/reply';
import { isThenable } from '../maybe-async';
import type { StoppedBy } from '../observe/events';
import { HttpCall } from './http-call';
import type { HttpSettings } from './options';
import { hasIdempotencyKey, type SentRequest } from './write-safety';

/** The `meta` of a request that the fetch or axios client sends. */
export interface RequestMeta {
  readonly method: string;
  /** Without credentials, query or fragment. */
  readonly url: string;
}

/** A late copy of any other method, even an idempotent one, could undo a newer write. */
const READ_METHODS = ['GET', 'HEAD', 'OPTIONS', 'QUERY'];

/** A promise is truthy, so an async test would call every write safe. */
function checkAnswer(answer: unknown): boolean {
  return isThenable(answer) ? badInput('options.safeToRepeat', 'a boolean', 'a promise') : !!answer;
}

function parse(url: string): URL | undefined {
  return quietly(() => new URL(url, globalThis.location?.href));
}

/** A request that we send ourselves, and so can see. `R` is what the user's callbacks get of it. */
export abstract class ClientCall<T, R> extends HttpCall<T> implements CheckedOptions {
  /** Those of the request as it stands, once somebody has read them. */
  private knownKey: string | undefined = undefined;
  private knownCost: Cost | undefined = undefined;
  private knownSafe: boolean | undefined = undefined;

  /** The next attempt, which `beforeRetry` may change. */
  protected abstract get request(): R;
  protected abstract get sent(): SentRequest;
  protected abstract get url(): string;
  /** Whether the attempt is known to have followed no redirect. */
  protected abstract wasDirect(failure: Failure, run: Run<T>): boolean;

  constructor(
    settings: HttpSettings,
    readonly signal: AbortSignal | undefined,
  ) {
    super(settings);
  }

  /** It stands for its own options, since they are worked out from the request only if they are read. */
  get options(): CheckedOptions {
    return this;
  }

  get key(): string {
    const { key } = this.settings;
    return (this.knownKey ??= key
      ? checkKey('options.key', key(this.request))
      : (parse(this.url)?.origin ?? ''));
  }

  get cost(): Cost | undefined {
    if (this.knownCost) return this.knownCost;
    const cost = this.settings.cost?.(this.request);
    return (this.knownCost = cost === undefined ? cost : checkCost('options.cost', cost));
  }

  get tenant(): string | undefined {
    const tenant = this.settings.tenant?.(this.request) ?? undefined;
    return tenant === undefined ? tenant : checkKey('options.tenant', tenant);
  }

  get meta(): RequestMeta {
    const parsed = parse(this.url);
    const url = parsed ? parsed.origin + parsed.pathname : this.url.replace(/[^/]*@|[?#].*/gs, '');
    return { method: this.sent.method, url };
  }

  /** Only a read is hedged. */
  get runner(): Runner {
    const { runner } = this.policy;
    if (runner === runOnce) return runner;
    const { method, oneShot } = this.sent;
    const isRead = READ_METHODS.includes(method) && this.settings.methods.includes(method);
    return !oneShot && (isRead || this.isSafeToRepeat()) ? runner : runOnce;
  }

  labelLazily(event: object): void {
    Object.defineProperties(event, {
      key: { get: () => this.key, enumerable: true },
      meta: { get: () => this.meta, enumerable: true },
    });
  }

  /** After a redirect, a refusal is the second request's: the first may have been applied. */
  provesNotApplied(failure: Failure, run: Run<T>): boolean {
    // An executor's classifier may have answered first, which cannot know that there was none.
    const { notApplied = plainHttpErrors(failure.error)?.notApplied } = failure.classification;
    return !!notApplied && this.wasDirect(failure, run);
  }

  veto(failure: Failure, run: Run<T>): StoppedBy | undefined {
    const { sent } = this;
    if (sent.oneShot) return 'spent-body';
    const isSafe =
      this.settings.methods.includes(sent.method) ||
      hasIdempotencyKey(sent) ||
      this.provesNotApplied(failure, run) ||
      this.isSafeToRepeat();
    return isSafe ? undefined : 'unsafe-write';
  }

  /** What the user's own test says. It is asked once for each request, unless that is changed. */
  private isSafeToRepeat(): boolean {
    const { safeToRepeat } = this.settings;
    if (safeToRepeat && this.knownSafe === undefined) {
      this.knownSafe = false; // This stands if it throws.
      this.knownSafe = checkAnswer(safeToRepeat(this.request));
    }
    return !!this.knownSafe;
  }

  /** A 409 to our own re-send of a keyed write means that the first is still being applied. */
  protected override byStatus(
    failure: Failure,
    reply: Reply | undefined,
    attempt: number,
  ): true | StoppedBy {
    const inProgress = reply?.status === 409 && attempt > 1 && hasIdempotencyKey(this.sent);
    return (
      (inProgress && adviceIn(reply.headers) !== false) || super.byStatus(failure, reply, attempt)
    );
  }

  protected async callBeforeRetry(request: R, error: unknown): Promise<void> {
    await this.settings.beforeRetry?.(request, this.present(error));
    this.knownKey = this.knownCost = this.knownSafe = undefined;
  }
}
