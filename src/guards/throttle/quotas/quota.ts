import type { Cost } from '../../../engine/doors/gates';
import { amountOf, type Demand, type QuotaSnapshot, type Turn } from '../limit';
import { Audit } from './audit';
import { Bucket } from './bucket';
import type { Spending } from './spending';
import { isBucket, limitOf, type Stated } from './stated';
import type { Reading, Supply } from './supply';
import { Window } from './window';

/** One answer, and what had been sent as its request was, that request included. */
export interface Answer {
  readonly turn: Turn;
  readonly heardAt: number;
  readonly refused: boolean;
  readonly hint: number;
  readonly sent: Spending;
}

/** A cost that is given is trusted as if so many calls had borne it out. */
const TRUST = 15;

/** A quota whose figure has never moved is obeyed for this long, unless accepted calls disprove it. */
const GRACE = 3000;

/** One stated quota: what is left of it, what a call really spends, and whether it is to be believed. */
export class Quota {
  readonly unit: string;
  private readonly supply: Supply;
  private limit = 0;
  private newest: { readonly reading: Reading; readonly sent: Spending } | undefined = undefined;
  private answersSinceNewest = 0;
  private audit = new Audit(1, 0);
  private hasMoved = false;
  private acceptedUnmoved = 0;
  private isEnforced = false;
  private highestPriority = -Infinity;
  private readonly firstSeen: number;

  constructor(stated: Stated, now: number) {
    this.unit = stated.unit;
    this.supply = isBucket(stated) ? new Bucket() : new Window();
    this.firstSeen = now;
  }

  waitFor({ cost, isRetry, priority }: Demand, spending: Spending, now: number): number {
    if (!this.isBelieved(now)) return 0;
    // A charge includes what others spend meanwhile, and waiting for all of that would starve us.
    const most = Math.max(amountOf(cost, this.unit) ?? 0, this.limit / 50);
    const amount = Math.min(this.chargeFor(cost, spending), most);
    const yields = priority < this.highestPriority;
    const wait = this.supply.waitFor({ amount, error: this.audit.error, isRetry, yields }, now);
    return this.hasMoved || this.isEnforced ? wait : Math.min(wait, this.firstSeen + GRACE - now);
  }

  /** For how long it is sure that nothing is left. */
  spentFor(now: number): number {
    return (this.hasMoved || this.isEnforced) && this.isBelieved(now)
      ? this.supply.spentFor(now)
      : 0;
  }

  settle(): void {
    this.supply.settle?.();
  }

  snapshot(now: number): QuotaSnapshot {
    const remaining = Math.max(Math.floor(this.supply.levelAt(now)), 0);
    return { remaining, changesIn: Math.ceil(this.supply.changesIn(now)) };
  }

  spend(turn: Turn, spending: Spending, sign = 1): void {
    const { supply } = this;
    this.highestPriority = Math.max(this.highestPriority, turn.priority);
    // A retry of unknown cost may well be the call that was refused for its size.
    const mayBeLarge = turn.isRetry && amountOf(turn.cost, this.unit) === undefined;
    const least = (mayBeLarge && supply.largestRefused) || 0;
    supply.spend(sign * Math.max(this.chargeFor(turn.cost, spending), least), turn);
  }

  read(stated: Stated, answer: Answer, spending: Spending): void {
    const { turn, heardAt, refused, hint, sent } = answer;
    const { remaining, reset, window, resetError } = stated;
    const limit = (this.limit = limitOf(stated, this.limit));
    if (!this.newest) this.audit = this.firstGuess(turn, spending, limit - remaining);
    const reading = { turn, heardAt, refused, hint, limit, remaining, reset, window, resetError };

    this.hasMoved ||= remaining !== (this.newest?.reading.remaining ?? remaining);
    if (refused) this.isEnforced ||= remaining < this.chargeFor(turn.cost, spending);
    else if (!this.hasMoved) this.acceptedUnmoved++;
    this.answersSinceNewest++;
    const isNewest = turn.number > (this.newest?.reading.turn.number ?? 0);
    if (isNewest) this.learnFrom(reading, sent);
    const { price, onItsWay } = this.audit;
    this.supply.read(reading, price * spending.since(sent, this.unit) + (isNewest ? onItsWay : 0));
  }

  private chargeFor(cost: Cost | undefined, spending: Spending): number {
    return this.audit.price * (amountOf(cost, this.unit) ?? spending.meanOf(this.unit));
  }

  /** With no cost given, what is `missing` from the quota may be this call's doing. */
  private firstGuess({ cost }: Turn, spending: Spending, missing: number): Audit {
    const given = amountOf(cost, this.unit);
    if (given !== undefined) return new Audit(1, TRUST * given);
    const mean = spending.meanOf(this.unit);
    return new Audit(mean ? Math.min(missing, this.limit / 20) / mean : 1, mean);
  }

  private learnFrom(reading: Reading, sent: Spending): void {
    const { newest: previous, answersSinceNewest, limit } = this;
    const { turn, refused } = reading;
    this.newest = { reading, sent };
    this.answersSinceNewest = 0;
    const shown = previous && this.supply.usedBetween(previous.reading, reading);
    if (!previous || shown === undefined) return this.audit.skip();
    this.audit.add({
      shown,
      reckoned: sent.since(previous.sent, this.unit),
      doubt: Math.max(1 - answersSinceNewest / turn.awaited, 0),
      isCrowded: turn.awaited * this.chargeFor(undefined, sent) > limit,
      refused,
    });
  }

  /** Figures that are frozen, or that jump about, hold nobody back. */
  private isBelieved(now: number): boolean {
    if (!this.hasMoved) {
      return this.acceptedUnmoved < 3 && (this.isEnforced || now < this.firstSeen + GRACE);
    }
    return this.isEnforced || !this.audit.isErratic(this.limit);
  }
}
