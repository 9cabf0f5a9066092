import {
  type Cost,
  type GatedCall,
  type Gates,
  type Outcome,
  type Permit,
  refusal,
  type Refusal,
  requestFor,
  type Standing,
  stop,
  type Verdict,
} from '../engine/doors/gates';
import type { Policy } from '../engine/doors/plans';
import { joined, outlookOf, sharedGatesOf } from '../guards/gate-chain';
import { FREE_PASS } from '../guards/permits';
import { Rest } from '../guards/rest';
import { ifInterrupted } from '../guards/throttle/objections';
import { andThen, isPending, type MaybeAsync } from '../maybe-async';
import type { BatchWindow } from './batch-window';
import type { Lane, LaneItem } from './lane';
import type { Progress } from './progress';

type Answer = Permit | Refusal;

interface ItemsCall extends GatedCall {
  readonly entry: LaneItem & { readonly lane: Lane };
}

/** What the gates of a batch need of it. */
export interface GatedBatch {
  readonly progress: Progress;
  readonly window: BatchWindow;
  readonly lanes: { readonly isKeyed: boolean; readonly isAnyWorking: boolean };
  /** The lane may have room, or want a scout. */
  onChange(lane: Lane): void;
  /** A guard that all items share has held them for too long. */
  onStall(refusal: Refusal): void;
}

/**
 * A key that has never worked may only be restarting. It gets about the time that its items would take
 * to use up their retries with no guard, and as long as other keys keep the batch going anyway.
 */
const DEAD_KEY = { forEachItem: 300, most: 30_000 };

const NOT_THE_SERVICES = /* @__PURE__ */ stop('not-retryable', undefined);

/** A permit whose lane hears how it ends. The gates hear nothing of a bad row's failure. */
class ItemPermit implements Permit {
  readonly type = 'permit';
  private isHidden = false;

  constructor(
    private readonly permit: Permit,
    private readonly entry: ItemsCall['entry'],
    private readonly isRetry: boolean,
    private readonly onLeave: (lane: Lane) => void,
  ) {}

  get takesBlame(): boolean | undefined {
    return this.permit.takesBlame;
  }

  get takesWait(): boolean | undefined {
    return this.permit.takesWait;
  }

  onStart(): void {
    this.permit.onStart?.();
  }

  onEnd(outcome: Outcome<unknown>, goesOn?: Promise<unknown>): void {
    const { entry } = this;
    const { lane } = entry;
    lane.running--;
    if (outcome.type === 'done') lane.onSuccess(entry, this.isRetry);
    if (outcome.type === 'failed') {
      const isLimit = outcome.kind === 'throttled';
      this.isHidden = !isLimit && lane.isBadRow(entry, this.isRetry);
      if (!this.isHidden) lane.onFailure(isLimit);
    }
    this.permit.onEnd?.(this.isHidden ? NOT_THE_SERVICES : outcome, goesOn);
    this.onLeave(lane);
  }

  onCost(cost: Cost): void {
    this.permit.onCost?.(cost);
  }

  onVerdict(verdict: Verdict): void {
    if (!this.isHidden) this.permit.onVerdict?.(verdict);
  }
}

/** A policy's gates, for a batch. An item that they turn away rests, and asks again. */
export class PatientGates implements Gates {
  private readonly gates: Gates;
  /** Items that wait for a guard leave room for others, so more may pass it at once than may run. */
  private readonly awaitingPlace = new Rest();
  private running = 0;

  constructor(
    private readonly policy: Policy,
    private readonly batch: GatedBatch,
    private readonly maxStall: number,
  ) {
    this.gates = policy.gates as Gates;
  }

  /** A retry's reservation is made with its admission, where a refusal can be waited out. */
  reserve(standing: Standing, call: GatedCall, delay: number): Answer {
    return this.maxStall ? FREE_PASS : this.gates.reserve(standing, call, delay);
  }

  admit(standing: Standing, call: ItemsCall, hedged: boolean): MaybeAsync<Answer> {
    if (hedged) return this.gates.admit(standing, call, hedged);
    const answer = this.ask(standing, call);
    const passes = !isPending(answer) && answer.type === 'permit' && this.hasPlace;
    return passes ? this.run(answer, standing, call) : this.waitFor(answer, standing, call);
  }

  private get hasPlace(): boolean {
    return this.running < (this.batch.window.concurrency ?? Infinity);
  }

  private ask(standing: Standing, call: ItemsCall): MaybeAsync<Answer> {
    const { gates } = this;
    if (!standing.attempts || !this.maxStall) return gates.admit(standing, call, false);
    const reserved = gates.reserve(standing, call, 0);
    if (reserved.type !== 'permit') return reserved;
    return andThen(gates.admit(standing, call, false), (answer) => joined(reserved, answer));
  }

  private async waitFor(
    asked: MaybeAsync<Answer>,
    standing: Standing,
    call: ItemsCall,
  ): Promise<Answer> {
    const { lane, isScout } = call.entry;
    const most = (): number => Math.min(standing.timeLeft(), standing.retryWindow());
    const goesFirst = isScout && !standing.attempts;
    this.hold(call, 1);
    try {
      let answer = isPending(asked) ? await asked : asked;
      while (answer.type !== 'permit' && this.isWorthRest(answer, standing, call)) {
        lane.restsUntil = performance.now() + answer.retryAfter;
        const stay = { most: most(), interrupts: standing, shutFor: answer.retryAfter, goesFirst };
        if (!(await lane.rest.wait(stay))) {
          return ifInterrupted(requestFor(standing, call, false)) ?? answer;
        }
        const again = this.ask(standing, call);
        if (isPending(again) || again.type === 'permit') lane.rest.wakeOne();
        answer = isPending(again) ? await again : again;
      }
      if (answer.type !== 'permit') return (lane.rest.wakeOne(), answer);
      while (
        !this.hasPlace &&
        (await this.awaitingPlace.wait({ most: most(), interrupts: standing }))
      );
      if (this.hasPlace) return this.run(answer, standing, call);
      const late = refusal('out-of-time', standing.lastError ?? standing.deadlineError(), 0);
      return joined(answer, ifInterrupted(requestFor(standing, call, false)) ?? late);
    } finally {
      this.hold(call, -1);
    }
  }

  private hold({ entry: { lane, isScout } }: ItemsCall, sign: number): void {
    lane.hold(sign, performance.now());
    const { isKeyed } = this.batch.lanes;
    if (!isKeyed && sign > 0) return;
    if (isKeyed && !isScout) this.batch.window.waitingByKey += sign;
    this.batch.onChange(lane);
  }

  private isWorthRest(refusal: Refusal, standing: Standing, call: ItemsCall): boolean {
    const { lane } = call.entry;
    const { reason, lasts } = refusal;
    const now = performance.now();
    if (!this.maxStall || lasts === 'for-good' || reason === 'aborted' || reason === 'shutdown') {
      return false;
    }
    if (lasts === 'as-stated') {
      lane.heldSince = undefined;
      return true;
    }
    const shared = sharedGatesOf(this.policy);
    const isShared =
      !this.batch.lanes.isKeyed || !!outlookOf(shared, requestFor(standing, call, false)).refuse;
    const patience = Math.min(this.maxStall, isShared ? Infinity : this.patienceWith(lane));
    if (!lane.isGivenUp && now - (lane.heldSince ??= now) >= patience) {
      lane.isGivenUp = true;
      if (isShared) this.batch.onStall(refusal);
    }
    return !lane.isGivenUp;
  }

  private patienceWith(lane: Lane): number {
    const { progress, lanes } = this.batch;
    const isDead = lane.hasFailedProbe && !lane.hasSucceeded && progress.succeeded > 0;
    if (!isDead || lanes.isAnyWorking) return Infinity;
    return Math.min(DEAD_KEY.forEachItem * (lane.open + lane.backlog.size), DEAD_KEY.most);
  }

  private run(permit: Permit, { attempts }: Standing, { entry }: ItemsCall): Permit {
    this.running++;
    entry.lane.running++;
    return new ItemPermit(permit, entry, attempts > 0, this.onLeave);
  }

  private readonly onLeave = (lane: Lane): void => {
    this.running--;
    this.awaitingPlace.wakeOne();
    lane.rest.wakeOne();
    if (lane.scout === 'wanted') this.batch.onChange(lane);
  };
}
