import type { Cost } from '../../../engine/call-options';
import { amountOf, type Demand, type QuotaSnapshot, type Turn } from '../limit';
import { Bucket } from './bucket';
import type { Spending } from './spending';
import { isBucket, type Stated } from './stated';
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

/** About so many of the latest answers count. */
const MEMORY = 30;

/** A quota whose figure has never moved is obeyed for this long, unless accepted calls disprove it. */
const GRACE = 3000;

/** One stated quota: what is left of it, what a call really spends, and whether it is to be believed. */
export class Quota {
  readonly unit: string;
  private readonly supply: Supply;
  private limit = 0;
  private newest: { readonly reading: Reading; readonly sent: Spending } | undefined = undefined;
  /** Of late: what the headers say was used, and what we had reckoned. Their ratio corrects each cost. */
  private used = 0;
  private reckoned = 0;
  /** The mean square of the differences between the two. Other clients' spending shows here. */
  private variance = 0;
  private samples = 0;
  private hasMoved = false;
  private acceptedUnmoved = 0;
  private isEnforced = false;
  private readonly firstSeen: number;

  constructor(stated: Stated, now: number) {
    this.unit = stated.unit;
    this.supply = isBucket(stated) ? new Bucket() : new Window();
    this.firstSeen = now;
  }

  waitFor({ cost, isRetry }: Demand, spending: Spending, now: number): number {
    if (!this.isBelieved(now)) return 0;
    // A charge includes what others spend meanwhile, and waiting for all of that would starve us.
    const most = Math.max(amountOf(cost, this.unit) ?? 0, this.limit / 50);
    const amount = Math.min(this.chargeFor(cost, spending), most);
    const wait = this.supply.waitFor({ amount, error: Math.sqrt(this.variance), isRetry }, now);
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
    this.supply.spend(sign * this.chargeFor(turn.cost, spending), turn);
  }

  read(stated: Stated, answer: Answer, spending: Spending): void {
    const { turn, heardAt, refused, hint, sent } = answer;
    const { remaining, reset, window, resetError } = stated;
    const limit = (this.limit = Math.max(stated.limit ?? this.limit, remaining + 1));
    if (!this.newest) this.guessPrice(turn, spending, limit - remaining);
    const reading = { turn, heardAt, refused, hint, limit, remaining, reset, window, resetError };

    this.hasMoved ||= remaining !== (this.newest?.reading.remaining ?? remaining);
    if (refused) this.isEnforced ||= remaining < this.chargeFor(turn.cost, spending);
    else if (!this.hasMoved) this.acceptedUnmoved++;
    if (turn.number > (this.newest?.reading.turn.number ?? 0)) this.learnFrom(reading, sent);
    this.supply.read(reading, this.price * spending.since(sent, this.unit));
  }

  private get price(): number {
    const ratio = this.reckoned ? Math.max(this.used / this.reckoned, 0) : 1;
    // Requests that overtake each other make this much of a difference, though each cost is right.
    return Math.abs(ratio - 1) < 0.25 ? 1 : ratio;
  }

  private chargeFor(cost: Cost | undefined, spending: Spending): number {
    return this.price * (amountOf(cost, this.unit) ?? spending.meanOf(this.unit));
  }

  /** A cost that is given is trusted for a start. Without one, what is missing may be this call's doing. */
  private guessPrice({ cost }: Turn, spending: Spending, missing: number): void {
    const given = amountOf(cost, this.unit);
    const trusted = given && (given * MEMORY) / 2;
    this.reckoned = trusted ?? spending.meanOf(this.unit);
    this.used = trusted ?? Math.min(missing, this.limit / 20);
  }

  private learnFrom(reading: Reading, sent: Spending): void {
    const previous = this.newest;
    this.newest = { reading, sent };
    const used = previous && this.supply.usedBetween(previous.reading, reading);
    if (!previous || used === undefined) return;
    // A refused call may have spent nothing, so it shows an error but no price.
    const reckoned = sent.since(previous.sent, this.unit);
    const error = used - (reading.refused ? 0 : this.price * reckoned);
    this.samples = Math.min(this.samples + 1, MEMORY);
    this.variance += (error ** 2 - this.variance) / this.samples;
    if (reading.refused) return;
    this.used += used - this.used / MEMORY;
    this.reckoned += reckoned - this.reckoned / MEMORY;
  }

  /** Figures that are frozen, or that jump about, hold nobody back. */
  private isBelieved(now: number): boolean {
    if (!this.hasMoved)
      return this.acceptedUnmoved < 3 && (this.isEnforced || now < this.firstSeen + GRACE);
    return this.isEnforced || Math.sqrt(this.variance) < Math.max(this.limit / 10, 1);
  }
}
