import type { Worker } from 'bullmq';
import type { GateRequest, Outlook, Patience } from '../../engine/doors/gates';
import type { Policy } from '../../engine/doors/plans';
import { quietly } from '../../errors/links';
import { chainOf, type GateChain } from '../../guards/gate-chain';
import { OPEN, outlookOf } from '../../guards/outlook';
import { LOOK_EVERY, WaitingRoom } from '../../guards/waiting-room';

/** A job that waits for one slow key holds a slot that jobs for the others could use. */
const KEYED_PATIENCE = 1000;

/** A worker announces a pause only once its jobs have ended, so it has to be looked at. */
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
  private readonly behindGate = new WaitingRoom();

  private deliveries = 0;
  private watch: ReturnType<typeof setInterval> | undefined = undefined;
  private recaller = new AbortController();

  private runningRetries = 0;
  private readonly awaitingRefund = new WaitingRoom();

  private readonly chain: GateChain;

  constructor(
    private readonly worker: Worker,
    private readonly policy: Policy,
  ) {
    this.chain = chainOf(policy);
  }

  /** What the gates that all jobs share would do with any of them. */
  sharedOutlook(request: GateRequest): Outlook {
    return outlookOf(this.chain.sharedGates, request);
  }

  /** For how long this worker can afford to let gates hold a job. One that breaks will do so when asked. */
  patienceFor(request: GateRequest): Patience {
    const { keyedGates, links } = this.chain;
    const { closedFor, backlog } = quietly(() => outlookOf(keyedGates, request)) ?? OPEN;
    const waitsByKey = links.some(
      ({ name, isKeyed }) => isKeyed && (name === 'Throttle' || name === 'CustomGuard'),
    );
    const usual = waitsByKey ? KEYED_PATIENCE : Infinity;
    return {
      maxWait: Math.max(closedFor, backlog) > KEYED_PATIENCE ? 0 : usual,
      recall: this.recall,
    };
  }

  /** Closing or pausing a worker waits for any job that it holds, and so does a shutdown. */
  private get isLeaving(): boolean {
    return isStopping(this.worker) || !!this.policy.shutdown?.aborted;
  }

  /** Aborts once it is leaving. */
  private get recall(): AbortSignal {
    if (this.recaller.signal.aborted && !this.isLeaving) this.recaller = new AbortController();
    return this.recaller.signal;
  }

  async during<T>(delivery: () => Promise<T>): Promise<T> {
    if (!this.deliveries++) {
      this.watch = setInterval(() => this.isLeaving && this.recaller.abort(), LOOK_EVERY);
    }
    try {
      return await delivery();
    } finally {
      if (!--this.deliveries) clearInterval(this.watch);
    }
  }

  /** Keeps the job here while `isShut()`, and says whether it did. All others must go back. */
  async restWhile(isShut: () => boolean, signal: AbortSignal | undefined): Promise<boolean> {
    if (this.behindGate.size) return false;
    this.usualConcurrency ??= this.worker.concurrency;
    this.worker.concurrency = 1;
    const stay = { most: Infinity, interrupts: { signal, shutdown: this.recall } };
    while (isShut() && !this.isLeaving && (await this.behindGate.wait(stay)));
    return !this.isLeaving;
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
      for (let count = 0; count < woken; count++) this.awaitingRefund.wakeOne();
    }
  }

  /** Waits up to `ms` for a running retry to end, which may refund the budget. False if none does. */
  awaitRefund(ms: number): Promise<boolean> | false {
    return this.runningRetries > 0 && this.awaitingRefund.wait({ most: ms });
  }
}
