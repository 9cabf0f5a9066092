import type { HeldBy } from '../observe/events';
import type { Call } from './call';
import type { GateRequest, Patience, ThrottleHistory } from './gate';
import type { Policy } from './policy';

/** What a request is made from: an execution, and one of its attempts. */
interface ExecutionSoFar<T> {
  readonly policy: Policy;
  readonly signal: AbortSignal | undefined;
  readonly beganAt: number | undefined;
  readonly attempts: number;
  readonly lastError: unknown;
  readonly gated: boolean;
  readonly state: ThrottleHistory;
  announceHold(call: Call<T>, attempt: number, heldBy: HeldBy, wait: number): void;
}

interface NextAttempt {
  readonly number: number;
  readonly hedged: boolean;
  readonly patience?: Patience | undefined;
}

/** All that a gate is told of an execution's next attempt. */
export function requestFor<T>(
  execution: ExecutionSoFar<T>,
  call: Call<T>,
  next?: NextAttempt,
): GateRequest {
  const { policy, attempts, beganAt = 0 } = execution;
  const { timeout, deadline, maxDuration, observers } = policy;
  const { options } = call;
  const patience = next?.patience;
  const maxWait = patience?.maxWait ?? Infinity;
  const attempt = next?.number ?? attempts + 1;
  const isHeard = observers.length > 0 && observers.some(({ onHold }) => onHold);
  return {
    key: policy.gate?.readsKey ? options.key : undefined,
    cost: options.cost,
    tenant: options.tenant,
    priority: policy.priority,
    attempt,
    isRetry: attempts > 0,
    hedged: !!next?.hedged,
    isNew: !execution.gated,
    isMixed: !!call.isMixed,
    startBy: Math.min(
      attempts ? beganAt + maxDuration + 1 : Infinity,
      maxWait < Infinity ? performance.now() + maxWait : Infinity,
    ),
    endBy: beganAt + deadline,
    timeout: Math.min(timeout, policy.ownDeadline ?? deadline),
    signal: execution.signal,
    shutdown: patience?.recall ?? policy.shutdown,
    lastError: execution.lastError,
    history: execution.state,
    resumedAfter: call.resumedAfter,
    onHold: isHeard ? execution.announceHold.bind(execution, call, attempt) : undefined,
  };
}
