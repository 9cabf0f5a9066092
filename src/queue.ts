/** Where a value stands in a queue, so that it can leave before its turn. */
export interface Place<T> {
  readonly value: T;
  previous: Place<T>;
  next: Place<T>;
}

/** First in, first out, in constant time. `Array.shift` and an emptying `Set` are linear. */
export class Queue<T> {
  size = 0;
  /** Joins the last place to the first, and holds no value. */
  protected readonly ends = {} as Place<T>;

  constructor() {
    this.ends.previous = this.ends.next = this.ends;
  }

  /** The value that has waited longest. */
  get first(): T | undefined {
    return this.ends.next.value;
  }

  push(value: T): Place<T> {
    const { ends } = this;
    const place = { value, previous: ends.previous, next: ends };
    this.size++;
    return (ends.previous = ends.previous.next = place);
  }

  /** `place` must still be in this queue. */
  remove(place: Place<T>): T {
    const { previous, next, value } = place;
    previous.next = next;
    next.previous = previous;
    // A place that is garbage, but old, would otherwise make all later ones survive their first collection.
    place.next = place;
    this.size--;
    return value;
  }

  shift(): T | undefined {
    return this.size ? this.remove(this.ends.next) : undefined;
  }
}

/** A queue that shows more than its first value. */
export class OpenQueue<T> extends Queue<T> {
  get last(): T | undefined {
    return this.ends.previous.value;
  }

  pop(): T | undefined {
    return this.size ? this.remove(this.ends.previous) : undefined;
  }

  /** The first of the values at its end that all `match`. */
  firstOfLast(match: (value: T) => boolean): T | undefined {
    let place = this.ends;
    while (place.previous !== this.ends && match(place.previous.value)) place = place.previous;
    return place.value;
  }

  /** Up to `count` values, from the first. */
  head(count: number): T[] {
    const values = [];
    const length = Math.min(count, this.size);
    for (let place = this.ends.next; values.length < length; place = place.next) {
      values.push(place.value);
    }
    return values;
  }
}
