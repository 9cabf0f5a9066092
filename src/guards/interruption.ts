import { type GateRequest, type Rejection, rejection } from '../engine/doors/gates';
import { reasonOf } from '../signals/abort-watch';

/** What a gate answers when an abort or a shutdown ends a wait. */
export function ifInterrupted(request: GateRequest): Rejection | undefined {
  const { signal, shutdown, isRetry, lastError } = request;
  if (signal?.aborted) return rejection('aborted', reasonOf(signal), 0);
  if (!shutdown?.aborted) return undefined;
  return rejection('shutdown', isRetry ? lastError : reasonOf(shutdown), 0);
}
