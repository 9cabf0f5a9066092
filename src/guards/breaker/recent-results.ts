/** Whether each of the latest attempts has failed, and when. It is a ring that grows only as it fills. */
export class RecentResults {
  calls = 0;
  failures = 0;
  private readonly times: number[] = [];
  private readonly failed: boolean[] = [];
  private oldest = 0;

  constructor(private readonly capacity: number) {}

  add(hasFailed: boolean, now: number): void {
    if (this.calls === this.capacity) this.dropOldest();
    const index = this.indexOf(this.calls++);
    this.times[index] = now;
    this.failed[index] = hasFailed;
    if (hasFailed) this.failures++;
  }

  /** A result from a clock that has gone back, as under new fake timers, is forgotten too. */
  forgetOlderThan(maxAge: number, now: number): void {
    while (this.calls) {
      const age = now - (this.times[this.oldest] as number);
      if (age >= 0 && age <= maxAge) return;
      this.dropOldest();
    }
  }

  /** Turns the latest success into a failure, and gives whether there was one. */
  takeBackSuccess(): boolean {
    for (let position = this.calls - 1; position >= 0; position--) {
      const index = this.indexOf(position);
      if (this.failed[index]) continue;
      this.failed[index] = true;
      this.failures++;
      return true;
    }
    return false;
  }

  /** A copy that holds as many of the latest as fit. */
  resized(capacity: number): RecentResults {
    const copy = new RecentResults(capacity);
    for (let position = 0; position < this.calls; position++) {
      const index = this.indexOf(position);
      copy.add(this.failed[index] as boolean, this.times[index] as number);
    }
    return copy;
  }

  private indexOf(position: number): number {
    return (this.oldest + position) % this.capacity;
  }

  private dropOldest(): void {
    if (this.failed[this.oldest]) this.failures--;
    this.oldest = this.indexOf(1);
    this.calls--;
  }
}
