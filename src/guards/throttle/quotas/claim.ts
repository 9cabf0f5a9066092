// A stated quota may be wrong, or be about other calls. So it holds calls back only once a call that
// went past it has been refused, and only until the next such check.
import { checkGap, LONG_WAIT } from '../long-waits';
import type { Allowance } from './allowance';

/** The calls that have gone past a quota which seemed spent. */
interface Checks {
  readonly firstTurn: number;
  readonly lastTurn: number;
  /** How many there are. Turns that the figures allowed may lie between them. */
  readonly sent: number;
  /** From then, twice as many may go in each `DOUBLING`. */
  readonly doubtedFrom: number;
  /** How many have been accepted. Refusals, and figures that move, wear the number down. */
  readonly passed: number;
}

/** How far a quota is believed. It is plain data, so that throttles can share it. */
export interface Claim {
  /** It is believed until then. */
  readonly checkAt: number;
  /** When the wait ends that the service gave a refused check. */
  readonly closedUntil: number;
  /** The first and the last of the refusals that have borne it out. */
  readonly refusedSince?: number | undefined;
  readonly refusedAt?: number | undefined;
  readonly checks?: Checks | undefined;
}

/** A refusal that may be the quota's doing. Waits are milliseconds. */
export interface Proof {
  readonly turn: number;
  readonly heardAt: number;
  /** Whether its own headers say that too little is left. */
  readonly statesSpent: boolean;
  readonly hint: number;
  /** What the figures alone would make the call wait. */
  readonly statedWait: number;
  /** Whether the quota was not holding calls back. */
  readonly wasCheck: boolean;
}

export const UNCHECKED: Claim = { checkAt: 0, closedUntil: 0 };

/** A check that has not been refused in this time is taken to have passed. */
const PATIENCE = 1000;
const DOUBLING = 200;
const MOST_PASSED = 64;

/** How long a quota is believed once a refusal has borne it out: with its own figures, or only its hint. */
const TRUST = { stated: 900_000, hinted: 30_000 };

/** A hint and a reset may each be rounded by a second. */
const ROUNDING = 2000;

/** How many checks may go, past a quota that seems spent and is not believed. */
export function checksAllowed({ checks }: Claim, now: number): Allowance {
  const sent = checks?.sent ?? 0;
  const doubtedFor = now - (checks?.doubtedFrom ?? Infinity);
  const most = doubtedFor < 0 ? 1 : 2 * Math.min(2 ** (doubtedFor / DOUBLING), sent + 1);
  const changesIn = DOUBLING * (Math.log2(sent + 1) - 1) - doubtedFor;
  return {
    unit: undefined,
    charge: 1,
    room: most - sent,
    refill: 0,
    changesIn: Math.max(changesIn, 1),
  };
}

/** What is allowed during the service's own wait: one check, if that is due. */
export function whileClosed({ checkAt, closedUntil }: Claim, now: number): Allowance {
  const changesIn = Math.min(checkAt, closedUntil) - now;
  return { unit: undefined, charge: 1, room: changesIn > 0 ? 0 : 1, refill: 0, changesIn };
}

/** So many `turns`, which end with `turn`, have gone past the quota. */
export function afterChecks(claim: Claim, turn: number, turns: number, now: number): Claim {
  const { firstTurn = turn, lastTurn = turn - 1, sent = 0, passed = 0 } = claim.checks ?? {};
  const doubtedFrom = claim.checks?.doubtedFrom ?? now + PATIENCE;
  const checks = {
    firstTurn,
    lastTurn: Math.max(turn, lastTurn),
    // A claim that came from another throttle may have counted some already.
    sent: sent + Math.max(Math.min(turns, turn - lastTurn), 0),
    // Doublings that no check has used are not saved up.
    doubtedFrom: Math.max(doubtedFrom, now - DOUBLING * Math.log2(sent + 1)),
    passed,
  };
  return { ...claim, checks, checkAt: now < claim.closedUntil ? now + PATIENCE : 0 };
}

/** A check whose own figure `hasMoved` was paid from the quota, so only our reckoning was wrong. */
export function afterAcceptance(claim: Claim, turn: number, now: number, hasMoved: boolean): Claim {
  const { checks } = claim;
  if (!checks || turn < checks.firstTurn || turn > checks.lastTurn) return claim;
  if (hasMoved && checks.passed <= 1) return UNCHECKED;
  const doubtedFrom = Math.min(checks.doubtedFrom, now);
  const passed = Math.min(checks.passed + (hasMoved ? -1 : 1), checks.sent, MOST_PASSED);
  return { ...UNCHECKED, checks: { ...checks, doubtedFrom, passed } };
}

function trustAfter({ statesSpent, hint, statedWait }: Proof, gap: number): number {
  if (statedWait > hint + ROUNDING) return hint || gap;
  if (statesSpent) return TRUST.stated;
  return hint && statedWait ? Math.max(TRUST.hinted, gap, hint + ROUNDING) : hint || gap;
}

/** Whether every call is to wait for the hint. One call may be told to wait long for its own reason. */
function closes({ wasCheck, statesSpent, hint, statedWait }: Proof, longestHold: number): boolean {
  if (hint > longestHold) return wasCheck && statesSpent && hint <= 2 * statedWait;
  return wasCheck && Math.abs(hint - statedWait) > ROUNDING;
}

export function afterRefusal(claim: Claim, proof: Proof, longestHold: number): Claim {
  const { checks } = claim;
  const { turn, heardAt: now, statesSpent, hint } = proof;
  // Among many checks, one that is refused with no figures is more likely noise.
  if (!statesSpent && turn !== checks?.firstTurn) return claim;
  // Noise refuses calls too, so it takes a few refusals to outweigh many checks that have passed.
  if (checks && checks.passed > 1) {
    return { ...claim, checks: { ...checks, passed: Math.floor(checks.passed / 4) } };
  }
  const closedUntil = hint && closes(proof, longestHold) ? now + hint : claim.closedUntil;
  const refusedSince = claim.refusedSince ?? now;
  const gap = checkGap(now - refusedSince);
  const checkAt = now + (closedUntil - now > LONG_WAIT ? gap : trustAfter(proof, gap));
  return { checkAt, closedUntil, refusedSince, refusedAt: now };
}
