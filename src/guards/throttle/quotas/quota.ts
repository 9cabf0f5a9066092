import type { Cost } from '../../../engine/doors/gates';
import { amountOf, type QuotaSnapshot } from '../limit';
import { LONG_WAIT } from '../long-waits';
import { type Allowance, changingIn, waitOf } from './allowance';
import { type Audit, audited, guess, priceOf } from './audit';
import { Bucket } from './bucket';
import * as claims from './claim';
import { meanOf, type Spending, spentBetween } from './spending';
import type { Answer, Stated } from './stated';
import type { Reading, Start, Supply } from './supply';
import { Window } from './window';

export type Want = Pick<Start, 'cost' | 'isRetry' | 'priority'>;

/** What a quota needs of all the quotas together. */
export interface Ledger {
  readonly spending: Spending;
  readonly maxPause: number;
  /** Once one quota has been borne out, the service's other figures are believed too. */
  readonly believedUntil: number;
}

/** A cost that is given is trusted as if so many calls had borne it out. */
const TRUST = 15;

/** If other throttles spend what is left first, a check is due at once. */
const SOON = 20;

/** Figures jump about if they tend to be off, for no reason, by this share of the limit. */
const ERRATIC = 1 / 8;

/** One stated quota: what is left of it, what a call really spends, and whether it is to be believed. */
export class Quota {
  readonly unit: string;
  audit: Audit = guess(1, 0);
  claim = claims.UNCHECKED;
  limit = 0;
  private readonly supply: Supply;
  private newest: { readonly reading: Reading; readonly sent: Spending } | undefined = undefined;
  private answersSinceNewest = 0;
  private highestPriority = -Infinity;

  constructor(
    { unit, refills, reset }: Stated,
    private readonly ledger: Ledger,
  ) {
    this.unit = unit;
    // With no reset to wait for, a quota is taken to come back little by little.
    this.supply = refills || reset === undefined ? new Bucket() : new Window();
  }

  get renewsAt(): number {
    return this.supply.renewsAt ?? Infinity;
  }

  allowanceFor(want: Want, now: number): Allowance {
    const { claim } = this;
    const stated = this.statedFor(want, now);
    if (now < claim.closedUntil) return claims.whileClosed(claim, now);
    if (this.believes(stated, now)) return changingIn(stated, this.ledger.believedUntil - now);
    const checks = claims.checksAllowed(claim, now);
    const wait = waitOf(stated);
    return wait ? changingIn(checks, wait) : changingIn(stated, SOON);
  }

  /** For how long it is sure that nothing is left. */
  spentFor(now: number): number {
    const { checkAt, closedUntil } = this.claim;
    const stated = this.supply.spentFor(1, now);
    return now < checkAt ? Math.max(closedUntil - now, stated > this.longestHold ? 0 : stated) : 0;
  }

  /** Every turn has ended. Checks that have all met some other failure have shown nothing. */
  settle(): void {
    this.supply.settle?.();
    if (this.claim.checks?.passed === 0) this.forgetChecks();
  }

  snapshot(now: number): QuotaSnapshot {
    const remaining = Math.max(Math.floor(this.supply.levelAt(now)), 0);
    return { remaining, changesIn: Math.ceil(this.supply.changesIn(now)) };
  }

  /** The ledger has moved on from `before`, by one turn or by several that end with it. */
  spend(turn: Start, before: Spending): void {
    const { supply, unit, claim } = this;
    const { number, takenAt: now } = turn;
    const isBelieved = this.believes(this.statedFor(turn, now), now);
    const amount = priceOf(this.audit) * spentBetween(before, this.ledger.spending, unit);
    // A retry of unknown cost may well be the call that was refused for its size.
    const mayBeLarge = turn.isRetry && amountOf(turn.cost, unit) === undefined;
    const size = Math.max(Math.abs(amount), (mayBeLarge && supply.largestRefused) || 0);
    supply.spend(Math.sign(amount) * size, turn);
    this.highestPriority = Math.max(this.highestPriority, turn.priority);

    const isCheck =
      now < claim.closedUntil
        ? now >= claim.checkAt
        : !isBelieved && this.statedFor(turn, now).room < 0;
    const turns = this.ledger.spending.turns - before.turns;
    if (isCheck) this.claim = claims.afterChecks(claim, number, turns, now);
  }

  /** Takes any answer. `stated` is what it says of this quota, if anything. */
  hear(answer: Answer, stated: Stated | undefined): void {
    const { turn, heardAt, refusal } = answer;
    const hasMoved = !!stated && this.hasMovedTo(stated.remaining);
    if (!refusal) this.claim = claims.afterAcceptance(this.claim, turn.number, heardAt, hasMoved);
    if (stated) this.read(stated, answer);
    const statesSpent = !!stated && stated.remaining < this.mostNeededBy(turn.cost);
    // A call that is refused again and again, with no figures, may be so for its own reason.
    if (!refusal || !(statesSpent || (refusal.sign === 'limit' && !turn.isRetry))) return;

    const allowance = this.statedFor(turn, heardAt);
    const wasCheck = !this.believes(allowance, heardAt) || heardAt < this.claim.closedUntil;
    const statedWait = this.supply.spentFor(allowance.charge, heardAt);
    const hint = refusal.hint || (statesSpent ? statedWait : 0);
    const proof = { turn: turn.number, heardAt, statesSpent, hint, statedWait, wasCheck };
    this.claim = claims.afterRefusal(this.claim, proof, this.longestHold);
    if (this.claim.closedUntil === heardAt + hint) this.supply.renewBy?.(heardAt + hint);
  }

  /** Figures that jump about do not count, since they could explain away any check that passes. */
  private hasMovedTo(remaining: number): boolean {
    const isErratic = Math.sqrt(this.audit.jumps) > ERRATIC * this.limit;
    return !isErratic && remaining !== this.newest?.reading.remaining;
  }

  private forgetChecks(): void {
    this.claim = { ...this.claim, checks: undefined };
  }

  private get longestHold(): number {
    return Math.min(this.ledger.maxPause, LONG_WAIT);
  }

  /** A figure alone never holds a call for long, or has it refused. */
  private believes(stated: Allowance, now: number): boolean {
    const isShort = waitOf(stated) <= LONG_WAIT && this.supply.spentFor(1, now) <= this.longestHold;
    return isShort && now < this.ledger.believedUntil;
  }

  private statedFor({ cost, isRetry, priority }: Want, now: number): Allowance {
    const { unit } = this;
    // A charge includes what others spend meanwhile, and waiting for all of that would starve us.
    const charge = Math.min(
      this.chargeFor(cost),
      Math.max(amountOf(cost, unit) ?? 0, this.limit / 50),
    );
    const [error, yields] = [Math.sqrt(this.audit.errors), priority < this.highestPriority];
    return this.supply.allowanceFor({ unit, charge, error, isRetry, yields }, now);
  }

  /** A call that gives no cost may be far larger than the mean. */
  private mostNeededBy(cost: Cost | undefined): number {
    const ifLarge = amountOf(cost, this.unit) === undefined ? this.limit / 10 : 1;
    return Math.max(this.chargeFor(cost), ifLarge);
  }

  private chargeFor(cost: Cost | undefined): number {
    const { unit } = this;
    return priceOf(this.audit) * (amountOf(cost, unit) ?? meanOf(this.ledger.spending, unit));
  }

  private read(stated: Stated, { turn, heardAt, refusal, sent }: Answer): void {
    const { remaining, reset, window, resetError } = stated;
    // Where no limit is stated, it is more than has ever been left.
    const limit = (this.limit = Math.max(
      stated.limit || Math.max(this.limit, remaining + 1),
      remaining,
    ));
    const reading = {
      limit,
      remaining,
      reset,
      window,
      resetError,
      turn,
      heardAt,
      refused: !!refusal,
      hint: refusal?.hint ?? 0,
      lacksCost: remaining < (amountOf(turn.cost, this.unit) ?? 0),
    };
    if (!this.newest) this.audit = this.firstGuess(turn, limit - remaining);

    this.answersSinceNewest++;
    const isNewest = turn.number > (this.newest?.reading.turn.number ?? 0);
    if (isNewest && this.hasOvertaken(reading)) return;
    if (isNewest) this.learnFrom(reading, sent);
    const spentSince = Math.max(spentBetween(sent, this.ledger.spending, this.unit), 0);
    this.supply.read(
      reading,
      priceOf(this.audit) * spentSince + (isNewest ? this.audit.onItsWay : 0),
    );
  }

  /** A later turn that shows more left has arrived first, unless it left after the last figure came. */
  private hasOvertaken(reading: Reading): boolean {
    const previous = this.newest?.reading;
    if (!previous || reading.turn.takenAt >= previous.heardAt) return false;
    return (this.supply.usedBetween(previous, reading) ?? 0) < 0;
  }

  /** With no cost given, what is `missing` from the quota may be the doing of the calls in flight. */
  private firstGuess({ cost, awaited }: Start, missing: number): Audit {
    const given = amountOf(cost, this.unit);
    if (given !== undefined) return guess(1, TRUST * given);
    const mean = meanOf(this.ledger.spending, this.unit);
    return guess(mean ? Math.min(missing / awaited, this.limit / 20) / mean : 1, mean);
  }

  private learnFrom(reading: Reading, sent: Spending): void {
    const { newest: previous, answersSinceNewest, audit } = this;
    const hasMoved = this.hasMovedTo(reading.remaining);
    this.newest = { reading, sent };
    this.answersSinceNewest = 0;
    const shown = previous && this.supply.usedBetween(previous.reading, reading);
    // With much left again, a check that has passed may only have been lucky.
    const mayBeLucky = hasMoved && (shown === undefined || this.claim.checks?.passed);
    if (mayBeLucky && reading.remaining > this.limit / 2) this.forgetChecks();
    // Two figures cannot be compared across a renewal.
    if (!previous || shown === undefined) return void (this.audit = { ...audit, onItsWay: 0 });
    this.audit = audited(audit, {
      shown,
      reckoned: Math.max(spentBetween(previous.sent, sent, this.unit), 0),
      inFlight: reading.turn.awaited * meanOf(this.ledger.spending, this.unit),
      doubt: Math.max(1 - answersSinceNewest / reading.turn.awaited, 0),
      refused: reading.refused,
    });
  }
}
