import { checkFunction } from '../check';
import {
  type AttemptContext,
  type CallOptions,
  checkCallOptions,
  FunctionCall,
  type Operation,
  run,
} from '../engine/doors/calls';
import { anyPlanOf, withCallDeadline } from '../engine/doors/plans';
import type { Runner } from '../engine/doors/runners';
import type { Executor } from '../executor';
import { checkKeys, KeyCall } from './key-call';
import { Rounds } from './rounds';

/** The options of `failover`. */
export type FailoverOptions = Omit<CallOptions, 'key'>;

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
  const own = anyPlanOf('failover: executor', executor);
  const checked = checkKeys('failover: keys', keys) as Key[];
  checkFunction('failover', fn);
  const given = checkCallOptions('failover: options', options, [
    'signal',
    'meta',
    'cost',
    'tenant',
    'deadline',
  ]);
  const plan = withCallDeadline(own, given.deadline);
  const calls = checked.map((key) => {
    const send = fn.bind(undefined, key) as Operation<Awaited<T>>;
    return new KeyCall(plan, executor.schedule, send, { ...given, key }, checked.length > 1);
  });
  const { schedule, send, options: first } = calls[0] as KeyCall<Awaited<T>>;
  const call = new FunctionCall(plan, schedule, send, first);
  return run(call, new Rounds(plan, calls, call).round as Runner);
}
