import { badInput, checkArray, checkFunction } from '../check';
import {
  type AttemptContext,
  type CallOptions,
  checkCallOptions,
  checkKey,
  type Operation,
  run,
} from '../engine/doors/calls';
import { anyPlanOf } from '../engine/doors/plans';
import type { Runner } from '../engine/doors/runners';
import type { Executor } from '../executor';
import { FailoverCall } from './failover-call';
import { KeyCall } from './key-call';

/** The options of `failover`. */
export type FailoverOptions = Omit<CallOptions, 'key'>;

function checkKeys(keys: readonly string[]): string[] {
  // Naming each key's place costs more than the rest of a call, so that waits for a bad one.
  const checked =
    Array.isArray(keys) && keys.every((key) => typeof key === 'string')
      ? [...keys]
      : checkArray('failover: keys', keys, checkKey);
  const repeated = checked.find((key, index) => checked.indexOf(key) !== index);
  if (repeated !== undefined) badInput('failover: keys', 'no key twice', repeated);
  return checked.length
    ? checked
    : badInput('failover: keys', 'at least one key', keys, RangeError);
}

/**
 * Runs `fn` for each key in turn until one succeeds. Moving on spends no retry: a round in which
 * every key fails is one failed attempt. With `perKey` gates, a key that is down is skipped.
 *
 * @example failover(executor, ['primary', 'backup'], (key, { signal }) => ask(key, signal))
 */
export function failover<const Key extends string, T, Fallback = never>(
  executor: Executor<Fallback>,
  keys: readonly Key[],
  fn: (key: Key, context: AttemptContext) => T,
  options?: FailoverOptions,
): Promise<Awaited<T> | Fallback> {
  const plan = anyPlanOf('failover: executor', executor);
  const checked = checkKeys(keys) as Key[];
  checkFunction('failover', fn);
  const given = checkCallOptions('failover: options', options, ['signal', 'meta', 'cost']);
  const calls = checked.map((key) => {
    const send = fn.bind(undefined, key) as Operation<Awaited<T>>;
    return new KeyCall(plan, executor.schedule, send, { ...given, key }, checked.length > 1);
  });
  const call = new FailoverCall(plan, calls);
  return run(call, call.round as Runner);
}
