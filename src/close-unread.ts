import { field, quietly } from './errors/links';

/** A web stream or a Node stream. */
export interface Stream {
  readonly getReader?: unknown;
  cancel(): Promise<void>;
  readonly pipe?: unknown;
  readonly write?: unknown;
  readonly destroyed?: boolean;
  destroy(): void;
  on(event: string, listener: () => void): void;
}

export const ignore = (): void => {};

export function isStream(value: unknown): value is Stream {
  return typeof (field(value, 'getReader') ?? field(value, 'pipe')) === 'function';
}

/** Closes a stream that nobody will read, without waiting and without an error. Nothing else. */
export function closeStream(stream: unknown): void {
  if (!isStream(stream)) return;
  quietly(() => {
    // This stays pending while a clone is unread, and rejects if somebody is reading.
    if (stream.getReader) return void stream.cancel().catch(ignore);
    // An `'error'` that nobody hears ends the process.
    stream.on('error', ignore);
    stream.destroy();
  });
}

/** Closes a result of any kind if it is a `Response` or a stream, which only one reader can use. */
export function closeUnread(result: unknown): void {
  if (!result) return;
  const stream = field(result, 'bodyUsed') === false ? field(result, 'body') : result;
  if (!isStream(stream)) return;
  // A socket may be shared with other calls, so it is only kept from ending the process.
  if (stream.write) quietly(() => stream.on('error', ignore));
  else closeStream(stream);
}
