import type { StopReason } from '../observe/events';

/** The end of an execution, and what it rejects with. Thrown inside the engine only. */
export class Stop {
  constructor(
    readonly reason: StopReason,
    readonly error: unknown,
  ) {}
}

/** One of the user's callbacks broke. Neither that nor the operation's error may be lost. */
export function faultStop(fault: unknown, error: unknown): Stop {
  return new Stop('fault', new AggregateError([fault, error], 'A retry callback failed'));
}
