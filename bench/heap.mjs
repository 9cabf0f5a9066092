/** The bytes that survive a full collection. Needs `--expose-gc`. */
export function heap() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}
