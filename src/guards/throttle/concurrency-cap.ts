import type { Blockage, Figures, Limit, Load, Report } from './limit';

/** The `concurrency` that was given. A place is held until its function has really settled. */
export class ConcurrencyCap implements Limit<void> {
  readonly name = 'concurrency';
  /** The latest attempt to end while its run went on. */
  private lastAbandoned: Blockage | undefined = undefined;
  private most = Infinity;

  constructor(private readonly load: Load) {}

  set(most: number): void {
    this.most = most;
  }

  waitFor(): number {
    return this.load.running < this.most ? 0 : Infinity;
  }

  take(): void {}

  hear(report: Report): void {
    const { outcome, goesOn } = report;
    if (!goesOn || !outcome || outcome.type === 'done') return;
    const lastError = outcome.error;
    this.lastAbandoned = { pausedFor: 0, stalledSince: report.heardAt, lastError };
  }

  figures(): Figures {
    return { concurrency: this.most };
  }

  blockage(): Blockage | undefined {
    return this.load.awaited || !this.waitFor() ? undefined : this.lastAbandoned;
  }
}
