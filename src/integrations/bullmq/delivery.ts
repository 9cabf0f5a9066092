import type { Outlook, Rejection } from '../../engine/doors/gates';
import {
  announceGiveUp,
  Execution,
  grantRetry,
  type History,
  requestFor,
  type Step,
  takeStep,
} from '../../engine/doors/steps';
import { nameOf } from '../../errors/links';
import type { MaybeAsync } from '../../maybe-async';
import { isControlFlow, type JobCall } from './job-call';
import { failForGood, isClosing, postpone, retryLater, workerOf } from './job-moves';
import { stacksOf, type StoredState } from './stored-state';
import { isStopping, nextLook, type WorkerControl } from './worker-control';

/** How long a retry may keep its slot in the hope of a refund. */
const REFUND_PATIENCE = 1000;
const SHORTEST_POSTPONEMENT = 500;

/** The job goes back to the front of the queue. */
const HAND_BACK = 'hand back';

/** One delivery of a job: one step from the stored state, with any long wait left to the queue. */
export class Delivery<T> {
  private execution!: Execution<T>;
  /** When the first attempt began. Only the wall clock is shared between processes. */
  private began = 0;

  constructor(
    private readonly call: JobCall<T>,
    private readonly token: string,
    private readonly stored: StoredState | undefined,
    /** There is none where the policy has no gates. */
    private readonly control: WorkerControl | undefined,
  ) {}

  async run(): Promise<T> {
    const { call, token } = this;
    const { job } = call;
    // A fetch that was under way as the worker closed may bring a job that no shutdown has cancelled.
    if (isClosing(job)) return postpone(job, token, 0);
    const step = await (this.control ? this.stepPastGates(this.control) : this.step());
    if (step === HAND_BACK) return postpone(job, token, 0);
    if (step.type === 'done') return step.value;
    if (step.type === 'retry') {
      grantRetry(this.execution, step.delay);
      this.execution.releaseHeld();
      return retryLater(job, token, step.delay, this.stateToStore(), this.execution.lastError);
    }
    // A worker that is still open would fetch the job again at once.
    if (step.reason === 'shutdown') {
      return postpone(job, token, isStopping(workerOf(job)) ? 0 : SHORTEST_POSTPONEMENT);
    }
    if (step.type === 'rejected') {
      if (isControlFlow(step.error)) throw step.error;
      return postpone(job, token, this.postponementFor(step));
    }
    if (step.reason === 'aborted' && (await this.isShutdown())) return postpone(job, token, 0);
    // Nobody will read a response that the last attempt returned.
    announceGiveUp(this.execution, step)?.release(false);
    return failForGood(job, step.error);
  }

  private step(): MaybeAsync<Step<T>> {
    const { call, stored, control } = this;
    this.began = stored?.startedAt ?? Date.now();
    const execution = (this.execution = new Execution<T>(call, stored && this.historyIn(stored)));
    const patience = control?.patienceFor(requestFor(execution, call));
    if (!stored) return takeStep(execution, patience);

    // The gates are asked for a retry as it is delivered, where a refusal can postpone it.
    const obstacle = execution.interruption() ?? execution.reserve(0);
    if (obstacle) return obstacle;
    const step = takeStep(execution, patience);
    return control ? control.asRetry(step) : step;
  }

  private historyIn({ attempts, startedAt, schedule, errorName }: StoredState): History {
    const { job } = this.call;
    const stack = stacksOf(job).at(-1);
    return {
      attempts,
      beganAt: performance.now() - Math.max(Date.now() - startedAt, 0),
      state: schedule,
      lastError: Object.assign(new Error(job.failedReason), { name: errorName, stack }),
      gated: true,
    };
  }

  /** Waits out a refusal here where that is cheaper than a round through the queue. */
  private async stepPastGates(control: WorkerControl): Promise<Step<T> | typeof HAND_BACK> {
    const outlook = (): Outlook => control.sharedOutlook(requestFor(this.execution, this.call));
    const isShut = (): boolean => !!outlook().reject;
    const isRecovered = (): boolean => !isShut() && !outlook().probing;
    const giveUpAt = performance.now() + REFUND_PATIENCE;
    for (;;) {
      const step = await this.step();
      if (control.isResting && isRecovered()) control.resume();
      if (step.type !== 'rejected' || step.reason === 'shutdown' || isControlFlow(step.error)) {
        return step;
      }

      if (isShut()) {
        const waited = await control.restWhile(isShut, this.call.options.signal);
        // A worker heeds a new concurrency only as a job ends, so this one must end at once.
        const recovered = isRecovered();
        if (recovered) control.resume();
        if (!waited || recovered) return this.execution.shutdownStop() ?? HAND_BACK;
      } else if (
        step.reason !== 'budget' ||
        !(await control.awaitRefund(giveUpAt - performance.now()))
      ) {
        return step;
      }
    }
  }

  /** Spread, so that postponed jobs do not all ask again at once. */
  private postponementFor({ reason, retryAfter }: Rejection): number {
    const { job, policy } = this.call;
    if (reason === 'budget') return retryAfter * (0.1 + 0.9 * policy.random());
    // A long backlog behind one throttle comes back less often the more often it was turned away.
    const turns = reason === 'throttled' ? Math.min(job.attemptsStarted - job.attemptsMade, 60) : 0;
    const spread = SHORTEST_POSTPONEMENT * (1 + 2 * turns);
    return Math.max(retryAfter, SHORTEST_POSTPONEMENT) + spread * policy.random();
  }

  /** `cancelAllJobs` comes just before `close`, so a cancellation alone does not show which it is. */
  private async isShutdown(): Promise<boolean> {
    const { job } = this.call;
    if (!isClosing(job)) await nextLook();
    return isClosing(job);
  }

  private stateToStore(): StoredState {
    const { attempts, lastError, state } = this.execution;
    const name = nameOf(lastError);
    return {
      attempts,
      startedAt: this.began,
      attemptsMade: this.call.job.attemptsMade + 1,
      errorName: typeof name === 'string' ? name : 'Error',
      schedule: state,
    };
  }
}
