import { badInput, checkArray } from '../check';
import {
  type Call,
  type CheckedOptions,
  checkKey,
  type Operation,
  type Run,
} from '../engine/doors/calls';
import type { Outlook } from '../engine/doors/gates';
import type { Policy, Schedule } from '../engine/doors/plans';
import { type Execution, requestFor } from '../engine/doors/runners';
import type { Failure } from '../errors/failure';
import { quietly } from '../errors/links';
import { chainOf } from '../guards/gate-chain';
import { OPEN, outlookOf } from '../guards/outlook';
import { readClock } from '../signals/clock';
import { EARLY_TIMER } from '../signals/alarm';

/** The call to one key. */
export class KeyCall<T> implements Call<T> {
  /** Whether it has had its turn in this round. */
  tried = false;
  /** Whether it has turned the caller's credentials away, which no later round can change. */
  rejected = false;
  /** When its own hint runs out. */
  private freeAt = 0;

  constructor(
    readonly policy: Policy,
    readonly schedule: Schedule,
    readonly send: Operation<T>,
    readonly options: CheckedOptions,
    readonly isMixed: boolean,
  ) {}

  /** Only a stream's key can be. */
  get isUnderWay(): boolean {
    return false;
  }

  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- a stream's key needs the run
  onFailure({ hint, markedDelay, marked, classification }: Failure, _run: Run<T>): void {
    this.tried = true;
    this.rejected = !!classification.tryElsewhere && marked === undefined;
    this.holdFor(Math.max(hint, markedDelay));
  }

  holdFor(ms: number): void {
    if (ms) this.freeAt = Math.max(this.freeAt, readClock() + ms);
  }

  hintLeft(): number {
    const left = this.freeAt && this.freeAt - readClock();
    return left > EARLY_TIMER ? Math.round(left) : 0;
  }

  /** A gate that all keys share is no reason to prefer one. A gate that breaks will do so when asked. */
  outlook(execution: Execution<T>): Outlook {
    const gates = chainOf(this.policy).keyedGates;
    const outlook =
      (gates.length && quietly(() => outlookOf(gates, requestFor(execution, this)))) || OPEN;
    const hint = this.hintLeft();
    return hint > outlook.closedFor ? { ...outlook, closedFor: hint } : outlook;
  }
}

export function checkKeys(setting: string, keys: readonly string[]): string[] {
  // Naming each key's place costs more than the rest of a call, so that waits for a bad one.
  const checked =
    Array.isArray(keys) && keys.every((key) => typeof key === 'string')
      ? [...keys]
      : checkArray(setting, keys, checkKey);
  const repeated = checked.find((key, index) => checked.indexOf(key) !== index);
  if (repeated !== undefined) badInput(setting, 'no key twice', repeated);
  return checked.length ? checked : badInput(setting, 'at least one key', keys, RangeError);
}
