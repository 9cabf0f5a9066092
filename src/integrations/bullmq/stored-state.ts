import type { Job } from 'bullmq';
import { show } from '../../check';
import type { RetryState } from '../../engine/doors/steps';

// The state is one entry of the job's `stacktrace` list. BullMQ writes that list in the same atomic,
// lock-checked step that delays a failed job, and sends it along with each delivery. So the payload
// is never touched, and no crash can part a wait from its count.
const PREFIX = 'retry-executor:';
const VERSION = 1;

/** Version 1 of the stored format. Releases must go on reading it: see docs/bullmq.md. */
export interface StoredState {
  /** The attempts made so far. */
  readonly attempts: number;
  /** When the first attempt began, in milliseconds since the epoch. */
  readonly startedAt: number;
  /** The job's own `attemptsMade` while this state is current. */
  readonly attemptsMade: number;
  /** The last error's name. Its message is the job's `failedReason`. */
  readonly errorName: string;
  readonly schedule: RetryState;
}

export function encodeState(state: StoredState): string {
  return PREFIX + JSON.stringify({ version: VERSION, ...state });
}

const isStateEntry = (entry: string): boolean => entry.startsWith(PREFIX);

/** Keeps a thrown text from being read as the state. */
export function asStack(text: string): string {
  return isStateEntry(text) ? `Error: ${text}` : text;
}

/** The job's stack traces without the state. */
export function stacksOf(job: Job): string[] {
  return (job.stacktrace ?? []).filter((entry) => !isStateEntry(entry));
}

function decode(text: string): StoredState {
  const state = Object(JSON.parse(text)) as StoredState & { version: unknown };
  if (state.version !== VERSION) {
    throw new Error(`unknown version ${show(state.version)}, as this release reads ${VERSION}`);
  }
  const { attempts, startedAt, attemptsMade, schedule } = state;
  const numbers = [attempts, startedAt, attemptsMade, schedule?.retries, schedule?.lastDelay];
  if (!numbers.every(Number.isFinite)) throw new Error('a counter is missing');
  return state;
}

/** The state that this delivery carries on from, if any. It throws for one that it cannot read. */
export function readState(job: Job): StoredState | undefined {
  // `job.retry()` clears `failedReason` from a failed job, and a completed one has counted on.
  const entry = job.failedReason && job.stacktrace?.find(isStateEntry);
  const state = entry ? decode(entry.slice(PREFIX.length)) : undefined;
  return state?.attemptsMade === job.attemptsMade ? state : undefined;
}
