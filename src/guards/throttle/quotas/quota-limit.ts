// Keeps within the quotas that a service's answers state. It assumes that an answer's figures include
// its own request, and the earlier ones that it has not overtaken.
import type { Blockage, Demand, Figures, Limit, Report, Turn } from '../limit';
import { Quota } from './quota';
import { Spending } from './spending';
import { resourceOf, statedIn } from './stated';

/** The quotas that one answer states together, which all hold for calls like it. */
interface Resource {
  readonly quotas: readonly Quota[];
  /** How many answers with quotas had been heard at its last. */
  lastAnswer: number;
}

/** A resource is forgotten once so many answers have been about others. That bounds their number too. */
const OTHER_ANSWERS = 16;

export class QuotaLimit implements Limit<Spending> {
  private spending = new Spending();
  private readonly resources = new Map<string, Resource>();
  private answers = 0;

  /** Nothing says which resource a call is for, so only the loosest holds it back. */
  waitFor(demand: Demand, now: number): number {
    return (
      this.resources.size && this.loosest((quota) => quota.waitFor(demand, this.spending, now))
    );
  }

  take(turn: Turn): Spending {
    this.charge(turn, 1);
    return this.spending;
  }

  hear(report: Report, sent: Spending): void {
    if (report.result === 'unused') this.charge(report.turn, -1);
    else this.read(report, sent);
    if (!report.load.awaited) this.forEach((quota) => quota.settle());
  }

  /** Those of the latest answer. */
  figures(now: number): Figures {
    const latest = [...this.resources.values()].find(
      ({ lastAnswer }) => lastAnswer === this.answers,
    );
    return { quotas: latest?.quotas.map((quota) => [quota.unit, quota.snapshot(now)]) };
  }

  blockage(now: number): Blockage | undefined {
    const pausedFor = this.resources.size && this.loosest((quota) => quota.spentFor(now));
    return pausedFor ? { pausedFor, stalledSince: Infinity, lastError: undefined } : undefined;
  }

  private read(report: Report, sent: Spending): void {
    const { turn, result, outcome } = report;
    const stated = statedIn(report);
    if (!stated.length) return;

    const answer = {
      turn,
      heardAt: report.heardAt,
      refused: result === 'refused',
      hint: outcome.type === 'failed' ? outcome.hint : 0,
      sent,
    };
    const name = resourceOf(stated);
    const quotas =
      this.resources.get(name)?.quotas ?? stated.map((one) => new Quota(one, answer.heardAt));
    stated.forEach((one, index) => quotas[index]?.read(one, answer, this.spending));
    this.resources.set(name, { quotas, lastAnswer: ++this.answers });
    for (const [name, { lastAnswer }] of this.resources) {
      if (this.answers - lastAnswer >= OTHER_ANSWERS) this.resources.delete(name);
    }
  }

  private loosest(waitOf: (quota: Quota) => number): number {
    let least = Infinity;
    for (const { quotas } of this.resources.values()) {
      least = Math.min(least, Math.max(...quotas.map(waitOf)));
    }
    return least;
  }

  private charge(turn: Turn, sign: number): void {
    this.spending = this.spending.plus(turn.cost, sign);
    this.forEach((quota) => quota.spend(turn, this.spending, sign));
  }

  private forEach(action: (quota: Quota) => void): void {
    if (!this.resources.size) return;
    for (const { quotas } of this.resources.values()) quotas.forEach(action);
  }
}
