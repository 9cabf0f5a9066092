// Adding an abort listener takes time in proportion to those already there, and Node warns past
// ten. So each signal gets one listener, which serves all who watch it.
const watchers = /* @__PURE__ */ new WeakMap<AbortSignal, Set<() => void>>();

function tellWatchers(this: AbortSignal): void {
  watchers.get(this)?.forEach((watcher) => watcher());
}

/** Calls `watcher` when the signal aborts, or now if it already has. */
export function watchAbort(signal: AbortSignal | undefined, watcher: () => void): void {
  if (!signal) return;
  if (signal.aborted) return watcher();
  let watching = watchers.get(signal);
  if (!watching) watchers.set(signal, (watching = new Set()));
  if (!watching.size) signal.addEventListener('abort', tellWatchers);
  watching.add(watcher);
}

export function unwatchAbort(signal: AbortSignal | undefined, watcher: () => void): void {
  const watching = signal && watchers.get(signal);
  if (watching?.delete(watcher) && !watching.size) {
    signal?.removeEventListener('abort', tellWatchers);
  }
}

let unexplained: Error | undefined;

/** Why the signal aborted. React Native's signals do not say. */
export function reasonOf({ reason }: { readonly reason: unknown }): unknown {
  if (reason !== undefined) return reason;
  return (unexplained ??= Object.assign(new Error('The call was aborted'), { name: 'AbortError' }));
}
