import type { Worker } from 'bullmq';
import { Queue } from '../../queue';

/** A worker announces a pause only once its jobs have ended, so it has to be looked at. */
const LOOK_EVERY = 100;

export const nextLook = (): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, LOOK_EVERY));

export const isStopping = (worker: Worker): boolean => !!worker.closing || worker.isPaused();

/**
 * Holds one worker back while a gate lets nothing through. Its concurrency drops to 1, and one job
 * waits in that slot, so the backlog rests in the queue and other workers are unaffected.
 */
export class WorkerControl {
  /** The concurrency to go back to, while the worker rests. */
  private usualConcurrency: number | undefined = undefined;
  private hasWaitingJob = false;

  private deliveries = 0;
  private watch: ReturnType<typeof setInterval> | undefined = undefined;
  private recaller = new AbortController();

  private runningRetries = 0;
  private readonly awaitingRefund = new Queue<() => void>();

  constructor(private readonly worker: Worker) {}

  /** Aborts when the worker is closed or paused, which would wait for any job that is held. */
  get recall(): AbortSignal {
    if (this.recaller.signal.aborted && !isStopping(this.worker))
      this.recaller = new AbortController();
    return this.recaller.signal;
  }

  async during<T>(delivery: () => Promise<T>): Promise<T> {
    if (!this.deliveries++) {
      this.watch = setInterval(() => isStopping(this.worker) && this.recaller.abort(), LOOK_EVERY);
    }
    try {
      return await delivery();
    } finally {
      if (!--this.deliveries) clearInterval(this.watch);
    }
  }

  /** Keeps the job here while `isShut()`, and says whether it did. All others must go back. */
  async restWhile(isShut: () => boolean, signal: AbortSignal | undefined): Promise<boolean> {
    if (this.hasWaitingJob) return false;
    this.usualConcurrency ??= this.worker.concurrency;
    this.worker.concurrency = 1;
    this.hasWaitingJob = true;
    try {
      while (isShut() && !isStopping(this.worker) && !signal?.aborted) await nextLook();
      return !isStopping(this.worker);
    } finally {
      this.hasWaitingJob = false;
    }
  }

  get isResting(): boolean {
    return this.usualConcurrency !== undefined;
  }

  resume(): void {
    // A concurrency that the user has set meanwhile stands.
    if (this.worker.concurrency === 1) this.worker.concurrency = this.usualConcurrency ?? 1;
    this.usualConcurrency = undefined;
  }

  async asRetry<T>(step: T): Promise<Awaited<T>> {
    this.runningRetries++;
    try {
      return await step;
    } finally {
      // The last to end wakes all, as nobody else would.
      const woken = --this.runningRetries ? 1 : this.awaitingRefund.size;
      for (let count = 0; count < woken; count++) this.awaitingRefund.shift()?.();
    }
  }

  /** Waits up to `ms` for a running retry to end, which may refund the budget. False if none does. */
  awaitRefund(ms: number): Promise<boolean> | false {
    if (!this.runningRetries || ms <= 0) return false;
    return new Promise((resolve) => {
      const place = this.awaitingRefund.push(() => {
        clearTimeout(timer);
        resolve(true);
      });
      const timer = setTimeout(() => {
        this.awaitingRefund.remove(place);
        resolve(false);
      }, ms);
    });
  }
}
