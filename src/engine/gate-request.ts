import type { Call } from './call';
import type { Execution } from './execution';
import type { GateRequest } from './gate';

/** Shortens an attempt's wait for its gates, where it has somewhere else to go. */
export interface Patience {
  readonly maxWait?: number | undefined;
  /** Ends the wait. It must also follow the executor's shutdown signal. */
  readonly recall?: AbortSignal | undefined;
}

/** All that a gate is told of an execution's next attempt. */
export function requestFor<T>(
  execution: Execution<T>,
  call: Call<T>,
  patience?: Patience,
  hedged = false,
): GateRequest {
  const { policy, attempts, beganAt = 0 } = execution;
  const { timeout, deadline, maxDuration, observers } = policy;
  const { options } = call;
  const maxWait = patience?.maxWait ?? Infinity;
  const attempt = hedged ? attempts : attempts + 1;
  const isHeard = observers.length > 0 && observers.some(({ onHold }) => onHold);
  return {
    key: policy.gate?.readsKey ? options.key : undefined,
    cost: options.cost,
    tenant: options.tenant,
    priority: policy.priority,
    attempt,
    isRetry: attempts > 0,
    hedged,
    isNew: !execution.gated,
    isMixed: !!call.isMixed,
    startBy: Math.min(
      attempts ? beganAt + maxDuration + 1 : Infinity,
      maxWait < Infinity ? performance.now() + maxWait : Infinity,
    ),
    endBy: beganAt + deadline,
    timeout: Math.min(timeout, deadline),
    signal: execution.signal,
    shutdown: patience?.recall ?? policy.shutdown,
    lastError: execution.lastError,
    history: execution.state,
    onHold: isHeard ? holdListener(execution, call, attempt) : undefined,
  };
}

/** Only the first gate that queues an attempt tells the observers. */
function holdListener<T>(
  execution: Execution<T>,
  call: Call<T>,
  attempt: number,
): GateRequest['onHold'] {
  return (heldBy, wait) => {
    if (execution.lastHeldAttempt === attempt) return;
    execution.lastHeldAttempt = attempt;
    execution.announce('onHold', { attempt, heldBy, wait }, call);
  };
}
