import { checkFunction, checkOptions, refuse } from '../check';
import type { AttemptContext } from '../engine/attempt-context';
import { type CallOptions, signalIn } from '../engine/call-options';
import { Execution } from '../engine/execution';
import type { Stop } from '../engine/stop';
import type { Failure } from '../errors/failure';
import type { Executor } from '../executor';
import { isLimited, type Policy, policyOf } from '../policy';
import { Connection, type Items } from './connection';

/** Where a stream's items come from. The context's signal lasts as long as what is opened. */
export interface StreamSource<T> {
  /** Starts from the beginning. It is called until an item has arrived. */
  open(context: AttemptContext): Items<T>;
  /** Starts from the item after `lastItem`. Without it, a failure after the first item is final. */
  resume?: ((lastItem: T, context: AttemptContext) => Items<T>) | undefined;
}

/** How far a stream has got. */
class Cursor<T> {
  connection: Connection<T> | undefined = undefined;
  started = false;
  lastItem: T | undefined = undefined;

  constructor(
    private readonly source: StreamSource<T>,
    readonly signal: AbortSignal | undefined,
  ) {}

  get canReopen(): boolean {
    return !this.started || !!this.source.resume;
  }

  readonly read = (attempt: AttemptContext): Promise<IteratorResult<T>> => {
    if (this.connection) return this.connection.next();
    const { source } = this;
    return (this.connection = new Connection(this.signal)).open(
      (context) =>
        this.started && source.resume
          ? source.resume(this.lastItem as T, context)
          : source.open(context),
      attempt,
    );
  };

  drop(error: unknown): void {
    this.connection?.drop(error);
    this.connection = undefined;
  }
}

/** The wait for one item. Each has its own count and its own clock, so progress resets both. */
class ItemExecution<T> extends Execution<IteratorResult<T>> {
  /** Reading from an open source is no new call to a breaker, a budget or an observer. */
  private readonly underway: boolean;

  constructor(
    policy: Policy,
    private readonly cursor: Cursor<T>,
    attempts: number,
  ) {
    super(policy, cursor.read, cursor.signal, attempts);
    this.underway = !!cursor.connection;
  }

  protected override admit(): Stop | undefined {
    return this.underway && !this.attempts ? undefined : super.admit();
  }

  protected override succeed(step: IteratorResult<T>): IteratorResult<T> {
    if (!this.underway || this.attempts > 1) return super.succeed(step);
    this.release();
    return step;
  }

  protected override fail(thrown: unknown): Failure {
    const failure = super.fail(thrown);
    if (!this.cursor.canReopen) failure.veto ??= 'not-retryable';
    this.cursor.drop(failure.error);
    return failure;
  }
}

async function* follow<T>(policy: Policy, cursor: Cursor<T>): AsyncGenerator<T, void, undefined> {
  const timed = isLimited(policy) || policy.maxDuration !== undefined;
  let ended = false;
  try {
    for (;;) {
      let step;
      if (!cursor.connection || timed || cursor.signal?.aborted) {
        step = await new ItemExecution(policy, cursor, 0).run();
      } else {
        // An open source with no time limit needs an execution only when it fails.
        try {
          step = await cursor.connection.next();
        } catch (thrown) {
          step = await new ItemExecution(policy, cursor, 1).loop(thrown);
        }
      }
      ended = !!step.done;
      if (step.done) return;
      cursor.started = true;
      yield (cursor.lastItem = step.value);
    }
  } catch (error) {
    cursor.drop(error);
    throw error;
  } finally {
    await (ended ? cursor.connection?.close() : cursor.connection?.leave());
  }
}

/**
 * An async iterable that outlives its source's failures, and gives each item once, in order.
 * Progress resets the retry count, time limits bound the wait for each item, and leaving the loop
 * closes the source.
 *
 * @example
 * const rows = retryStream(executor, { open: () => scan(0), resume: (last) => scan(last.id) });
 * for await (const row of rows) save(row);
 */
export function retryStream<T>(
  executor: Executor,
  source: StreamSource<T>,
  options?: CallOptions,
): AsyncGenerator<T, void, undefined> {
  const policy = policyOf('retryStream: executor', executor);
  // Retrying an item for its value would drop it.
  if (policy.resultComparators.length) {
    refuse('retryStream: executor', 'an Executor that does not poll', 'withResultComparator');
  }
  const { open, resume, ...rest } = Object(source) as Record<string, unknown>;
  checkFunction('retryStream: open', open);
  if (resume !== undefined) checkFunction('retryStream: resume', resume);
  // An instance of a class may hold what it likes, but in a literal another key is a misspelling.
  if (Object.hasOwn(source, 'open')) checkOptions('retryStream: source', rest, ['open', 'resume']);
  return follow(policy, new Cursor(source, signalIn('retryStream: options', options)));
}
