// In Cloudflare Workers, each attempt that waits or runs has a heartbeat in its own request. That keeps
// a waiting request from being cancelled as hung, and shows when a request has ended and left its place.
import { type GateRequest, NEVER_RAN, type Permit, type Rejection } from '../../engine/doors/gates';
import { andThen, type MaybeAsync } from '../../maybe-async';
import { Dispatcher } from './dispatcher';

const BEAT_EVERY = 250;
const DEAD_AFTER = 1500;

class Heartbeat {
  lastAt = performance.now();
  private readonly timer: ReturnType<typeof setInterval>;

  constructor(onBeat: () => void) {
    this.timer = setInterval(() => ((this.lastAt = performance.now()), onBeat()), BEAT_EVERY);
  }

  stop(): void {
    clearInterval(this.timer);
  }
}

export class WorkersDispatcher extends Dispatcher {
  private readonly heartbeats = new WeakMap<GateRequest, Heartbeat>();
  /** What gives back the place of each attempt that has one. */
  private readonly holders = new Map<Heartbeat, () => void>();
  private isSweeping = false;

  override acquire(request: GateRequest): MaybeAsync<Permit | Rejection> {
    this.sweep();
    const heartbeat = new Heartbeat(() => this.line.size && this.dispatch());
    this.heartbeats.set(request, heartbeat);
    try {
      return andThen(super.acquire(request), (answer) => {
        if (answer.type !== 'permit') heartbeat.stop();
        return answer;
      });
    } catch (mistake) {
      heartbeat.stop();
      throw mistake;
    }
  }

  override dispatch(): void {
    super.dispatch();
    this.sweep();
  }

  /** The slot hears of one end: the attempt's own, or else its request's. */
  protected override admit(request: GateRequest, joinedAt: number, now: number): Permit {
    const slot = super.admit(request, joinedAt, now);
    const heartbeat = this.heartbeats.get(request) as Heartbeat;
    const release = slot.release.bind(slot);
    const leave = (): void => {
      const giveBack = this.holders.get(heartbeat);
      this.holders.delete(heartbeat);
      heartbeat.stop();
      giveBack?.();
    };
    this.holders.set(heartbeat, () => release(NEVER_RAN));
    slot.release = (report) => {
      const { outcome, goesOn } = report;
      if (!this.holders.has(heartbeat)) return heartbeat.stop();
      // Work that goes on may be lost with its request too, so its end is not left to a promise.
      this.holders.set(heartbeat, () => goesOn && this.capacity.free(outcome?.type === 'done'));
      void goesOn?.then(leave, leave);
      if (!goesOn) leave();
      return release({ ...report, goesOn: goesOn && new Promise(() => {}) });
    };
    return slot;
  }

  private sweep(): void {
    if (this.isSweeping) return;
    this.isSweeping = true;
    const now = performance.now();
    for (const [heartbeat, giveBack] of this.holders) {
      if (now - heartbeat.lastAt > DEAD_AFTER && this.holders.delete(heartbeat)) giveBack();
    }
    this.isSweeping = false;
  }
}
