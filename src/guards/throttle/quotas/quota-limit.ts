import type { Cost } from '../../../engine/doors/gates';
import {
  amountOf,
  type Blockage,
  type Demand,
  type Figures,
  type Finding,
  type Limit,
  type Preference,
  type Report,
  type Turn,
} from '../limit';
import { longestOf, Quotas } from './quotas';
import { meanOf, plus, type Spending } from './spending';
import { saidIn } from './stated';

/** Keeps one throttle within the quotas that its own calls' answers state. */
export class QuotaLimit implements Limit<Spending> {
  readonly name = 'quota';
  private readonly quotas: Quotas;

  constructor(host: { readonly settings: { readonly maxPause: number } }) {
    this.quotas = new Quotas(host);
  }

  waitFor(demand: Demand, now: number): number {
    return this.quotas.isEmpty ? 0 : longestOf(this.quotas.allowancesFor(demand, now));
  }

  /** A stated quota is taken to be for a minute. */
  shareOf(cost: Cost | undefined): number {
    let share = 0;
    for (const { unit, limit } of this.quotas.latest) {
      share = Math.max(
        share,
        (60_000 * (amountOf(cost, unit) ?? meanOf(this.quotas.spending, unit))) / limit,
      );
    }
    return share;
  }

  take(turn: Turn): Spending {
    const { quotas } = this;
    quotas.spend(turn, plus(quotas.spending, turn.cost));
    return quotas.spending;
  }

  /** A turn was taken on figures that a later 429 has corrected. */
  stillAllows({ takenAt }: Turn): boolean {
    return !this.quotas.latest.some(({ claim }) => (claim.refusedAt ?? -Infinity) > takenAt);
  }

  hear(report: Report, sent: Spending): Finding | void {
    const { quotas } = this;
    const { turn, result, refusal } = report;
    const said = saidIn(report);
    if (result === 'unused') quotas.spend(turn, plus(quotas.spending, turn.cost, -1));
    if (quotas.isEmpty && !said?.stated.length) {
      return said?.isSilent ? quotas.hearSilence() : undefined;
    }

    const { heardAt } = report;
    if (said) {
      quotas.hear({ stated: said.stated, isSilent: said.isSilent, turn, sent, heardAt, refusal });
    }
    if (!report.load.awaited) quotas.forEach((quota) => quota.settle());
    return refusal && quotas.findingOn(turn, refusal.hint, heardAt);
  }

  /** A call that a long wait has turned away is a poor check of whether it holds for all. */
  preference(now: number): Preference | undefined {
    return this.quotas.isClosedForLong(now) ? 'newest' : undefined;
  }

  figures(now: number): Figures {
    return { quotas: this.quotas.latest.map((quota) => [quota.unit, quota.snapshot(now)]) };
  }

  blockage(now: number): Blockage | undefined {
    const pausedFor = this.quotas.spentFor(now);
    return pausedFor ? { pausedFor, stalledSince: Infinity, lastError: undefined } : undefined;
  }
}
