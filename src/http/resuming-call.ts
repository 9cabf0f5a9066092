import type { Run } from '../engine/doors/calls';
import type { Permit } from '../engine/doors/gates';
import type { Attempt } from '../engine/doors/runners';
import { Alarm } from '../signals/alarm';
import { streamOf } from '../stream/items';
import { Download } from './download';
import { FetchCall } from './fetch-call';

/** So many bytes are read ahead, so that a small body frees its place at once. */
const READ_AHEAD = 256 * 1024;

/** A body that has not been read for this long gives up its place. */
const IDLE_AFTER = 30_000;

function bodyOf(download: Download, holdsPlace: boolean): ReadableStream<Uint8Array> {
  const chunks = streamOf(download);
  let idle: Alarm | undefined;
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      idle?.stop();
      while ((controller.desiredSize ?? 0) > 0) {
        const read = await chunks.next();
        if (read.done) return controller.close();
        controller.enqueue(read.value);
      }
      if (holdsPlace) idle = new Alarm(IDLE_AFTER, () => download.standAside(), undefined, true);
    },
    async cancel() {
      idle?.stop();
      download.drop(undefined);
      await chunks.return();
    },
  };
  return new ReadableStream(source, { highWaterMark: READ_AHEAD, size: (chunk) => chunk.length });
}

/** A `Response` that is made by hand has none of these, and nor would its clones. */
function dressAs(original: Response, response: Response): Response {
  const clone = response.clone.bind(response);
  const kept = {
    headers: original.headers,
    url: original.url,
    redirected: original.redirected,
    type: original.type,
    clone: () => dressAs(original, clone()),
  };
  for (const [name, value] of Object.entries(kept)) {
    Object.defineProperty(response, name, { value, configurable: true, writable: true });
  }
  return response;
}

/** A request of a client with `resume: true`. A GET goes on until its body has been read. */
export class ResumingCall extends FetchCall {
  /** The places of the attempts that have succeeded, of which a hedge may make two. */
  private readonly places = new Map<
    Response | undefined,
    { permit: Permit | undefined; free: (when?: Promise<void>) => void }
  >();

  goesOn(run: Run<Response>): Promise<void> {
    const { permit, value } = run as Attempt<Response>;
    return new Promise((free) => this.places.set(value, { permit, free }));
  }

  override async respond(): Promise<Response> {
    try {
      const response = await super.respond();
      const { ok, status, statusText, headers, body } = response;
      if (this.method !== 'GET' || !ok || !body?.getReader || body.locked) return response;
      const [download, place] = [new Download(this, response), this.places.get(response)];
      place?.free(download.keepPlace(place.permit));
      return dressAs(
        response,
        new Response(bodyOf(download, !!place), { status, statusText, headers }),
      );
    } finally {
      for (const { free } of this.places.values()) free();
    }
  }
}
