import { isPending, type MaybeAsync } from '../maybe-async';
import type { Attempt } from './attempt';
import type { GiveUp, Outcome, Refusal } from './outcome';

// A gate serves calls of every result type, and never looks at a result.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type AnyAttempt = Attempt<any>;

/** Who is asking a gate. A retry asks before its delay too, when there is no attempt yet. */
export type Applicant = Pick<AnyAttempt, 'execution' | 'call' | 'hedged'>;

/** Leave to run one attempt. It is told what became of that, even if it never started. */
export interface Permit {
  readonly type: 'permit';
  onStart?(): void;
  /** Heard at once, when a run that was abandoned may still be going. */
  onEnd?(outcome: Outcome<unknown>): void;
  /** Heard once the decision about a failure has been made, and at once for any other outcome. */
  onDecided?(outcome: Outcome<unknown>, attempt: AnyAttempt): void;
}

/** Says whether an attempt may start. */
export interface Gate {
  /** An attempt passes the gates in the order of their ranks. A policy has one gate of each. */
  readonly rank: number;
  /** Refuses now an attempt that it is sure to refuse after `delay`. It changes nothing. */
  foresee?(applicant: Applicant, delay: number): Refusal | undefined;
  /** Takes what a retry needs as it is granted, before its delay. */
  reserve?(applicant: Applicant): Permit | Refusal | undefined;
  /** Asked as the attempt is about to start. A gate that makes it wait must watch for an abort. */
  enter(attempt: AnyAttempt): MaybeAsync<Permit | GiveUp | undefined>;

  // The loop asks none of these. They are for whoever has somewhere else to go, or to wait.
  /** For how long it is sure to let no attempt of this call start. */
  closedFor?(call: Applicant['call']): number;
  /** How long it would keep a new attempt waiting behind others. */
  backlogFor?(call: Applicant['call']): number;
  /** Whether it is letting a few attempts through, to find out if it can let all. */
  isProbing?(): boolean;
  /** Whether it answers for each key apart. */
  readonly keyed?: boolean;
}

/** The first refusal that any gate can foresee. */
export function foresee(applicant: Applicant, delay: number): Refusal | undefined {
  let refusal;
  for (const gate of applicant.execution.policy.gates) refusal ??= gate.foresee?.(applicant, delay);
  return refusal;
}

/** Asks the gates for a retry that would start after `delay`, and adds their permits to `permits`. */
export function reserve(
  applicant: Applicant,
  delay: number,
  permits: Permit[],
): Refusal | undefined {
  let refusal = foresee(applicant, delay);
  for (const gate of applicant.execution.policy.gates) {
    const answer = refusal ?? gate.reserve?.(applicant);
    if (answer?.type === 'permit') permits.push(answer);
    else refusal = answer;
  }
  return refusal;
}

/** Takes the attempt through the gates from `index` on. It gives nothing if all let it pass. */
export function enter(attempt: AnyAttempt, index = 0): MaybeAsync<GiveUp | undefined> {
  const { gates } = attempt.execution.policy;
  if (index === gates.length) return undefined;
  const answer = gates[index]?.enter(attempt);
  return isPending(answer)
    ? answer.then((answer) => proceed(attempt, answer, index))
    : proceed(attempt, answer, index);
}

function proceed(
  attempt: AnyAttempt,
  answer: Permit | GiveUp | undefined,
  index: number,
): MaybeAsync<GiveUp | undefined> {
  if (answer && answer.type !== 'permit') return answer;
  if (answer) attempt.permits = attempt.permits.length ? [...attempt.permits, answer] : [answer];
  return enter(attempt, index + 1);
}
