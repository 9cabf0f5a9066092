import {
  type GatedCall,
  type GateRequest,
  type Gates,
  type Permit,
  type Refusal,
  requestFor,
  type Standing,
  stop,
} from '../engine/doors/gates';
import { Cutoff, type Plan, type Policy } from '../engine/doors/plans';
import type { Call } from '../engine/doors/calls';
import type { Execution } from '../engine/doors/runners';
import { isPending, type MaybeAsync } from '../maybe-async';
import { type Gate, type GuardName, type Mechanism, OPEN, type Outlook } from './gate';
import { both, FREE_PASS } from './permits';

/**
 * The order in which an attempt passes the gates. The queue is first, so that the breaker's answer
 * is fresh. The budget is last, so that it counts only executions that run.
 */
const ORDER: GuardName[] = ['Throttle', 'CircuitBreaker', 'RetryBudget'];

/** A second one of these adds to the first. Of any other guard, it takes the first one's place. */
const ADDS_UP: GuardName[] = ['Throttle'];

interface Link {
  readonly name: GuardName;
  readonly gate: Gate;
}

/** What the gates would do between them: the worst of each. */
export function outlookOf(gates: readonly Gate[], request: GateRequest, delay = 0): Outlook {
  let worst = OPEN;
  for (const gate of gates) {
    const outlook = gate.outlook?.(request, delay) ?? OPEN;
    if (outlook === OPEN) continue;
    worst = {
      closedFor: Math.max(worst.closedFor, outlook.closedFor),
      backlog: Math.max(worst.backlog, outlook.backlog),
      wouldQueue: worst.wouldQueue || outlook.wouldQueue,
      probing: worst.probing || outlook.probing,
      refuse: worst.refuse ?? outlook.refuse,
    };
  }
  return worst;
}

function releaseAndThrow(held: Permit, fault: unknown): never {
  held.onEnd?.(stop('fault', fault));
  throw fault;
}

/** Both permits, or else the refusal, for which the one that is `held` is given back. */
export function joined(held: Permit, answer: Permit | Refusal): Permit | Refusal {
  if (answer.type === 'permit') return both(held, answer);
  held.onEnd?.(answer);
  return answer;
}

const lastHeld = /* @__PURE__ */ new WeakMap<Standing, number>();

/** Lets the first gate that queues an attempt tell the observers. */
function announcing(request: GateRequest, standing: Standing, call: GatedCall): GateRequest {
  const execution = standing as Execution<unknown>;
  const { observers } = execution.policy;
  if (!observers.length || !observers.some((observer) => observer.onHold)) return request;
  const attempt = execution.attempts + 1;
  const onHold: GateRequest['onHold'] = (heldBy, wait) => {
    if (lastHeld.get(execution) === attempt) return;
    lastHeld.set(execution, attempt);
    execution.announce('onHold', { attempt, heldBy, wait }, call as Call<unknown>);
  };
  return { ...request, onHold };
}

/** All of a policy's gates as one. It gives a permit from each, or keeps none. */
export class GateChain implements Gates {
  readonly keyedGates: readonly Gate[];
  readonly sharedGates: readonly Gate[];
  private readonly gates: Gate[];
  private readonly isMixed: boolean;
  /** Those after the first, which must not be left to refuse an attempt that has queued for it. */
  private readonly later: Gate[];

  constructor(
    readonly links: readonly Link[],
    /** Lets an interface that can wait elsewhere shorten the wait here. */
    private readonly amend?: (request: GateRequest) => GateRequest,
  ) {
    this.gates = links.map(({ gate }) => gate);
    this.keyedGates = this.gates.filter(({ keyed }) => keyed);
    this.sharedGates = this.gates.filter(({ keyed }) => !keyed);
    const throttles = links.filter(({ name }) => name === 'Throttle');
    this.isMixed = new Set(throttles.map(({ gate }) => !gate.keyed)).size > 1;
    this.later = this.gates.slice(1);
  }

  admit(standing: Standing, call: GatedCall, hedged: boolean): MaybeAsync<Permit | Refusal> {
    const plain = announcing(this.requestFor(standing, call, hedged), standing, call);
    const request = this.amend?.(plain) ?? plain;
    return outlookOf(this.later, request).refuse?.() ?? this.pass(request, 0, FREE_PASS);
  }

  reserve(standing: Standing, call: GatedCall, delay: number): Permit | Refusal {
    const request = this.requestFor(standing, call, false);
    let held = outlookOf(this.gates, request, delay).refuse?.() ?? FREE_PASS;
    for (const gate of standing.state.isFree ? [] : this.gates) {
      if (held.type !== 'permit') break;
      try {
        held = joined(held, gate.reserve?.(request) ?? FREE_PASS);
      } catch (fault) {
        releaseAndThrow(held as Permit, fault);
      }
    }
    return held;
  }

  /** Where each key has its own throttle, one that they all share sees several services. */
  private requestFor(standing: Standing, call: GatedCall, hedged: boolean): GateRequest {
    const request = requestFor(standing, call, this.keyedGates.length > 0, hedged);
    return this.isMixed ? { ...request, isMixed: true } : request;
  }

  /** Takes the request through the gates from `index` on, with the permits `held` so far. */
  private pass(request: GateRequest, index: number, held: Permit): MaybeAsync<Permit | Refusal> {
    const gate = this.gates[index];
    if (!gate) return held;
    let answer;
    try {
      answer = gate.enter(request);
    } catch (fault) {
      releaseAndThrow(held, fault);
    }
    if (!isPending(answer)) return this.proceed(request, index, held, answer);
    if (this.gates.length === 1) return answer;

    const askedAt = performance.now();
    return answer.then(
      (answer) =>
        this.proceed(afterWait(request, performance.now() - askedAt), index, held, answer),
      (fault) => releaseAndThrow(held, fault),
    );
  }

  private proceed(
    request: GateRequest,
    index: number,
    held: Permit,
    answer: Permit | Refusal,
  ): MaybeAsync<Permit | Refusal> {
    const all = joined(held, answer);
    return all.type === 'permit' ? this.pass(request, index + 1, all) : all;
  }
}

/** The request as it stands once it has waited for so long. */
export function afterWait(request: GateRequest, waited: number): GateRequest {
  const { maxWait, timeLeft } = request;
  if (maxWait === Infinity && timeLeft === Infinity) return request;
  return { ...request, maxWait: Math.max(maxWait - waited, 0), timeLeft: timeLeft - waited };
}

export function linksOf({ gates }: Policy): readonly Link[] {
  return (gates as GateChain | undefined)?.links ?? [];
}

/** The gates of a policy's guards that have this `name`. */
export function gatesOf(policy: Policy, name: GuardName): Gate[] {
  return linksOf(policy).flatMap((link) => (link.name === name ? link.gate : []));
}

/** Those that `perKey` has made. */
export function keyedGatesOf({ gates }: Policy): readonly Gate[] {
  return (gates as GateChain | undefined)?.keyedGates ?? [];
}

/** Those that all keys share. */
export function sharedGatesOf({ gates }: Policy): readonly Gate[] {
  return (gates as GateChain | undefined)?.sharedGates ?? [];
}

/** Numbers gates as they are first used. Executors that share two then queue for them in one order. */
const serials = /* @__PURE__ */ new WeakMap<Gate, number>();
let lastSerial = 0;

/** A key's own queue comes before a shared one, so that a slow key holds no shared place. */
function inOrder(a: Link, b: Link): number {
  return (
    ORDER.indexOf(a.name) - ORDER.indexOf(b.name) ||
    Number(!a.gate.keyed) - Number(!b.gate.keyed) ||
    (serials.get(a.gate) as number) - (serials.get(b.gate) as number)
  );
}

/** The change that puts a guard's mechanism in a policy. */
export function install(
  policy: Policy,
  name: GuardName,
  mechanism: Mechanism | undefined,
): Partial<Plan> | undefined {
  if (!mechanism) return undefined;
  if (typeof mechanism === 'function') return { runner: mechanism, Cutoff };

  if (!serials.has(mechanism)) serials.set(mechanism, ++lastSerial);
  const kept = linksOf(policy).filter((link) =>
    ADDS_UP.includes(name) ? link.gate !== mechanism : link.name !== name,
  );
  return { gates: new GateChain([...kept, { name, gate: mechanism }].sort(inOrder)) };
}
