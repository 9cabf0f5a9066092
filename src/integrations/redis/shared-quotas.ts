// Every throttle follows the statements and the totals in Redis with a `Quotas` of its own, as if it
// had sent all the calls. Redis then holds it to the ceilings that it has worked out from them.
import { amountOf, type Demand, type Finding, type Report } from '../../guards/throttle/limit';
import { type Allowance, waitOf } from '../../guards/throttle/quotas/allowance';
import { Quotas, resourceOf } from '../../guards/throttle/quotas/quotas';
import { type Answer, saidIn } from '../../guards/throttle/quotas/stated';
import type { Start } from '../../guards/throttle/quotas/supply';
import type { StoreHost } from '../../guards/throttle/store';
import type { Ceiling, Mark, Reply, Statement, View } from './protocol';
import { parseStatement, type Told } from './statement';

/** JSON has no `Infinity`. */
const finite = (number: number): number => Math.min(number, Number.MAX_SAFE_INTEGER);

const NO_ANSWER = { turn: 0, heardAt: 0 };

/** While a call's cost is only a guess, so many may be unanswered. Each answer, and each second, doubles that. */
const FIRST_GUESSES = 4;

/** Its times are by Redis's clock. */
export class SharedQuotas {
  view: View = { epoch: 0, version: 0, at: 0 };
  private quotas: Quotas;
  private newest = NO_ANSWER;
  private untold: Record<string, Statement> = {};

  constructor(
    private readonly self: { readonly id: string },
    private readonly host: StoreHost,
  ) {
    this.quotas = new Quotas(host);
  }

  forget(): void {
    this.quotas = new Quotas(this.host);
    this.newest = NO_ANSWER;
    this.untold = {};
  }

  follow({ view, statements, mark, grantedBefore }: Reply): void {
    if (view.epoch !== this.view.epoch) this.forget();
    this.view = view;
    for (const text of Object.values(statements)) this.replay(parseStatement(text));
    this.catchUp(mark, grantedBefore);
  }

  take(demand: Demand, mark: Mark, now: number): void {
    if (!this.quotas.isEmpty) this.quotas.spend(startOf(demand, mark, now), mark);
  }

  /** It gives `undefined` if the answer is no news to the other throttles. */
  hear(report: Report, sent: Mark, clockGap: number): Finding | undefined {
    const { quotas } = this;
    const said = saidIn(report);
    if (!said || (quotas.isEmpty && !said.stated.length)) return undefined;
    const { stated, isSilent } = said;
    const refusal = report.refusal && { sign: report.refusal.sign, hint: report.refusal.hint };
    const turn = startOf(report.turn, sent, report.turn.takenAt + clockGap);
    const answer = { turn, sent, heardAt: report.heardAt + clockGap, refusal, stated, isSilent };
    this.catchUp(sent, turn.takenAt);
    quotas.hear(answer);
    this.takeAsNewest(answer);

    const learned = quotas.latest
      .slice(0, stated.length)
      .map(({ audit, claim }) => ({ audit, claim }));
    const resource = stated.length ? resourceOf(answer) : refusal ? '(refusal)' : '(success)';
    if (turn.number > (this.untold[resource]?.turn ?? 0)) {
      const text = JSON.stringify({ ...answer, author: this.self.id, learned } satisfies Told);
      const lasts = Math.max(0, ...stated.map(({ reset = 0 }) => reset));
      this.untold[resource] = { epoch: this.view.epoch, turn: turn.number, lasts, text };
    }
    return (refusal && quotas.findingOn(turn, refusal.hint, answer.heardAt)) ?? {};
  }

  /** Hands over the statements. */
  report(): Record<string, Statement> {
    const { untold } = this;
    this.untold = {};
    return untold;
  }

  ceilingsFor(demand: Demand, now: number): Ceiling[] {
    const { quotas, newest } = this;
    const ceilings = quotas.allowancesFor(demand, now).map((one) => this.ceilingOf(one, demand));
    const guessed =
      ceilings.length &&
      quotas.latest.find(({ unit }) => amountOf(demand.cost, unit) === undefined);
    if (!guessed) return ceilings;
    const most = FIRST_GUESSES * 2 ** (guessed.audit.samples + (now - newest.heardAt) / 1000);
    const total = finite(newest.turn + most);
    return [...ceilings, { unit: undefined, total, usual: 1, refill: most / 100, changesIn: 1000 }];
  }

  presumesRenewal(now: number): boolean {
    return this.quotas.latest.some(({ renewsAt }) => this.view.at < renewsAt && renewsAt <= now);
  }

  spentFor(now: number): number {
    return this.quotas.spentFor(now);
  }

  private ceilingOf(allowance: Allowance, { cost }: Demand): Ceiling {
    const { turns, totals } = this.quotas.spending;
    const { charge, room, refill } = allowance;
    const given = allowance.unit && amountOf(cost, allowance.unit);
    const unit = given ? allowance.unit : undefined;
    const usual = given || 1;
    const changesIn = finite(charge ? allowance.changesIn : waitOf(allowance));
    if (!charge) {
      return {
        unit: undefined,
        total: room < 0 ? 0 : finite(Infinity),
        usual,
        refill: 0,
        changesIn,
      };
    }
    const total = (unit ? (totals[unit] ?? 0) : turns) + (usual * room) / charge;
    return {
      unit,
      total: finite(total),
      usual,
      refill: finite((usual * refill) / charge),
      changesIn,
    };
  }

  private replay(told: Told): void {
    const { turn, sent, author, learned = [] } = told;
    if (author === this.self.id) return;
    this.catchUp(sent, turn.takenAt);
    this.quotas.hear(told);
    if (!this.takeAsNewest(told)) return;
    learned.forEach((lessons, index) => Object.assign(this.quotas.latest[index] ?? {}, lessons));
  }

  private takeAsNewest({ turn, heardAt }: Answer): boolean {
    if (turn.number <= this.newest.turn) return false;
    this.newest = { turn: turn.number, heardAt };
    return true;
  }

  private catchUp(mark: Mark, lastTakenAt: number): void {
    if (mark.turns <= this.quotas.lastTurn) return;
    const others = { cost: undefined, isRetry: false, priority: -Number.MAX_VALUE };
    this.quotas.spend(startOf(others, mark, lastTakenAt), mark);
  }
}

function startOf(demand: Omit<Demand, 'history'>, { turns }: Mark, takenAt: number): Start {
  const { cost, isRetry, priority } = demand;
  return { number: turns, takenAt, awaited: 1, cost, isRetry, priority };
}
