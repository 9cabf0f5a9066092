import type { Permit } from '../../engine/admission';
import { Alarm } from '../../engine/alarm';
import type { Refusal } from '../../engine/outcome';
import { type Place, Queue } from '../../queue';
import type { GateRequest } from '../gate';

type Answer = Permit | Refusal;

/** One attempt in the line. */
export class Waiter {
  private readonly place: Place<Waiter>;
  private readonly alarm: Alarm | undefined;

  constructor(
    readonly request: GateRequest,
    readonly joinedAt: number,
    private readonly queue: Queue<Waiter>,
    private readonly resolve: (answer: Answer) => void,
    patience: number,
    onImpatience: (waiter: Waiter) => void,
  ) {
    this.place = queue.push(this);
    if (patience === Infinity && !request.signal && !request.shutdown) return;
    this.alarm = new Alarm(patience, () => onImpatience(this), request);
  }

  /** Takes it out of the line. The attempt goes on in its own async context, as promises do. */
  answer(answer: Answer): void {
    this.queue.remove(this.place);
    this.alarm?.stop();
    this.resolve(answer);
  }
}

/** The attempts that wait for a throttle: retries ahead of first attempts, and else in order. */
export class WaitingLine {
  private readonly retries = new Queue<Waiter>();
  private readonly firstAttempts = new Queue<Waiter>();

  /** `onImpatience` must answer a waiter that has been aborted, recalled or kept for too long. */
  constructor(private readonly onImpatience: (waiter: Waiter) => void) {}

  get size(): number {
    return this.retries.size + this.firstAttempts.size;
  }

  /** A probe that is likely to be refused is better made by a call that has all its retries left. */
  next(asProbe: boolean): Waiter | undefined {
    const { retries, firstAttempts } = this;
    return asProbe
      ? (firstAttempts.first ?? retries.first)
      : (retries.first ?? firstAttempts.first);
  }

  /** Neither of the call's signals may have aborted yet. */
  join(request: GateRequest, now: number, patience: number): Promise<Answer> {
    const queue = request.isRetry ? this.retries : this.firstAttempts;
    return new Promise(
      (resolve) => new Waiter(request, now, queue, resolve, patience, this.onImpatience),
    );
  }
}
