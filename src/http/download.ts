import { closeStream } from '../close-unread';
import type { Failure } from '../errors/failure';
import { PermanentError, RetryableError } from '../errors/markers';
import type { MaybeAsync } from '../maybe-async';
import type { StoppedBy } from '../observe/events';
import { asyncIteratorOf } from '../open-iterator';
import { ResponseError } from '../responses/response';
import { Connection } from '../stream/connection';
import { Cursor } from '../stream/cursor';
import { continuationOf, endsAt, rangeHeaders, type Wanted, wantedBy } from './byte-ranges';
import type { FetchCall } from './fetch-call';

/** A response's body as a stream that goes on from its last byte, under the rules of its request. */
export class Download extends Cursor<Uint8Array> {
  private readonly wanted: Wanted | undefined;
  private offset: number;

  constructor(
    private readonly call: FetchCall,
    response: Response,
  ) {
    const { policy, schedule, signal, key, meta, cost, tenant } = call;
    const wanted = wantedBy(response);
    const rest = ({ signal }: { signal: AbortSignal }): Promise<AsyncIterable<Uint8Array> | []> =>
      this.rest(wanted as Wanted, signal);
    const source = {
      open: rest,
      resume: wanted && ((_: unknown, context: { signal: AbortSignal }) => rest(context)),
    };
    super({ ...policy, poll: undefined }, schedule, source, { signal, key, meta, cost, tenant });
    this.wanted = wanted;
    this.offset = wanted?.from ?? 0;
    this.last = { item: new Uint8Array() };
    this.connection = new Connection(key, this.options.signal, Infinity);
    this.connection.attach(response.body as unknown as AsyncIterable<Uint8Array>);
  }

  /** Nobody is reading. The connection stays, since the file may be gone by the next read. */
  freePlace(): void {
    this.connection?.freePlace();
  }

  override advance(chunk: Uint8Array): Uint8Array {
    this.offset += chunk.length;
    return super.advance(chunk);
  }

  override async finish(): Promise<void> {
    await super.finish();
    const { offset, wanted } = this;
    if (wanted && offset < wanted.to && wanted.to < Infinity) {
      throw new Error(`The body has ended at byte ${offset} of ${wanted.to}`);
    }
  }

  /** Runtimes have many words for a body that is cut, so only a status is put to the client's test. */
  accepts(failure: Failure, attempt: number): MaybeAsync<true | StoppedBy> {
    const isStatus = failure.error instanceof ResponseError;
    return isStatus
      ? this.call.accepts(failure, attempt)
      : failure.kind !== 'cancelled' || 'cancellation';
  }

  onRetry(attempt: number, error: unknown, delay: number): void {
    this.call.onRetry(attempt, error, delay);
  }

  prepare(lastError: unknown): Promise<void> {
    return this.call.prepare(lastError);
  }

  private async rest(wanted: Wanted, signal: AbortSignal): Promise<AsyncIterable<Uint8Array> | []> {
    const { offset } = this;
    if (offset >= wanted.to) return [];
    const answer = await this.call.sendAgain(signal, rangeHeaders(wanted, offset));
    const span = continuationOf(wanted, offset, answer);
    if (typeof span === 'object' && answer.body) {
      // A whole answer ends where its body does, and its length may count compressed bytes.
      const [to, end] =
        answer.status === 206
          ? [Math.min(span.to, wanted.to), Math.min(wanted.to, span.total)]
          : [wanted.to, wanted.to];
      return this.chunksOf(answer.body, span.from, to, end);
    }

    closeStream(answer.body);
    if (wanted.total === Infinity && endsAt(answer, offset)) return [];
    if (answer.status >= 400) throw new ResponseError(answer, answer.status);
    const why = typeof span === 'string' ? span : 'the server sent no body';
    throw new PermanentError(new Error(`The body was cut at byte ${offset}, and ${why}`));
  }

  /** The body begins at byte `at`. Only what is new and before `to` is given, and it must reach `end`. */
  private async *chunksOf(
    body: ReadableStream<Uint8Array>,
    at: number,
    to: number,
    end: number,
  ): AsyncGenerator<Uint8Array> {
    const reader = asyncIteratorOf<Uint8Array>(body) as AsyncIterator<Uint8Array>;
    try {
      while (at < to) {
        const read = await reader.next();
        if (read.done) break;
        const part = read.value.subarray(Math.max(this.offset - at, 0), to - at);
        at += read.value.length;
        if (part.length) yield part;
      }
    } finally {
      void reader.return?.();
    }
    // With no length to go by, only a whole 200, or a 416 for the next byte, shows the end.
    if (this.offset < end && to < Infinity) {
      throw new RetryableError(new Error('The range has ended early'));
    }
  }
}
