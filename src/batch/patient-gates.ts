import {
  type Advice,
  type Cost,
  type Gate,
  type GateRequest,
  NEVER_RAN,
  type Permit,
  rejection,
  type Rejection,
  type Report,
  type Reservation,
  timeUntil,
} from '../engine/doors/gates';
import type { Policy } from '../engine/doors/plans';
import { chainOf, type GateChain } from '../guards/gate-chain';
import { ifInterrupted } from '../guards/interruption';
import { outlookOf } from '../guards/outlook';
import { both } from '../guards/permits';
import { WaitingRoom } from '../guards/waiting-room';
import { TimeoutError } from '../errors/timeout-error';
import { andThen, isPending, type MaybeAsync } from '../maybe-async';
import type { BatchWindow } from './batch-window';
import type { Lane, LaneItem } from './lane';
import type { Progress } from './progress';

type Answer = Permit | Rejection;

type ItemsEntry = LaneItem & { readonly lane: Lane };

/** What the gates of a batch need of it. */
export interface GatedBatch {
  readonly progress: Progress;
  readonly window: BatchWindow;
  readonly lanes: { readonly isKeyed: boolean; readonly isAnyWorking: boolean };
  /** The lane may have room, or want a scout. */
  onChange(lane: Lane): void;
  /** A guard that all items share has held them for too long. */
  onStall(refusal: Rejection): void;
}

/**
 * A key that has never worked may only be restarting. It gets about the time that its items would take
 * to use up their retries with no guard, and as long as other keys keep the batch going anyway.
 */
const DEAD_KEY = { forEachItem: 300, most: 30_000 };

/** A permit whose lane hears how it ends. The gates hear nothing of a bad row's failure. */
class ItemPermit implements Permit {
  readonly type = 'permit';

  constructor(
    private readonly permit: Permit,
    private readonly entry: ItemsEntry,
    private readonly isRetry: boolean,
    private readonly onLeave: (lane: Lane) => void,
  ) {}

  isValid(): boolean {
    return this.permit.isValid?.() ?? true;
  }

  start(): void {
    this.permit.start?.();
  }

  reportCost(cost: Cost): void {
    this.permit.reportCost?.(cost);
  }

  release(report: Report): Advice | void {
    const { entry } = this;
    const { lane } = entry;
    const { outcome } = report;
    let isHidden = false;
    lane.running--;
    if (outcome?.type === 'done') lane.onSuccess(entry, this.isRetry);
    if (outcome?.type === 'failed') {
      const isLimit = outcome.kind === 'throttled';
      isHidden = !isLimit && lane.isBadRow(entry, this.isRetry);
      if (!isHidden) lane.onFailure(isLimit);
    }
    const advice = this.permit.release(
      isHidden ? { ...report, result: 'ignored', finalResult: undefined } : report,
    );
    this.onLeave(lane);
    return advice;
  }
}

const refunding = (reserved: Reservation): Permit => ({
  type: 'permit',
  release: ({ result }) =>
    void (result === 'failure' || result === 'throttled' || reserved.refund()),
});

/** A policy's gates, for a batch. An item that they turn away rests, and asks again. */
export class PatientGates {
  private readonly gates: GateChain;
  /** Items that wait for a guard leave room for others, so more may pass it at once than may run. */
  private readonly awaitingPlace = new WaitingRoom();
  private running = 0;

  constructor(
    policy: Policy,
    private readonly batch: GatedBatch,
    private readonly maxStall: number,
  ) {
    this.gates = chainOf(policy);
  }

  /** A retry's reservation is made with its admission, where a rejection can be waited out. */
  gateFor(entry: ItemsEntry): Gate {
    return {
      reserve: (request, delay) => (this.maxStall ? undefined : this.gates.reserve(request, delay)),
      acquire: (request) => {
        if (request.hedged) return this.gates.acquire(request);
        const answer = this.ask(request);
        const passes = !isPending(answer) && answer.type === 'permit' && this.hasPlace;
        return passes ? this.run(answer, request, entry) : this.waitFor(answer, request, entry);
      },
    };
  }

  private get hasPlace(): boolean {
    return this.running < (this.batch.window.concurrency ?? Infinity);
  }

  private ask(request: GateRequest): MaybeAsync<Answer> {
    const { gates } = this;
    const reserved = request.isRetry && this.maxStall ? gates.reserve(request, 0) : undefined;
    if (reserved?.type !== 'reservation') return reserved ?? gates.acquire(request);
    return andThen(gates.acquire(request), (answer) =>
      answer.type === 'permit' ? both(answer, refunding(reserved)) : (reserved.refund(), answer),
    );
  }

  private async waitFor(
    asked: MaybeAsync<Answer>,
    request: GateRequest,
    entry: ItemsEntry,
  ): Promise<Answer> {
    const { lane, isScout } = entry;
    const most = (): number => timeUntil(Math.min(request.startBy, request.endBy));
    const goesFirst = isScout && !request.isRetry;
    this.hold(entry, 1);
    try {
      let answer = isPending(asked) ? await asked : asked;
      while (answer.type !== 'permit' && this.isWorthRest(answer, request, entry)) {
        lane.restsUntil = performance.now() + answer.retryAfter;
        const stay = { most: most(), interrupts: request, shutFor: answer.retryAfter, goesFirst };
        if (!(await lane.rest.wait(stay))) return ifInterrupted(request) ?? answer;
        const again = this.ask(request);
        if (isPending(again) || again.type === 'permit') lane.rest.wakeOne();
        answer = isPending(again) ? await again : again;
      }
      if (answer.type !== 'permit') return (lane.rest.wakeOne(), answer);
      while (
        !this.hasPlace &&
        (await this.awaitingPlace.wait({ most: most(), interrupts: request }))
      );
      if (this.hasPlace) return this.run(answer, request, entry);
      answer.release(NEVER_RAN);
      return (
        ifInterrupted(request) ??
        rejection(
          'out-of-time',
          request.lastError ?? new TimeoutError('The deadline has passed'),
          0,
        )
      );
    } finally {
      this.hold(entry, -1);
    }
  }

  private hold({ lane, isScout }: ItemsEntry, sign: number): void {
    lane.hold(sign, performance.now());
    const { isKeyed } = this.batch.lanes;
    if (!isKeyed && sign > 0) return;
    if (isKeyed && !isScout) this.batch.window.waitingByKey += sign;
    this.batch.onChange(lane);
  }

  private isWorthRest(rejection: Rejection, request: GateRequest, { lane }: ItemsEntry): boolean {
    const { reason, lasts } = rejection;
    const now = performance.now();
    if (!this.maxStall || lasts === 'for-good' || reason === 'aborted' || reason === 'shutdown') {
      return false;
    }
    if (lasts === 'as-stated') {
      lane.heldSince = undefined;
      return true;
    }
    const isShared =
      !this.batch.lanes.isKeyed || !!outlookOf(this.gates.sharedGates, request).reject;
    const patience = Math.min(this.maxStall, isShared ? Infinity : this.patienceWith(lane));
    if (!lane.isGivenUp && now - (lane.heldSince ??= now) >= patience) {
      lane.isGivenUp = true;
      if (isShared) this.batch.onStall(rejection);
    }
    return !lane.isGivenUp;
  }

  private patienceWith(lane: Lane): number {
    const { progress, lanes } = this.batch;
    const isDead = lane.hasFailedProbe && !lane.hasSucceeded && progress.succeeded > 0;
    if (!isDead || lanes.isAnyWorking) return Infinity;
    return Math.min(DEAD_KEY.forEachItem * (lane.open + lane.backlog.size), DEAD_KEY.most);
  }

  private run(permit: Permit, { isRetry }: GateRequest, entry: ItemsEntry): Permit {
    this.running++;
    entry.lane.running++;
    return new ItemPermit(permit, entry, isRetry, this.onLeave);
  }

  private readonly onLeave = (lane: Lane): void => {
    this.running--;
    this.awaitingPlace.wakeOne();
    lane.rest.wakeOne();
    if (lane.scout === 'wanted') this.batch.onChange(lane);
  };
}
