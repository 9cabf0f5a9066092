import {
  type Gate,
  type GateRequest,
  NEVER_RAN,
  type Permit,
  type Rejection,
  type Reservation,
} from '../engine/doors/gates';
import type { Policy } from '../engine/doors/plans';
import { isPending, type MaybeAsync } from '../maybe-async';
import { both, FREE_PASS } from './permits';

/**
 * The order in which an attempt passes the gates. Those that may wait come first, so that a breaker's
 * answer is fresh. A budget is last, so that it counts only executions that run.
 */
const ORDER = ['CustomGuard', 'Throttle', 'CircuitBreaker', 'RetryBudget'] as const;

export type GateName = (typeof ORDER)[number];

/** One guard's place in a chain. */
export interface Link {
  readonly name: GateName;
  readonly gate: Gate;
  /** Whether `perKey` has made it, so that it answers for each key apart. */
  readonly isKeyed: boolean;
  /** Its order among those of its name. Executors that share two throttles must queue for them in one order. */
  readonly rank: number;
}

type Answer = Permit | Rejection;

const gatesIn = (links: readonly Link[]): Gate[] => links.map(({ gate }) => gate);

/** The first rejection that is certain, for an attempt that would ask after `delay`. */
function sureRejection(
  gates: readonly Gate[],
  request: GateRequest,
  delay: number,
): Rejection | undefined {
  let reject;
  for (const gate of gates) reject ??= gate.outlook?.(request, delay).reject;
  return reject?.();
}

function releaseAndThrow(held: Permit, fault: unknown): never {
  held.release(NEVER_RAN);
  throw fault;
}

/** All of a policy's gates as one. It gives a permit from each, or keeps none. */
export class GateChain implements Gate {
  readonly readsKey: boolean;
  readonly keyedGates: readonly Gate[];
  readonly sharedGates: readonly Gate[];
  private readonly gates: readonly Gate[];
  /** Where each key has its own throttle, one that they all share sees several services. */
  private readonly isMixed: boolean;
  /** Where its first queue is, and the gates that must not be left to reject an attempt that has queued. */
  private readonly queueAt: number;
  private readonly afterQueue: readonly Gate[];

  constructor(readonly links: readonly Link[]) {
    const throttles = links.filter(({ name }) => name === 'Throttle');
    this.gates = gatesIn(links);
    this.readsKey = this.gates.some(({ readsKey }) => readsKey);
    this.keyedGates = gatesIn(links.filter(({ isKeyed }) => isKeyed));
    this.sharedGates = gatesIn(links.filter(({ isKeyed }) => !isKeyed));
    this.isMixed = throttles[0]?.isKeyed !== throttles.at(-1)?.isKeyed;
    this.queueAt = links.indexOf(throttles[0] as Link);
    this.afterQueue = this.gates.slice(this.queueAt + 1);
  }

  acquire(request: GateRequest): MaybeAsync<Answer> {
    return this.pass(this.isMixed ? { ...request, isMixed: true } : request, 0, FREE_PASS);
  }

  /** A free retry sets nothing aside. */
  reserve(request: GateRequest, delay: number): Reservation | Rejection | undefined {
    const rejection = sureRejection(this.gates, request, delay);
    if (rejection || request.history.isFree) return rejection;
    const held: Reservation[] = [];
    const refund = (): void => held.forEach((reservation) => reservation.refund());
    try {
      for (const gate of this.gates) {
        const answer = gate.reserve?.(request, delay);
        if (answer?.type === 'rejected') return (refund(), answer);
        if (answer) held.push(answer);
      }
    } catch (fault) {
      throw (refund(), fault);
    }
    return held.length ? { type: 'reservation', refund } : undefined;
  }

  /** Takes the request through the gates from `index` on, with the permits `held` so far. */
  private pass(request: GateRequest, index: number, held: Permit): MaybeAsync<Answer> {
    const gate = this.gates[index];
    if (!gate) return held;
    let answer;
    try {
      const rejection = index === this.queueAt && sureRejection(this.afterQueue, request, 0);
      answer = rejection || gate.acquire(request);
    } catch (fault) {
      releaseAndThrow(held, fault);
    }
    if (!isPending(answer)) return this.proceed(request, index, held, answer);
    return this.gates.length === 1 ? answer : this.proceedLater(request, index, held, answer);
  }

  private proceedLater(
    request: GateRequest,
    index: number,
    held: Permit,
    pending: PromiseLike<Answer>,
  ): PromiseLike<Answer> {
    return pending.then(
      (answer) => this.proceed(request, index, held, answer),
      (fault) => releaseAndThrow(held, fault),
    );
  }

  private proceed(
    request: GateRequest,
    index: number,
    held: Permit,
    answer: Answer,
  ): MaybeAsync<Answer> {
    if (answer.type === 'permit') return this.pass(request, index + 1, both(held, answer));
    held.release(NEVER_RAN);
    return answer;
  }
}

const NO_GATES = /* @__PURE__ */ new GateChain([]);

export function chainOf({ gate }: Policy): GateChain {
  return (gate as GateChain | undefined) ?? NO_GATES;
}

/** A key's own queue comes before a shared one, so that a slow key holds no shared slot. */
function inOrder(a: Link, b: Link): number {
  const byName = ORDER.indexOf(a.name) - ORDER.indexOf(b.name);
  if (byName || a.name !== 'Throttle') return byName;
  return Number(b.isKeyed) - Number(a.isKeyed) || a.rank - b.rank;
}

const ranks = /* @__PURE__ */ new WeakMap<Gate, number>();
let lastRank = 0;

/** The change that adds a gate to a policy. Guards add up, but one that is added twice counts once. */
export function addGate(
  policy: Policy,
  name: GateName,
  gate: Gate,
  isKeyed = false,
): Partial<Policy> {
  const { links } = chainOf(policy);
  if (gatesIn(links).includes(gate)) return {};
  const rank = ranks.get(gate) ?? ++lastRank;
  ranks.set(gate, rank);
  return { gate: new GateChain([...links, { name, gate, isKeyed, rank }].sort(inOrder)) };
}
