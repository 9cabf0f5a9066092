// The client loads this file, and the streams that it needs, only for `resume: true`.
import { ignore } from '../close-unread';
import type { GuardResult } from '../engine/doors/gates';
import { quietly } from '../errors/links';
import { Queue } from '../queue';
import { reasonOf } from '../signals/abort-watch';
import { Alarm } from '../signals/alarm';
import { streamOf } from '../stream/items';
import { lengthOf } from './byte-ranges';
import { Download } from './download';
import type { FetchCall } from './fetch-call';

/** So many bytes are read ahead, so that a small body frees its place at once. */
const READ_AHEAD = 256 * 1024;

/** A body that has not been read for this long gives up its place. */
const IDLE_AFTER = 30_000;

type Chunk = IteratorResult<Uint8Array, void>;

/** The first request's permit is held until this is given a result, or a promise of one. */
export type Place = (result: GuardResult | Promise<GuardResult>) => void;

/** Reads a download. It knows nothing of the body that it feeds, so that one can be collected. */
class ChunkReader {
  private readonly chunks: AsyncGenerator<Uint8Array, void>;
  private readonly ahead = new Queue<Promise<Chunk>>();
  private idle: Alarm | undefined = undefined;
  private hasReader = false;

  constructor(
    private readonly download: Download,
    private readonly holdsPlace: boolean,
  ) {
    this.chunks = streamOf(download);
    if (holdsPlace) this.readAhead().catch(ignore);
  }

  next(): Promise<Chunk> {
    this.hasReader = true;
    this.idle?.stop();
    return this.ahead.shift() ?? this.chunks.next();
  }

  /** It has handed a chunk on, and another may never be asked for. */
  awaitReader(): void {
    if (!this.holdsPlace) return;
    this.idle?.stop();
    this.idle = new Alarm(IDLE_AFTER, () => this.download.freePlace(), undefined, true);
  }

  async cancel(): Promise<void> {
    this.idle?.stop();
    this.download.drop(undefined);
    await this.chunks.return();
    // A generator that was never started runs no clean-up of its own.
    await this.download.leave();
  }

  private async readAhead(): Promise<void> {
    for (let bytes = 0; bytes < READ_AHEAD && !this.hasReader;) {
      const reading = this.chunks.next();
      this.ahead.push(reading);
      const { done, value } = await reading;
      if (done) return;
      bytes += value.length;
    }
    if (!this.hasReader) this.awaitReader();
  }
}

/** A runtime frees the socket of a body that is dropped unread, but not once we have locked it. */
const dropped = /* @__PURE__ */ (() =>
  globalThis.FinalizationRegistry &&
  new FinalizationRegistry<ChunkReader>((reader) => void reader.cancel().catch(ignore)))();

/** The source of the caller's body. Only that stream and its responses refer to it. */
class BodySource {
  /** Why the body has failed, if it has. */
  failure: { readonly error: unknown } | undefined = undefined;

  constructor(
    private readonly reader: ChunkReader,
    readonly signal: AbortSignal | undefined,
    readonly type: 'bytes' | undefined,
    /** Cloudflare Workers needs this to store a stream. */
    readonly expectedLength: number | undefined,
  ) {
    dropped?.register(this, reader);
  }

  async pull(controller: ReadableByteStreamController): Promise<void> {
    const { reader, signal } = this;
    let chunk;
    try {
      if (signal?.aborted) throw (await reader.cancel(), reasonOf(signal));
      do chunk = await reader.next();
      while (chunk.value?.length === 0);
    } catch (error) {
      this.failure = { error };
      throw error;
    }
    if (chunk.done) {
      controller.close();
      controller.byobRequest?.respond(0);
    } else {
      controller.enqueue(chunk.value as Uint8Array<ArrayBuffer>);
      reader.awaitReader();
    }
  }

  cancel(): Promise<void> {
    return this.reader.cancel();
  }
}

/** A byte stream takes its chunks' memory over, which is safe only for those of another byte stream. */
function typeOf(body: ReadableStream): 'bytes' | undefined {
  return quietly(() => (body.getReader({ mode: 'byob' }).releaseLock(), 'bytes' as const));
}

const BODY_READERS = ['arrayBuffer', 'blob', 'bytes', 'formData', 'json', 'text'] as const;

/** Chromium reports any failure of a body that was made by hand as a `TypeError`, even an abort. */
async function withTrueError(read: () => Promise<unknown>, source: BodySource): Promise<unknown> {
  if (source.signal?.aborted) throw (await source.cancel(), reasonOf(source.signal));
  try {
    return await read();
  } catch (error) {
    throw source.failure ? source.failure.error : error;
  }
}

/** A `Response` that is made by hand has none of these, and nor would its clones. */
function dressAs(original: Response, response: Response, source: BodySource): Response {
  const { headers, url, redirected, type, statusText } = original;
  const cloneOwn = response.clone.bind(response);
  const clone = (): Response => dressAs(original, cloneOwn(), source);
  const kept: Record<string, unknown> = { headers, url, redirected, type, statusText, clone };
  for (const name of BODY_READERS) {
    const read = response[name]?.bind(response);
    if (read) kept[name] = () => withTrueError(read, source);
  }
  for (const [name, value] of Object.entries(kept)) {
    Object.defineProperty(response, name, { value, configurable: true, writable: true });
  }
  return response;
}

/** The same response, with a body that goes on from its last byte if it is cut. */
export function resumed(call: FetchCall, response: Response, place: Place | undefined): Response {
  const { status, headers } = response;
  const type = typeOf(response.body as ReadableStream);
  const download = new Download(call, response);
  place?.(download.goesOn() ?? 'success');
  const reader = new ChunkReader(download, !!place);
  const source = new BodySource(reader, call.signal, type, lengthOf(response));
  const body = new ReadableStream(source as UnderlyingByteSource, { highWaterMark: 0 });
  // A server may send a status text that the constructor does not take.
  const statusText = response.statusText.replace(/[^ -~]/g, '');
  return dressAs(response, new Response(body, { status, statusText, headers }), source);
}
