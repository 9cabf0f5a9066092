/** A value that knows where it stands in a heap, so that it can leave before its turn. */
export interface Ranked {
  readonly rank: number;
  /** Written only by the heap. */
  heapIndex: number;
}

/** Keeps the value of the highest rank on top. Adding or removing one takes logarithmic time. */
export class Heap<T extends Ranked> {
  private readonly values: T[] = [];

  get top(): T | undefined {
    return this.values[0];
  }

  /** The top first, and the rest in no exact order. */
  [Symbol.iterator](): Iterator<T> {
    return this.values.values();
  }

  add(value: T): void {
    this.rise(value, this.values.length);
  }

  /** `value` must be in this heap. */
  remove(value: T): void {
    const { values } = this;
    const last = values.pop() as T;
    if (last === value) return;
    // The gap sinks to the bottom, and the last value rises from there.
    let gap = value.heapIndex;
    for (let child; (child = 2 * gap + 1) < values.length; gap = child) {
      if ((values[child + 1]?.rank ?? -Infinity) > (values[child] as T).rank) child++;
      this.put(values[child] as T, gap);
    }
    this.rise(last, gap);
  }

  private rise(value: T, from: number): void {
    let gap = from;
    while (gap > 0) {
      const parent = this.values[(gap - 1) >> 1] as T;
      if (parent.rank >= value.rank) break;
      this.put(parent, gap);
      gap = (gap - 1) >> 1;
    }
    this.put(value, gap);
  }

  private put(value: T, index: number): void {
    this.values[index] = value;
    value.heapIndex = index;
  }
}
